//! How every region describes itself, so that each report is written once.

use core::fmt;

use crate::base::fault::Corruption;
use crate::base::fault::NotChecked;
use crate::base::report::{Commas, SlotWriter};
use crate::base::site::Site;

/// Memory with a name and a budget.
///
/// Every region has these as methods of its own too. The trait is for code that handles regions of
/// all kinds, and for allocators of your own that should appear beside ours.
///
/// ```
/// use core::mem::MaybeUninit;
/// use memplan::{Arena, Region};
///
/// fn is_nearly_full(region: &dyn Region) -> bool {
///     let usage = region.usage();
///     usage.peak > usage.budget / 10 * 9
/// }
///
/// let mut buffer = [MaybeUninit::uninit(); 1024];
/// assert!(!is_nearly_full(&Arena::new("frame", &mut buffer)));
/// ```
pub trait Region {
    /// The figures as they are now.
    fn usage(&self) -> Usage<'static>;

    /// Makes the current figures visible to the map's [`Monitor`](crate::Monitor).
    fn publish(&self) {}

    /// Looks for damage to the region's own records.
    fn verify(&self) -> Result<(), Corruption> {
        Ok(())
    }

    /// The block that follows `after`, or the first one. [`Blocks`] calls this.
    fn next_block(&self, after: Option<&Block>) -> Option<Block> {
        let _ = after;
        None
    }

    /// Makes the `nth` allocation from now fail, counting from 1. Zero calls it off.
    fn fail_allocation(&self, nth: usize) -> Result<(), NotChecked> {
        let _ = nth;
        Err(NotChecked)
    }

    /// Puts its tiles in a capture. A region of [`Kind::Slots`] is asked for these, not for blocks.
    fn write_slots(&self, slots: &mut SlotWriter<'_, '_>) -> fmt::Result {
        let _ = slots;
        Ok(())
    }
}

impl<R: Region + ?Sized> Region for &R {
    fn usage(&self) -> Usage<'static> {
        R::usage(self)
    }

    fn publish(&self) {
        R::publish(self);
    }

    fn verify(&self) -> Result<(), Corruption> {
        R::verify(self)
    }

    fn next_block(&self, after: Option<&Block>) -> Option<Block> {
        R::next_block(self, after)
    }

    fn fail_allocation(&self, nth: usize) -> Result<(), NotChecked> {
        R::fail_allocation(self, nth)
    }

    fn write_slots(&self, slots: &mut SlotWriter<'_, '_>) -> fmt::Result {
        R::write_slots(self, slots)
    }
}

/// What sort of region something is.
///
/// ```
/// use memplan::{Kind, Region, Stack};
///
/// assert_eq!(Stack::new("menus", &mut []).usage().kind, Kind::Stack);
/// assert_eq!(Kind::Other("vram").to_string(), "vram");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// An [`Arena`](crate::Arena), a pair of them, or a shared one.
    Arena,
    /// A [`Stack`](crate::Stack).
    Stack,
    /// A pool of any form.
    Pool,
    /// A heap of any form.
    Heap,
    /// [`Reserved`](crate::Reserved) bytes.
    Reserved,
    /// What the system allocator served on behalf of a [`GlobalHeap`](crate::GlobalHeap) or a
    /// [`Tagged`](crate::Tagged).
    System,
    /// The [`CallStack`](crate::CallStack).
    CallStack,
    /// What was allocated under a [`Tag`](crate::Tag), or under none.
    Tag,
    /// The asset slots of one device.
    Slots,
    /// An allocator of your own, with the word that reports should use.
    Other(&'static str),
}

impl Kind {
    /// That of a `TagGroup`.
    #[cfg(feature = "std")]
    pub(crate) const GROUP: Self = Self::Other("group");

    /// Whether a checked build keeps a record of each block.
    pub(crate) const fn has_records(self) -> bool {
        matches!(self, Self::Arena | Self::Stack | Self::Pool | Self::Heap)
    }

