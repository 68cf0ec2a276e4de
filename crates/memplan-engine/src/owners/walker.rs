//! One thread's last backtrace, which most of its next one is the same as.
//!
//! A walk unwinds until it comes to a frame of the last backtrace. From there it only checks that the
//! outer return addresses are still in place, which takes no table and no chain of loads.

use super::frame::{CUT, Frame, Registers, Rule, Step};
use super::shortcuts::Word;
use super::stack::{Reader, word_at};
use super::tree::{NodeId, ROOT};

/// A deeper backtrace keeps this many of its innermost frames.
const MOST_FRAMES: usize = 512;

const WORD: usize = size_of::<usize>();

/// What a walk needs to know of the program.
pub(super) trait Code {
    /// `None` if code has been unloaded since the last walk, of which nothing can then be trusted.
    fn frame_at(&mut self, address: usize) -> Option<Frame>;
    /// Like `frame_at`, for frames that can be unloaded and are taken from the last backtrace.
    fn confirm(&mut self) -> Option<()>;
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Entry {
    address: usize,
    sp: usize,
    /// As in the [`Step`] from it to its caller.
    needs_bp: usize,
    bp_at: usize,
    frame: Frame,
    node: NodeId,
    /// Whether it or an outer one can be unloaded.
    has_unloadable: u32,
}

/// Zeroes are one that has made no walk.
#[repr(C)]
pub(super) struct Walker {
    len: usize,
    /// How many of the outermost entries have their nodes.
    resolved: usize,
    /// Not zero if the outermost has a caller that is missing.
    is_cut: usize,
    /// Not zero if the same frames would end in the same way again, and all lie in the thread's own stack.
    is_reusable: usize,
    /// From the outermost in.
    entries: [Entry; MOST_FRAMES],
    /// The frames of this walk that are not taken from the last, from the innermost out.
    fresh: [Entry; MOST_FRAMES],
}

impl Walker {
    pub(super) fn forget(&mut self) {
        (self.len, self.resolved, self.is_reusable) = (0, 0, 0);
    }

    /// Finds the backtrace that starts at `start`. After `None` it must forget, and try again.
    ///
    /// # Safety
    ///
    /// `start` must be of a call that this thread is still in. Unless it has forgotten the last walk,
    /// that must have been this thread's too. `code` must tell the truth.
    #[inline(always)]
    pub(super) unsafe fn unwind(
        &mut self,
        start: Registers,
        mut stack: Reader,
        code: &mut impl Code,
    ) -> Option<()> {
        let (mut at, mut count) = (start, 0);
        // The entries from this one in are known not to be part of this backtrace.
        let mut old = if self.is_reusable != 0 {
            self.len.min(MOST_FRAMES)
        } else {
            0
        };
        let (is_cut, is_reusable) = loop {
            while old > 0 && self.entries[old - 1].sp < at.sp {
                old -= 1;
            }
            let is_met = |it: &&Entry| it.sp == at.sp && it.address == at.address;
            let frame = match self.entries[..old].last().filter(is_met) {
                Some(met) if count + old <= MOST_FRAMES => {
                    if met.has_unloadable != 0 {
                        code.confirm()?;
                    }
                    // SAFETY: that entry is a frame which this thread is in.
                    let Some((last, bp)) = (unsafe { self.last_in_place(old - 1, at.bp) }) else {
                        self.keep(old, count);
                        self.is_reusable = stack.has_stayed_home.into();
                        return Some(());
                    };
                    for index in (last + 1..old).rev() {
                        self.fresh[count] = self.entries[index];
                        count += 1;
                    }
                    let Entry {
                        address, sp, frame, ..
                    } = self.entries[last];
                    (at, old) = (Registers { address, sp, bp }, last);
                    frame
                }
                _ => code.frame_at(at.address)?,
            };
            let rule = frame.rule();
            let step = Step::take(rule, at, |address| stack.read(address));
            let (needs_bp, bp_at) = step.as_ref().map_or((0, 0), |it| (it.needs_bp, it.bp_at));
            self.fresh[count] = Entry {
                needs_bp,
                bp_at,
                ..Entry::new(at, frame)
            };
            count += 1;
            match step {
                None => {
                    break (
                        rule != Rule::Outermost,
                        matches!(rule, Rule::Outermost | Rule::Unknown),
                    );
                }
                Some(step) if step.caller.address == 0 => break (false, false),
                Some(_) if count == MOST_FRAMES => break (true, false),
                Some(step) => at = step.caller,
            }
        };
        self.is_reusable = (is_reusable && stack.has_stayed_home).into();
        self.replace(count, is_cut);
        Some(())
    }

    /// Takes the backtrace from another unwinder, which gives `visit` each return address from the
    /// innermost out, until that returns `false`.
    pub(super) fn copy(
        &mut self,
        unwinder: impl FnOnce(&mut dyn FnMut(usize) -> bool),
        code: &mut impl Code,
    ) -> Option<()> {
        let (mut count, mut is_cut, mut is_current) = (0, false, true);
        unwinder(&mut |address| {
            let frame = code.frame_at(address);
            (is_cut, is_current) = (count == MOST_FRAMES, frame.is_some());
            let frame = frame.filter(|_| !is_cut);
            if let Some(frame) = frame {
                self.fresh[count] = Entry::new(
                    Registers {
                        address,
                        sp: 0,
                        bp: 0,
                    },
                    frame,
                );
                count += 1;
            }
            frame.is_some()
        });
        self.is_reusable = 0;
        is_current.then(|| self.replace(count, is_cut))
    }

