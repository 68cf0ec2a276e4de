//! What one thread has allocated for one owner, now and at two peaks: its region's and its tag's.
//!
//! A new peak changes only its [`Peak`]. An account saves its figures the first time that they change
//! after that, so until then its present ones are those of the peak.

use super::frame::PlaceId;
use super::store::Row;
use super::tree::NodeId;
use crate::level::at_least_zero;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::{AtomicU32, AtomicUsize, catch_up};

/// Some memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount {
    /// The bytes that were asked for.
    pub bytes: usize,
    /// The blocks that they are in.
    pub blocks: usize,
}

/// The highest level of a region or a tag.
#[repr(C, align(64))]
pub struct Peak {
    /// The level plus `base`. It never falls, so it also tells one peak from the next.
    serial: AtomicUsize,
    base: AtomicUsize,
    frame: AtomicU32,
}

impl Peak {
    /// Use has just reached `level`, and the accounts have been told of the block that did it.
    #[inline(always)]
    pub fn note(&self, level: usize, frame: impl FnOnce() -> u32) {
        let serial = level.wrapping_add(self.base.load(Relaxed));
        if serial > self.serial.load(Relaxed) {
            self.serial.fetch_max(serial, Relaxed);
            self.frame.store(frame(), Relaxed);
        }
    }

    /// Makes the next level a new peak.
    pub fn restart(&self) {
        self.base.store(self.serial.load(Relaxed), Relaxed);
    }

    /// The level, and the frame in which it was first reached.
    pub fn get(&self) -> (usize, u32) {
        let level = (self.serial.load(Relaxed)).saturating_sub(self.base.load(Relaxed));
        (level, self.frame.load(Relaxed))
    }
}

/// Whose an account is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// Its region.
    pub region: Row,
    /// The innermost node of its backtrace.
    pub path: NodeId,
    /// Its tag, or 0.
    pub tag: Row,
    /// How many moments came before its blocks were made.
    pub stretch: u16,
}

/// An account's figures.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    /// Whose they are.
    pub key: Key,
    /// What it holds.
    pub now: Amount,
    /// What it held at the peak of its region, and at that of its tag.
    pub at_peaks: [Amount; 2],
    /// How many blocks it has made.
    pub allocations: usize,
    /// The most in one frame.
    pub most_in_frame: u32,
}

#[repr(C)]
struct Figures {
    bytes: AtomicUsize,
    blocks: AtomicUsize,
}

/// Figures as they were at the peak with this serial number.
#[repr(C)]
struct Saved {
    serial: AtomicUsize,
    figures: Figures,
}

/// Only its own thread writes it, so it needs no locked instruction. Other threads read the second
/// cache line, which seldom changes, and keep what they free in a [`Returned`].
#[repr(C, align(64))]
pub(super) struct Account {
    held: Figures,
    at_region_peak: Saved,
    allocations: AtomicUsize,
    /// The frame of the last allocation, the count in that frame, and the highest count.
    frame: AtomicU32,
    in_frame: AtomicU32,
    most_in_frame: AtomicU32,
    site: AtomicU32,

    at_tag_peak: Saved,
    path: AtomicU32,
    /// The region and the tag.
    rows: AtomicU32,
    /// The stretch and the writer.
    origin: AtomicU32,
}

/// What other threads have freed of an account's blocks. Its figures only rise, and wrap.
#[repr(C, align(64))]
pub(super) struct Returned {
    freed: Figures,
    at_peaks: [Saved; 2],
}

pub(super) fn join(high: u16, low: u16) -> u32 {
    u32::from(high) << 16 | u32::from(low)
}

impl Figures {
    #[inline(always)]
    fn get(&self) -> Amount {
        Amount {
            bytes: self.bytes.load(Acquire),
            blocks: self.blocks.load(Acquire),
        }
    }

    #[inline(always)]
    fn set(&self, amount: Amount) {
        self.bytes.store(amount.bytes, Release);
        self.blocks.store(amount.blocks, Release);
    }
}

impl Saved {
    /// `now` must have been read before this call.
    fn or(&self, peak: &Peak, now: Amount) -> Amount {
        match self.serial.load(Acquire) == peak.serial.load(Relaxed) {
            true => self.figures.get(),
            false => now,
        }
    }
}

