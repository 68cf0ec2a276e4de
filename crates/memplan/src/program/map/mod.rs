//! One declaration of where every byte goes.

mod error;
pub mod foreign;
mod kinds;
mod layout;
#[doc(hidden)]
pub mod macro_support;
mod macros;
mod plan;
mod spec;
mod storage;

use core::fmt;
use core::marker::PhantomData;
use core::mem::{self, MaybeUninit};
use core::ptr::NonNull;

pub use self::error::{MapError, MapErrorKind};
pub use self::kinds::MapRegion;
use self::layout::Fit;
pub use self::plan::Plan;
use self::plan::{LaidOut, Part};
pub use self::spec::Spec;
pub(crate) use self::storage::Claim;
pub use self::storage::StaticBytes;
use crate::base::address::padding;
use crate::base::region::Kind;
use crate::base::report::{Entry, Monitor};
use crate::base::sync::claim_once;
use crate::checks::grant::{Grant, slice_of};
use crate::checks::meter::Outlet;
use crate::regions::pool::{Shape, ShapeKey};

/// A [`Plan`] with memory behind it, from which each region can be taken once.
///
/// [`memory_map!`](crate::memory_map) keeps one in a static. Make your own for budgets that are
/// known only at run time.
///
/// ```
/// use memplan::{Arena, KIB, MIB, Map, Plan, Pool, Spec};
///
/// let frame_budget: usize = "65536".parse()?; // from a settings file
/// let plan = Plan::new("game", MIB)
///     .with(Spec::of::<Arena>("frame", frame_budget))
///     .with(Spec::of::<Pool<[f32; 8]>>("actors", 32));
/// let map = Map::from_os(&plan)?;
///
/// let frame: Arena = map.take("frame")?;
/// assert_eq!(frame.budget(), 64 * KIB);
/// println!("{}", map.monitor());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Map<'m, const REGIONS: usize = 32> {
    laid_out: LaidOut<REGIONS>,
    /// Ours for `'m`. The map starts at the first of them that is congruent to the origin modulo
    /// `align`. From there every entry's physical range lies inside, and no two overlap.
    bytes: NonNull<[u8]>,
    align: usize,
    #[cfg(feature = "std")]
    _mapping: Option<memmap2::MmapMut>,
    borrow: PhantomData<&'m mut [MaybeUninit<u8>]>,
}

// SAFETY: the map never touches its bytes. It only hands each range out, once.
unsafe impl<const REGIONS: usize> Send for Map<'_, REGIONS> {}
// SAFETY: as above; the flags that make it once are atomic.
unsafe impl<const REGIONS: usize> Sync for Map<'_, REGIONS> {}

impl<'m, const REGIONS: usize> Map<'m, REGIONS> {
    /// A map over the caller's bytes, which must be at least as many as the plan's total.
    ///
    /// A checked build keeps its records in whatever lies past the total, and if that is too
    /// little, in the regions themselves. [`Plan::bytes_needed`] says how much would do.
    pub fn over(plan: &Plan<REGIONS>, buffer: &'m mut [MaybeUninit<u8>]) -> Result<Self, MapError> {
        let len = buffer.len();
        // SAFETY: the buffer is borrowed exclusively for `'m`.
        unsafe {
            Self::over_unaligned(
                plan,
                NonNull::slice_from_raw_parts(NonNull::from(buffer).cast(), len),
            )
        }
    }

    /// The region called `name`, which must be of the [`Kind`] that was planned.
    ///
    /// The forms of an arena have one layout, so any of them can be taken, and likewise those of a
    /// heap. A pool must have the form, and the size and alignment of slot, that were planned.
    pub fn take<'a, R: MapRegion<'a>>(&'a self, name: &'static str) -> Result<R, MapError> {
        let (entry, part) = self.claim(name, R::KIND, &const { Shape::key(R::SHAPE) })?;
        let grant = grant(
            self.monitor(),
            (self.bytes, self.align),
            entry,
            part.physical_offset,
        );
        Ok(R::from_grant(grant))
    }