    /// The word that reports use.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Arena => "arena",
            Self::Stack => "stack",
            Self::Pool => "pool",
            Self::Heap => "heap",
            Self::Reserved => "reserved",
            Self::System => "system",
            Self::CallStack => "calls",
            Self::Tag => "tag",
            Self::Slots => "slots",
            Self::Other(word) => word,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// One region's figures, in bytes.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 4096];
/// use memplan::{Arena, Region};
///
/// let mut frame = Arena::new("frame", &mut buffer);
/// frame.alloc([0u8; 100]);
/// frame.reset();
/// let usage = frame.usage();
/// assert_eq!((usage.used, usage.peak, usage.budget), (0, 100, 4096));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage<'a> {
    /// The region's name.
    pub name: &'a str,
    /// What sort of region it is.
    pub kind: Kind,
    /// The most it may use, or [`Usage::NO_BUDGET`].
    pub budget: u64,
    /// For a tag, the budget that it may pass with a warning.
    pub soft_budget: Option<u64>,
    /// What it uses now, padding included.
    pub used: u64,
    /// The most it has used.
    pub peak: u64,
    /// Whether `peak` comes from samples, between which it may have used more.
    pub peak_is_lower_bound: bool,
    /// How many requests it has refused.
    pub failures: u64,
    /// For a pool or asset slots, the size of one slot.
    pub slot_size: Option<u64>,
    /// For a heap, the furthest byte it has reached, which counts its tables and its holes.
    pub high_water: Option<u64>,
    /// For a tag or an [`External`](crate::External), the most it used in the last frame that ended.
    pub last_frame_peak: Option<u64>,
    /// For a tag, how many blocks were made or resized in the last frame that ended.
    pub last_frame_allocations: Option<u64>,
    /// For a tag, the most that were in any frame.
    pub peak_frame_allocations: Option<u64>,
    /// For a tag, how many there were in all the frames that ended.
    pub total_frame_allocations: Option<u64>,
}

impl<'a> Usage<'a> {
    /// The budget of something that is only measured.
    pub const NO_BUDGET: u64 = u64::MAX;

    /// The figures of a region that has never been used.
    pub const fn new(name: &'a str, kind: Kind, budget: u64) -> Self {
        Self {
            name,
            kind,
            budget,
            soft_budget: None,
            used: 0,
            peak: 0,
            peak_is_lower_bound: false,
            failures: 0,
            slot_size: None,
            high_water: None,
            last_frame_peak: None,
            last_frame_allocations: None,
            peak_frame_allocations: None,
            total_frame_allocations: None,
        }
    }
}

/// A stretch of a region that is in use.
///
/// A checked build lists each allocation with its owner. A release build keeps no records, so it
/// lists runs of neighbouring allocations, with no owner.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 4096];
/// let room = memplan::Arena::new("room", &mut buffer);
/// room.alloc([0u8; 100]);
/// let block = room.blocks().next().expect("one was allocated");
/// assert_eq!((block.offset, block.size), (0, 100));
/// assert_eq!(block.site.is_some(), memplan::CHECKED);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// Bytes from the start of the region.
    pub offset: u64,
    /// Its length in bytes.
    pub size: u64,
    /// The line that allocated it.
    pub site: Option<Site>,
    /// The tag that it was allocated under.
    pub tag: Option<&'static str>,
    /// The [frame](crate::frame_number) that it was allocated in.
    pub frame: Option<u32>,
    /// For the region's own use: where [`Region::next_block`] goes on from.
    pub position: u64,
}

impl Block {
    /// A block with no known owner.
    pub const fn new(offset: u64, size: u64) -> Self {
        Self {
            offset,
            size,
            site: None,
            tag: None,
            frame: None,
            position: 0,
        }
    }

    pub(crate) fn spanning(range: core::ops::Range<usize>) -> Self {
        Self::new(range.start as u64, range.len() as u64)
    }

    /// The offset of the first byte past it.
    pub const fn end(&self) -> u64 {
        self.offset.saturating_add(self.size)
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.size {
            0 => f.write_str("a block")?,
            size => write!(f, "the {} B block", Commas(size))?,
        }
        self.site.map_or(Ok(()), |site| write!(f, " from {site}"))?;
        self.tag.map_or(Ok(()), |tag| write!(f, ", tag `{tag}`"))?;
        self.frame
            .filter(|&frame| frame > 0)
            .map_or(Ok(()), |frame| write!(f, ", frame {frame}"))
    }
}