impl Account {
    pub(super) fn open(&self, key: Key, writer: u16, site: PlaceId) {
        self.path.store(key.path, Relaxed);
        self.site.store(site, Relaxed);
        self.origin.store(join(key.stretch, writer), Relaxed);
        self.rows.store(join(key.region, key.tag), Release);
    }

    #[inline(always)]
    pub(super) fn key(&self) -> Key {
        let rows = self.rows.load(Acquire);
        Key {
            region: (rows >> 16) as Row,
            path: self.path.load(Relaxed),
            tag: rows as Row,
            stretch: (self.origin.load(Relaxed) >> 16) as u16,
        }
    }

    #[inline(always)]
    pub(super) fn writer(&self) -> u16 {
        self.origin.load(Relaxed) as u16
    }

    #[inline(always)]
    pub(super) fn site(&self) -> PlaceId {
        self.site.load(Relaxed)
    }

    /// `step` adds or subtracts.
    #[inline(always)]
    pub(super) fn change(&self, peaks: [&Peak; 2], by: Amount, step: fn(usize, usize) -> usize) {
        let held = self.held.get();
        for (saved, peak) in [&self.at_region_peak, &self.at_tag_peak]
            .into_iter()
            .zip(peaks)
        {
            let serial = peak.serial.load(Relaxed);
            if saved.serial.load(Relaxed) != serial {
                saved.figures.set(held);
                saved.serial.store(serial, Release);
            }
        }
        self.held.set(Amount {
            bytes: step(held.bytes, by.bytes),
            blocks: step(held.blocks, by.blocks),
        });
    }

    #[inline(always)]
    pub(super) fn count_allocations(&self, count: usize, frame: u32) {
        let allocations = self.allocations.load(Relaxed).wrapping_add(count);
        self.allocations.store(allocations, Relaxed);
        let is_same_frame = self.frame.load(Relaxed) == frame;
        let before = if is_same_frame {
            self.in_frame.load(Relaxed)
        } else {
            0
        };
        let in_frame = before.saturating_add(count as u32);
        self.frame.store(frame, Relaxed);
        self.in_frame.store(in_frame, Relaxed);
        let most = self.most_in_frame.load(Relaxed).max(in_frame);
        self.most_in_frame.store(most, Relaxed);
    }

    pub(super) fn held(&self, returned: Option<&Returned>) -> Amount {
        let freed = returned.map_or_else(Amount::default, |it| it.freed.get());
        self.held.get().less(freed)
    }

    pub(super) fn read(&self, returned: Option<&Returned>, peaks: [&Peak; 2]) -> Reading {
        let freed = returned.map_or_else(Amount::default, |it| it.freed.get());
        let held = self.held.get();
        let at_peak = |index: usize, saved: &Saved| {
            let freed = returned.map_or(freed, |it| it.at_peaks[index].or(peaks[index], freed));
            saved.or(peaks[index], held).less(freed)
        };
        Reading {
            key: self.key(),
            now: held.less(freed),
            at_peaks: [
                at_peak(0, &self.at_region_peak),
                at_peak(1, &self.at_tag_peak),
            ],
            allocations: self.allocations.load(Relaxed),
            most_in_frame: self.most_in_frame.load(Relaxed),
        }
    }
}

impl Returned {
    /// Any number of threads may call this at once. One that is held up in the middle can only try to
    /// save older figures, which are lower and so change nothing.
    pub(super) fn add(&self, peaks: [&Peak; 2], amount: Amount) {
        for (saved, peak) in self.at_peaks.iter().zip(peaks) {
            let (serial, freed) = (peak.serial.load(Relaxed), self.freed.get());
            if saved.serial.load(Acquire) < serial {
                catch_up(&saved.figures.bytes, freed.bytes);
                catch_up(&saved.figures.blocks, freed.blocks);
                saved.serial.fetch_max(serial, Release);
            }
        }
        self.freed.bytes.fetch_add(amount.bytes, AcqRel);
        self.freed.blocks.fetch_add(amount.blocks, AcqRel);
    }
}

impl Amount {
    /// A reading that raced with a thread may come out below zero.
    fn less(self, other: Self) -> Self {
        Self {
            bytes: at_least_zero(self.bytes.wrapping_sub(other.bytes)),
            blocks: at_least_zero(self.blocks.wrapping_sub(other.blocks)),
        }
    }
}