    fn claim(
        &self,
        name: &'static str,
        kind: Kind,
        shape: &ShapeKey,
    ) -> Result<(&Entry, &Part), MapError> {
        let LaidOut { published, parts } = &self.laid_out;
        let mut regions = (published.entries.iter().zip(parts)).take(published.summary.regions);
        let found = regions.find(|(entry, _)| entry.name == name);
        let (entry, part) = found.ok_or(MapError::about(name, MapErrorKind::NoSuchRegion))?;
        // No plan has a region of `Kind::Other`, so the variant says all.
        if mem::discriminant(entry.kind) != mem::discriminant(&kind)
            || part.shape_key(entry) != *shape
        {
            return Err(MapError::about(name, MapErrorKind::WrongKind));
        }
        if !claim_once(&part.is_taken) {
            return Err(MapError::about(name, MapErrorKind::AlreadyTaken));
        }
        Ok((entry, part))
    }

    /// A view of all the regions that borrows none of them.
    pub fn monitor(&self) -> Monitor<'_> {
        Monitor {
            published: &self.laid_out.published,
        }
    }

    /// # Safety
    ///
    /// `bytes` must be valid, and used by nothing else, for `'m`.
    unsafe fn over_unaligned(plan: &Plan<REGIONS>, bytes: NonNull<[u8]>) -> Result<Self, MapError> {
        let draft = plan.draft()?;
        let Fit {
            align,
            allowance_halvings,
        } = draft.fit(bytes.addr().get(), bytes.len())?;
        let laid_out = LaidOut::new(&draft, allowance_halvings);
        // SAFETY: the caller's promise, and the plan was laid out to fit.
        Ok(unsafe { Self::from_parts(laid_out, bytes, align) })
    }

    /// # Safety
    ///
    /// As for `over_unaligned`. Once aligned, `bytes` must hold every part.
    const unsafe fn from_parts(
        laid_out: LaidOut<REGIONS>,
        bytes: NonNull<[u8]>,
        align: usize,
    ) -> Self {
        Self {
            laid_out,
            bytes,
            align,
            #[cfg(feature = "std")]
            _mapping: None,
            borrow: PhantomData,
        }
    }
}

/// The bytes of `entry`, for the one region that is ever made of it. `bytes` and `align` are as in a [`Map`].
fn grant<'a>(
    map: Monitor<'a>,
    (bytes, align): (NonNull<[u8]>, usize),
    entry: &'a Entry,
    physical_offset: usize,
) -> Grant<'a> {
    #[cfg(feature = "std")]
    crate::base::pages::note_map(map, bytes);
    let (first, published) = (bytes.addr().get(), map.published);
    let skip = padding(first.wrapping_sub(published.summary.origin), align);
    published.storage.set(first + skip, bytes.len() - skip);
    Grant {
        name: entry.name,
        bytes: slice_of(
            bytes,
            skip + physical_offset,
            entry.size + entry.allowance(),
        ),
        start: first + skip + entry.offset,
        budget: entry.size,
        slots: entry.slot_size.map(|size| entry.budget / size),
        outlet: Outlet::Map(&entry.gauge),
        map: Some(map),
        borrow: PhantomData,
    }
}

#[cfg(feature = "std")]
impl<const REGIONS: usize> Map<'static, REGIONS> {
    /// A map over address space from the operating system, which costs only the pages it touches.
    pub fn from_os(plan: &Plan<REGIONS>) -> Result<Self, MapError> {
        let len = plan.bytes_needed()?;
        let mapping = memmap2::MmapOptions::new()
            .len(len)
            .no_reserve_swap()
            .map_anon();
        let mut mapping = mapping
            .map_err(|_| MapError::with_number(plan.name(), MapErrorKind::OsRefused, len))?;
        let bytes = NonNull::from(&mut *mapping);
        // SAFETY: the map keeps the mapping, and regions borrow the map.
        let map = unsafe { Self::over_unaligned(plan, bytes) }?;
        Ok(Self {
            _mapping: Some(mapping),
            ..map
        })
    }
}

impl<const REGIONS: usize> fmt::Debug for Map<'_, REGIONS> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.monitor().fmt(f)
    }
}