/// The blocks of a region, in address order; a checked heap's come newest first. It holds no lock, so the region may be used between steps.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 4096];
/// let room = memplan::Arena::new("room", &mut buffer);
/// room.alloc([0u8; 100]);
/// room.alloc([0u8; 20]);
/// assert_eq!(room.blocks().map(|block| block.size).sum::<u64>(), 120);
/// ```
#[derive(Clone)]
pub struct Blocks<'a> {
    region: Option<&'a dyn Region>,
    last: Option<Block>,
}

impl<'a> Blocks<'a> {
    /// Starts at the first block of `region`.
    pub fn of(region: &'a dyn Region) -> Self {
        Self {
            region: Some(region),
            last: None,
        }
    }
}

impl fmt::Debug for Blocks<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}

impl Iterator for Blocks<'_> {
    type Item = Block;

    fn next(&mut self) -> Option<Block> {
        self.last = self.region?.next_block(self.last.as_ref());
        if self.last.is_none() {
            self.region = None;
        }
        self.last
    }
}

/// Gives a type that implements [`Region`] the methods that all regions share, and `Debug`. Its
/// figures are of the type `$figure`. memplan-gpu uses it too.
#[doc(hidden)]
#[macro_export]
macro_rules! __region_methods {
    ([$($generics:tt)*] $type:ty, $figure:ty) => {
        impl<$($generics)*> $type {
            /// The name that reports and errors use.
            pub fn name(&self) -> &'static str {
                $crate::Region::usage(self).name
            }

            /// The most bytes it may use.
            pub fn budget(&self) -> $figure {
                $crate::Region::usage(self).budget as $figure
            }

            /// The bytes in use now, padding included.
            pub fn used(&self) -> $figure {
                $crate::Region::usage(self).used as $figure
            }

            /// The most bytes it has used.
            pub fn peak(&self) -> $figure {
                $crate::Region::usage(self).peak as $figure
            }

            /// How many requests it has refused.
            pub fn failures(&self) -> $figure {
                $crate::Region::usage(self).failures as $figure
            }

            /// Looks for damage to the region's own records. It survives any damage that it finds.
            pub fn verify(&self) -> Result<(), $crate::Corruption> {
                $crate::Region::verify(self)
            }

            /// Lists what is allocated.
            pub fn blocks(&self) -> $crate::Blocks<'_> {
                $crate::Blocks::of(self)
            }

            /// Sums what is still allocated by call site, largest first. It needs a checked build.
            pub fn leaks(&self) -> $crate::report::Sites<'_> {
                $crate::report::Sites::of(self)
            }

            /// Makes the `nth` allocation from now fail, counting from 1, to test how a program
            /// copes. Zero calls it off.
            pub fn fail_allocation(&self, nth: usize) -> Result<(), $crate::NotChecked> {
                $crate::Region::fail_allocation(self, nth)
            }
        }

        impl<$($generics)*> core::fmt::Debug for $type {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                $crate::Region::usage(self).fmt(f)
            }
        }
    };
}

/// The methods of a region that can be in a map.
macro_rules! region_methods {
    ([$($generics:tt)*] $type:ty) => {
        $crate::__region_methods!([$($generics)*] $type, usize);

        impl<$($generics)*> $type {
            /// Makes the current figures visible to the map's [`Monitor`](crate::Monitor).
            pub fn publish(&self) {
                $crate::Region::publish(self);
            }
        }
    };
}

/// Implements [`Region`] by passing every call on to a field. memplan-gpu uses it too.
#[doc(hidden)]
#[macro_export]
macro_rules! __region_by_field {
    ([$($generics:tt)*] $type:ty, $($field:tt)+) => {
        impl<$($generics)*> $crate::Region for $type {
            fn usage(&self) -> $crate::Usage<'static> {
                self.$($field)+.usage()
            }

            fn publish(&self) {
                self.$($field)+.publish();
            }

            fn verify(&self) -> Result<(), $crate::Corruption> {
                self.$($field)+.verify()
            }

            fn next_block(&self, after: Option<&$crate::Block>) -> Option<$crate::Block> {
                self.$($field)+.next_block(after)
            }

            fn fail_allocation(&self, nth: usize) -> Result<(), $crate::NotChecked> {
                self.$($field)+.fail_allocation(nth)
            }
        }
    };
}

pub(crate) use {__region_by_field as region_by_field, region_methods};
