//! One thread's commonest backtraces, each as the words of stack that prove it.
//!
//! Unwinding is a chain of dependent loads and table look-ups. If the same words are in the same places
//! again, the backtrace is the same, and comparing them takes about a cycle each. Which backtrace to
//! try is a guess, from the one before it and from where the last guess went wrong.

use super::frame::Registers;
use super::stack::word_at;
use super::store::AccountId;
use super::table::scatter;

const MOST_SHORTCUTS: usize = 1024;
const MOST_WORDS: usize = 1 << 14;
/// A deeper backtrace gets no shortcut.
const LONGEST: usize = 128;
const HINTS: usize = 1 << 12;
const GUESSES: usize = 4;
/// A search that fails costs about what one that succeeds saves. When this many more have failed than
/// succeeded, the thread goes without for `REST` blocks.
const PATIENCE: usize = 2048;
const REST: usize = 1 << 16;

/// An address in the stack, and what it held.
pub(super) type Word = [usize; 2];

#[derive(Clone, Copy)]
#[repr(C)]
struct Shortcut {
    /// Where the walk began. `bp` is 0 if it did not matter.
    address: usize,
    sp: usize,
    bp: usize,
    /// The key of its context's leaf, which is never 0.
    leaf_key: u32,
    account: AccountId,
    /// Its part of the words, from the innermost out.
    first: u16,
    end: u16,
    /// Not zero if a frame can be unloaded.
    has_unloadable: u32,
}

/// Zeroes are an empty set. When it is full it starts again.
#[repr(C)]
pub(super) struct Shortcuts {
    count: usize,
    word_count: usize,
    /// The shortcut that was taken last.
    last: usize,
    failures: usize,
    resting: usize,
    /// The hints that the last search began and ended with.
    tried: [usize; 2],
    /// Each is the index of a shortcut to try, which may be any.
    hints: [u16; HINTS],
    list: [Shortcut; MOST_SHORTCUTS],
    words: [Word; MOST_WORDS],
}

#[inline(always)]
fn hint_for(one: usize, other: usize) -> usize {
    scatter(one ^ other.rotate_right(16), HINTS)
}

impl Shortcuts {
    pub(super) fn forget(&mut self) {
        self.list[..self.count]
            .iter_mut()
            .for_each(|it| it.leaf_key = 0);
        (self.count, self.word_count) = (0, 0);
    }

    /// The shortcut for the backtrace at `start`, if it has one and that is guessed. `confirm` is
    /// asked before one with code that can be unloaded is followed.
    ///
    /// # Safety
    ///
    /// `start` must be of a call that this thread is still in, and all the shortcuts must be its own.
    #[inline(always)]
    pub(super) unsafe fn find(
        &mut self,
        start: Registers,
        leaf_key: u32,
        mut confirm: impl FnMut() -> bool,
    ) -> Option<AccountId> {
        if self.resting > 0 {
            self.resting -= 1;
            return None;
        }
        let first = hint_for(start.sp, self.last);
        let mut hint = first;
        for guess in 1..=GUESSES {
            let index = usize::from(self.hints[hint]) % MOST_SHORTCUTS;
            let shortcut = &self.list[index];
            let next = match shortcut.begins(start, leaf_key) {
                false if hint != first => break,
                false => hint_for(start.sp, leaf_key as usize),
                true if shortcut.has_unloadable != 0 && !confirm() => break,
                // SAFETY: the caller's promise, and the shortcut begins there.
                true => match unsafe { self.first_change(shortcut) } {
                    Some([address, word]) => hint_for(word ^ start.sp, address ^ index),
                    None => {
                        (self.hints[first], self.last) = (index as u16, index);
                        self.failures = self.failures.saturating_sub(1);
                        return Some(shortcut.account);
                    }
                },
            };
            if next == hint || guess == GUESSES {
                break;
            }
            hint = next;
        }
        self.tried = [first, hint];
        self.failures += 1;
        if self.failures > PATIENCE {
            (self.failures, self.resting) = (0, REST);
        }
        None
    }

    /// The first of its words that is no longer the same, as that is now.
    ///
    /// # Safety
    ///
    /// It must begin at a call that this thread is still in, and its code must still be loaded.
    #[inline(always)]
    unsafe fn first_change(&self, shortcut: &Shortcut) -> Option<Word> {
        let words = self.words.get(shortcut.first.into()..shortcut.end.into());
        // SAFETY: while all the words before it are the same, each is one that unwinding would read.
        // They are in this thread's own stack.
        let now = |&[address, _]: &Word| [address, unsafe { word_at(address) }];
        words
            .unwrap_or_default()
            .iter()
            .find_map(|word| Some(now(word)).filter(|now| now[1] != word[1]))
    }

    /// After a search has failed: remembers that the backtrace at `start` leads to `account`. `proof`
    /// writes the words, and says how many, whether `rbp` matters and whether a frame can be unloaded.
    ///
    /// # Safety
    ///
    /// As for `find`. The words must be all that the walk from `start` has just relied on, in order.
    pub(super) unsafe fn add(
        &mut self,
        start: Registers,
        (leaf_key, account): (u32, AccountId),
        proof: impl FnOnce(&mut [Word]) -> Option<(usize, bool, bool)>,
    ) {
        if self.resting > 0 {
            return;
        }
        let own_hint = hint_for(start.sp, (account as usize) << 10 | 1023);
        let mut index = usize::from(self.hints[own_hint]) % MOST_SHORTCUTS;
        let known = &self.list[index];
        // SAFETY: the caller's promise. The walk has confirmed any code that can be unloaded.
        let is_known = known.account == account
            && known.begins(start, leaf_key)
            && unsafe { self.first_change(known) }.is_none();
        if !is_known {
            if self.count == MOST_SHORTCUTS || self.word_count + LONGEST > MOST_WORDS {
                self.forget();
            }
            let Some((len, needs_bp, has_unloadable)) =
                proof(&mut self.words[self.word_count..][..LONGEST])
            else {
                return;
            };
            index = self.count;
            self.list[index] = Shortcut {
                address: start.address,
                sp: start.sp,
                bp: if needs_bp { start.bp } else { 0 },
                leaf_key,
                account,
                first: self.word_count as u16,
                end: (self.word_count + len) as u16,
                has_unloadable: has_unloadable.into(),
            };
            (self.count, self.word_count) = (index + 1, self.word_count + len);
        }
        for hint in [own_hint, self.tried[0], self.tried[1]] {
            self.hints[hint % HINTS] = index as u16;
        }
        self.last = index;
    }
}

impl Shortcut {
    #[inline(always)]
    fn begins(&self, start: Registers, leaf_key: u32) -> bool {
        (self.sp, self.address, self.leaf_key) == (start.sp, start.address, leaf_key)
            && (self.bp == 0 || self.bp == start.bp)
    }
}
