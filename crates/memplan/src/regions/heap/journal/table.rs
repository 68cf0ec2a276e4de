//! The program's journals. They are statics, so that a capture can reach one without its heap.
//!
//! Only whoever has a heap to itself writes its journal. Any thread may read it meanwhile, with no
//! lock: the text only grows, and its length is published after it.

use core::fmt::{self, Write};
use core::ptr;

use memplan_engine::journal::{Cursor, Entry, LONGEST_ENTRY};
use memplan_engine::os::unnoticed;

use super::callers::Callers;
use crate::base::MIB;
use crate::base::gauge::Gauge;
use crate::base::holders::store;
use crate::base::sync::Ordering::{Acquire, Relaxed, Release};
use crate::base::sync::{AtomicBool, AtomicU8, AtomicUsize, Link, raise_alone};
use crate::checks::meter::Meter;

/// Room for about two million calls. Only the pages in use cost anything.
const TEXT_BYTES: usize = 8 * MIB;

/// The states of a journal. It is `KEPT` once its heap has gone, for the sake of the heap's map.
const FREE: u8 = 0;
const OPENING: u8 = 1;
const OPEN: u8 = 2;
const KEPT: u8 = 3;

static JOURNALS: [Journal; 16] = [const { Journal::new() }; 16];
static IS_ANY_OPEN: AtomicBool = AtomicBool::new(false);

/// `false` if no heap has ever had a journal.
#[inline]
pub(in crate::regions::heap) fn is_any_open() -> bool {
    IS_ANY_OPEN.load(Relaxed)
}

/// One to a pair of cache lines, as different threads may use different heaps.
#[repr(align(128))]
pub(crate) struct Journal {
    state: AtomicU8,
    /// The addresses of its heap's name, and of its gauge if it is in a map.
    name: AtomicUsize,
    gauge: AtomicUsize,
    is_skewed: AtomicBool,
    is_on_page: AtomicBool,
    /// Mapped when it is first opened, and kept for its later heaps.
    text: Link<[AtomicU8; TEXT_BYTES]>,
    len: AtomicUsize,
    cursor: AtomicUsize,
    is_cut: AtomicBool,
    reach: AtomicUsize,
    pub(crate) callers: Callers,
}

impl Journal {
    const fn new() -> Self {
        Self {
            state: AtomicU8::new(FREE),
            name: AtomicUsize::new(0),
            gauge: AtomicUsize::new(0),
            is_skewed: AtomicBool::new(false),
            is_on_page: AtomicBool::new(false),
            text: Link::empty(),
            len: AtomicUsize::new(0),
            cursor: AtomicUsize::new(0),
            is_cut: AtomicBool::new(false),
            reach: AtomicUsize::new(0),
            callers: Callers::new(),
        }
    }

    /// Starts one, and gives its number, which is from 1. `None` if there is none or no memory left.
    #[cold]
    #[inline(never)]
    pub(super) fn open(
        meter: &Meter<'_>,
        skew: usize,
        is_on_page: bool,
        is_shared: bool,
    ) -> Option<u8> {
        let gauge = address_of(meter.gauge());
        // A new map has taken the place of an old one.
        for old in JOURNALS.iter().filter(|it| it.gauge.load(Relaxed) == gauge) {
            old.change_state(KEPT, FREE);
        }
        let mut numbered = JOURNALS.iter().zip(1..);
        let (journal, number) = numbered.find(|(it, _)| it.change_state(FREE, OPENING))?;
        let map_text = || {
            let pages = unnoticed(|| store::zeroed(TEXT_BYTES))?;
            // SAFETY: the pages are zeroed, are never unmapped, and nothing else reaches them.
            Some(unsafe { pages.cast().as_ref() })
        };
        journal.text.set(journal.text.get().or_else(map_text));
        if journal.text.get().is_none() {
            journal.discard();
            return None;
        }
        for count in [&journal.len, &journal.cursor, &journal.reach] {
            count.store(0, Relaxed);
        }
        journal.is_cut.store(false, Relaxed);
        journal.callers.restart(is_shared);
        journal.name.store(meter.name.as_ptr().addr(), Relaxed);
        journal.gauge.store(gauge, Relaxed);
        journal.is_skewed.store(skew != 0, Relaxed);
        journal.is_on_page.store(is_on_page, Relaxed);
        journal.state.store(OPEN, Release);
        IS_ANY_OPEN.store(true, Relaxed);
        Some(number)
    }