    /// Checks outwards from the entry at `index`, whose `rbp` is now `bp`. Returns the first entry
    /// whose caller may have changed, with its `rbp`, or `None` if all are as they were.
    ///
    /// # Safety
    ///
    /// That entry must be a frame which this thread is in.
    #[inline(always)]
    unsafe fn last_in_place(&self, index: usize, bp: usize) -> Option<(usize, usize)> {
        let mut bp_at = 0;
        // SAFETY: each entry is a live frame if the one inside it passed, so these words are those
        // that unwinding would read. They are in this thread's own stack.
        unsafe {
            let bp_now = |bp_at| if bp_at == 0 { bp } else { word_at(bp_at) };
            for (outer, pair) in self.entries[..=index].windows(2).enumerate().rev() {
                let [caller, entry] = [&pair[0], &pair[1]];
                let has_moved = entry.needs_bp != 0
                    && (entry.needs_bp == Step::UNREPEATABLE || entry.needs_bp != bp_now(bp_at));
                if has_moved || word_at(caller.sp - WORD) != caller.address {
                    return Some((outer + 1, bp_now(bp_at)));
                }
                bp_at = core::hint::select_unpredictable(entry.bp_at != 0, entry.bp_at, bp_at);
            }
        }
        None
    }

    /// The backtrace is the first `kept` entries, and then `count` fresh ones.
    #[inline(always)]
    fn keep(&mut self, kept: usize, count: usize) {
        let mut has_unloadable = self.entries[..kept]
            .last()
            .map_or(0, |it| it.has_unloadable);
        let fresh = self.fresh[..count].iter().rev();
        for (entry, fresh) in self.entries[kept..].iter_mut().zip(fresh) {
            has_unloadable |= u32::from(fresh.frame.is_unloadable());
            *entry = Entry {
                has_unloadable,
                ..*fresh
            };
        }
        (self.len, self.resolved) = (kept + count, self.resolved.min(kept));
    }

    /// The backtrace is `count` fresh entries. Outer places that have not changed keep their nodes.
    fn replace(&mut self, count: usize, is_cut: bool) {
        let resolved = if self.is_cut == usize::from(is_cut) {
            self.resolved
        } else {
            0
        };
        let pairs = self.entries[..resolved]
            .iter()
            .zip(self.fresh[..count].iter_mut().rev());
        let same = pairs.take_while(|(old, new)| old.frame.place() == new.frame.place());
        let same = same.map(|(old, new)| new.node = old.node).count();
        self.keep(0, count);
        (self.resolved, self.is_cut) = (same, is_cut.into());
    }

    /// The node of the backtrace. `child` finds that of a place under its caller's.
    #[inline(always)]
    pub(super) fn path(
        &mut self,
        mut child: impl FnMut(NodeId, u32) -> Option<NodeId>,
    ) -> Option<NodeId> {
        let mut node = match self.entries[..self.resolved].last() {
            Some(entry) => entry.node,
            None if self.is_cut != 0 => child(ROOT, CUT)?,
            None => ROOT,
        };
        for entry in &mut self.entries[self.resolved..self.len] {
            node = child(node, entry.frame.place())?;
            entry.node = node;
            self.resolved += 1;
        }
        Some(node)
    }

    /// Writes the words of stack that the last walk relied on, from the innermost out. Returns how
    /// many, whether it relied on the first `rbp`, and whether it has a frame that can be unloaded.
    pub(super) fn proof(&self, words: &mut [Word]) -> Option<(usize, bool, bool)> {
        (self.is_reusable != 0 && self.len <= words.len()).then_some(())?;
        let (mut len, mut bp_at, mut needs_first_bp) = (0, 0, false);
        let mut push = |word: Word| {
            words
                .get_mut(len)
                .map(|slot| (*slot, len) = (word, len + 1))
        };
        for pair in self.entries[..self.len].windows(2).rev() {
            let [caller, entry] = [&pair[0], &pair[1]];
            match entry.needs_bp {
                0 => {}
                Step::UNREPEATABLE => return None,
                _ if bp_at == 0 => needs_first_bp = true,
                bp => push([bp_at, bp])?,
            }
            push([caller.sp - WORD, caller.address])?;
            bp_at = if entry.bp_at != 0 { entry.bp_at } else { bp_at };
        }
        Some((
            len,
            needs_first_bp,
            self.entries[..self.len].last()?.has_unloadable != 0,
        ))
    }

    /// The frames, from the innermost out.
    pub(super) fn frames(&self) -> impl Iterator<Item = Frame> + Clone {
        self.entries[..self.len].iter().rev().map(|it| it.frame)
    }
}

impl Entry {
    #[inline(always)]
    fn new(Registers { address, sp, .. }: Registers, frame: Frame) -> Self {
        Self {
            address,
            sp,
            needs_bp: 0,
            bp_at: 0,
            frame,
            node: ROOT,
            has_unloadable: 0,
        }
    }
}