    fn change_state(&self, from: u8, to: u8) -> bool {
        (self.state.compare_exchange(from, to, Acquire, Relaxed)).is_ok()
    }

    #[inline(always)]
    pub(super) fn numbered(number: u8) -> Option<&'static Self> {
        JOURNALS.get(usize::from(number).wrapping_sub(1))
    }

    /// That of the heap with this gauge. Without one, that of the only live heap with this name.
    pub(crate) fn find(name: &'static str, gauge: Option<&Gauge>) -> Option<&'static Self> {
        let mut matches = JOURNALS.iter().filter(|it| {
            let is_in_map = gauge.is_some() && it.gauge.load(Relaxed) == address_of(gauge);
            let is_match = match it.state.load(Acquire) {
                OPEN => is_in_map || gauge.is_none(),
                KEPT => is_in_map,
                _ => false,
            };
            is_match && it.name.load(Relaxed) == name.as_ptr().addr()
        });
        matches.next().filter(|_| matches.next().is_none())
    }

    /// Its heap has gone.
    pub(super) fn close(&self) {
        self.callers.leave_caches();
        let is_mapped = self.gauge.load(Relaxed) != 0;
        (self.state).store(if is_mapped { KEPT } else { FREE }, Release);
    }

    pub(super) fn discard(&self) {
        self.state.store(FREE, Release);
    }

    /// Writes `entry`, unless it has been cut or is full.
    #[inline]
    pub(super) fn add(&self, entry: Entry) {
        let mut len = self.len.load(Relaxed);
        let room = self.text().get(len..len + LONGEST_ENTRY);
        let Some(room) = room.filter(|_| !self.is_cut()) else {
            return self.cut();
        };
        let (mut room, mut cursor) = (room.iter(), Cursor(self.cursor.load(Relaxed) as u64));
        cursor.write(entry, |character| {
            room.next().inspect(|it| it.store(character, Relaxed));
            len += 1;
        });
        self.cursor.store(cursor.0 as usize, Relaxed);
        self.len.store(len, Release);
    }

    /// From now on it lacks calls.
    pub(super) fn cut(&self) {
        self.is_cut.store(true, Relaxed);
    }

    #[inline]
    pub(super) fn note_reach(&self, bytes: usize) {
        raise_alone(&self.reach, bytes);
    }

    /// The most that live blocks and the holes between them have covered, in bytes.
    pub(crate) fn reach(&self) -> usize {
        self.reach.load(Relaxed)
    }

    /// Whether its heap starts at a multiple of [`PAGE`](memplan_engine::journal::PAGE).
    pub(crate) fn is_on_page(&self) -> bool {
        self.is_on_page.load(Relaxed)
    }

    pub(crate) fn is_skewed(&self) -> bool {
        self.is_skewed.load(Relaxed)
    }

    #[inline]
    pub(crate) fn is_cut(&self) -> bool {
        self.is_cut.load(Relaxed)
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len.load(Acquire)
    }

    /// Writes the entries that it has now.
    pub(crate) fn write_text(&self, out: &mut dyn Write) -> fmt::Result {
        let mut buffer = [0; 256];
        for chunk in self.text()[..self.len()].chunks(buffer.len()) {
            (buffer.iter_mut().zip(chunk)).for_each(|(to, from)| *to = from.load(Relaxed));
            out.write_str(str::from_utf8(&buffer[..chunk.len()]).map_err(|_| fmt::Error)?)?;
        }
        Ok(())
    }

    #[inline]
    fn text(&self) -> &[AtomicU8] {
        self.text.get().map_or(&[], |text| text)
    }
}

fn address_of(gauge: Option<&Gauge>) -> usize {
    gauge.map_or(0, |it| ptr::from_ref(it).addr())
}
