//! The layout that a C program asks for, and its translation.

use core::alloc::Layout;
use core::ffi::c_int;
use core::mem::MaybeUninit;
use core::slice;

use memplan::foreign::{ObjectLayout, UntypedPool};
use memplan::{Arena, Heap, MapError, Reserved, Stack};

use crate::keep;
use crate::status::{Outcome, Status, required};
use crate::text::Text;

/// The most regions in one map.
pub const MEMPLAN_MAX_REGIONS: usize = 64;

/// What an alignment of 0 stands for. It suits every standard type.
pub const MEMPLAN_DEFAULT_ALIGN: usize = 16;

/// A flag of a region: it starts at `offset`.
pub const MEMPLAN_PINNED: u32 = 1;

/// A flag of a region: calls that take the map leave it alone, so another thread may use it
/// meanwhile. Reports show it as of its last reset, rewind, failure or `memplan_get_usage`.
pub const MEMPLAN_OWN_THREAD: u32 = 2;

/// A flag of a heap of either kind: only `memplan_malloc` and its family, or a bound `malloc`, use it.
/// A block's header then takes 8 bytes of the budget, and not 16.
pub const MEMPLAN_MALLOC_ONLY: u32 = 4;

/// cbindgen:ignore
const SPARE_IN_USE: &str = "sets `spare`, which this version needs to be zero";

/// What sort of region something is. Later versions may add kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Kind {
    /// For things that die together.
    Arena = 1,
    /// For things that die in reverse order.
    Stack = 2,
    /// A fixed number of objects of one size, with handles.
    Pool = 3,
    /// Objects of one size, in chunks that it takes from a parent as it needs them.
    GrowingPool = 4,
    /// For anything, freed in any order.
    Heap = 5,
    /// A heap behind a lock, for any number of threads.
    SharedHeap = 6,
    /// Bytes that something else manages.
    Reserved = 7,
}

/// One region of a plan. Only the first three fields are always needed; leave the rest zero.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Spec {
    /// Its name in errors and reports, which is copied.
    pub name: Text,
    /// What sort of region it is.
    pub kind: MaybeUninit<Kind>,
    /// In objects for a pool of either kind, and otherwise in bytes.
    pub budget: usize,
    /// For a pool, the size of an object.
    pub size: usize,
    /// For a pool, the alignment of an object, and otherwise that of the region's start.
    pub align: usize,
    /// For a growing pool, the name of an arena or heap that comes earlier in the plan.
    pub parent: Text,
    /// Any of `MEMPLAN_PINNED`, `MEMPLAN_OWN_THREAD` and `MEMPLAN_MALLOC_ONLY`.
    pub flags: u32,
    /// Where a pinned region starts. It counts the plan's origin.
    pub offset: usize,
    /// The bytes beyond the budget for a checked build's records, if not the default.
    pub allowance: usize,
    /// Room for later versions. It must be zero.
    pub spare: [usize; 4],
}

/// The layout of a map. It is not needed once the map has been made.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Plan {
    /// The map's name in reports, which is copied.
    pub name: Text,
    /// The bytes that all of the regions must fit in.
    pub total: usize,
    /// The regions, in address order.
    pub regions: *const Spec,
    /// How many there are.
    pub count: usize,
    /// The offset that reports give the first byte.
    pub origin: usize,
    /// Room for later versions. It must be zero.
    pub spare: [usize; 4],
}

impl Kind {
    const ALL: [Self; 7] = [
        Self::Arena,
        Self::Stack,
        Self::Pool,
        Self::GrowingPool,
        Self::Heap,
        Self::SharedHeap,
        Self::Reserved,
    ];

    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Arena => "an arena",
            Self::Stack => "a stack",
            Self::Pool => "a pool",
            Self::GrowingPool => "a growing pool",
            Self::Heap => "a heap",
            Self::SharedHeap => "a shared heap",
            Self::Reserved => "reserved bytes",
        }
    }
}

impl From<MapError> for Status {
    fn from(error: MapError) -> Self {
        Self::BadPlan.because(error)
    }
}

/// A `Spec` whose name and kind have been checked.
pub(crate) struct Entry<'a> {
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
    pub(crate) spec: &'a Spec,
}

impl Plan {
    /// # Safety
    ///
    /// `regions` must be null or lead to `count` specs with every field set.
    pub(crate) unsafe fn entries(
        &self,
    ) -> Outcome<impl Iterator<Item = Outcome<Entry<'_>>> + Clone> {
        if self.count > MEMPLAN_MAX_REGIONS {
            return Err(Status::BadPlan.because(format_args!(
                "the plan has {} regions, and the most is {MEMPLAN_MAX_REGIONS}",
                self.count
            )));
        }
        if self.spare != [0; 4] {
            return Err(Status::BadPlan.because(format_args!("the plan {SPARE_IN_USE}")));
        }
        required((!self.regions.is_null()).then_some(()), "plan->regions")?;
        // SAFETY: the caller's promise.
        let specs = unsafe { slice::from_raw_parts(self.regions, self.count) };
        Ok(specs.iter().map(|spec| {
            let name = keep::name(spec.name.required("plan->regions[].name")?)?;
            // SAFETY: the field is set, though perhaps to no `Kind`, and a C enum is an `int`.
            let number = unsafe { spec.kind.as_ptr().cast::<c_int>().read() };
            let kind = Kind::ALL.into_iter().find(|&kind| kind as c_int == number);
            let kind = kind.ok_or_else(|| mistake(name, "has no valid `kind`"))?;
            Ok(Entry { name, kind, spec })
        }))
    }

    /// Finds every mistake, so that making the regions cannot fail halfway.
    ///
    /// # Safety
    ///
    /// As for `entries`.
    pub(crate) unsafe fn translate(&self) -> Outcome<memplan::Plan<MEMPLAN_MAX_REGIONS>> {
        let name = keep::name(self.name.required("plan->name")?)?;
        let mut plan = memplan::Plan::with_capacity(name, self.total).origin(self.origin);
        // SAFETY: the caller's promise.
        let entries = unsafe { self.entries() }?;
        for (index, entry) in entries.clone().enumerate() {
            let entry = entry?;
            entry.check_among(entries.clone().take(index).filter_map(Result::ok))?;
            if let Some(spec) = entry.translate()? {
                plan = plan.with(spec);
            }
        }
        plan.check()?;
        Ok(plan)
    }
}

const _: () = assert!(size_of::<Kind>() == size_of::<c_int>());

impl Entry<'_> {
    pub(crate) fn object(&self) -> Outcome<ObjectLayout> {
        let layout = Layout::from_size_align(self.spec.size, or_default(self.spec.align));
        layout.ok().and_then(ObjectLayout::new).ok_or_else(|| {
            mistake(self.name, "needs a `size` from 1 B to 256 MiB, and an `align` that is 0 or a power of two up to that")
        })
    }

    pub(crate) fn is_child_of(&self, name: &str) -> bool {
        self.spec.parent.bytes() == Some(name.as_bytes())
    }

    pub(crate) fn has(&self, flag: u32) -> bool {
        self.spec.flags & flag != 0
    }

    fn check_among<'a>(&self, mut earlier: impl Iterator<Item = Entry<'a>> + Clone) -> Outcome {
        let require = |holds: bool, complaint| match holds {
            true => Ok(()),
            false => Err(mistake(self.name, complaint)),
        };
        require(
            earlier.clone().all(|other| other.name != self.name),
            "is in the plan twice",
        )?;
        require(
            !self.has(!(MEMPLAN_PINNED | MEMPLAN_OWN_THREAD | MEMPLAN_MALLOC_ONLY)),
            "has a flag that this version does not know",
        )?;
        require(self.spec.spare == [0; 4], SPARE_IN_USE)?;
        require(
            self.spec.offset == 0 || self.has(MEMPLAN_PINNED),
            "has an `offset` but not the flag MEMPLAN_PINNED",
        )?;
        require(
            !self.has(MEMPLAN_MALLOC_ONLY) || matches!(self.kind, Kind::Heap | Kind::SharedHeap),
            "has the flag MEMPLAN_MALLOC_ONLY, which only a heap can have",
        )?;
        if self.kind != Kind::GrowingPool {
            return require(
                self.spec.parent.bytes().is_none(),
                "has a `parent`, which only a growing pool can have",
            );
        }
        require(
            !self.has(MEMPLAN_PINNED),
            "is a growing pool, which cannot be pinned",
        )?;
        let can_be_parent = |parent: Entry<'_>| match parent.kind {
            _ if parent.has(MEMPLAN_MALLOC_ONLY) => false,
            Kind::Arena | Kind::Heap => {
                parent.has(MEMPLAN_OWN_THREAD) == self.has(MEMPLAN_OWN_THREAD)
            }
            kind => kind == Kind::SharedHeap,
        };
        require(
            earlier
                .find(|other| self.is_child_of(other.name))
                .is_some_and(can_be_parent),
            "needs a `parent`: an earlier shared heap, or an earlier arena or heap that agrees with it on MEMPLAN_OWN_THREAD, and not one for malloc only",
        )
    }

    /// `None` for a growing pool, which takes nothing of the map's total.
    fn translate(&self) -> Outcome<Option<memplan::Spec>> {
        let (
            name,
            &Spec {
                budget,
                align,
                offset,
                allowance,
                ..
            },
        ) = (self.name, self.spec);
        let mut spec = match self.kind {
            Kind::Arena => memplan::Spec::of::<Arena<'_>>(name, budget),
            Kind::Stack => memplan::Spec::of::<Stack<'_>>(name, budget),
            Kind::Pool => UntypedPool::spec(name, self.object()?, budget),
            Kind::GrowingPool => return self.object().map(|_| None),
            Kind::Heap | Kind::SharedHeap => memplan::Spec::of::<Heap<'_>>(name, budget),
            Kind::Reserved => memplan::Spec::of::<Reserved<'_>>(name, budget),
        };
        if align != 0 && self.kind != Kind::Pool {
            spec = spec.align(align);
        }
        if allowance != 0 {
            spec = spec.allowance(allowance);
        }
        if self.has(MEMPLAN_PINNED) {
            spec = spec.at(offset);
        }
        Ok(Some(spec))
    }
}

#[inline(always)]
pub(crate) fn or_default(align: usize) -> usize {
    if align == 0 {
        MEMPLAN_DEFAULT_ALIGN
    } else {
        align
    }
}

fn mistake(region: &str, complaint: &str) -> Status {
    Status::BadPlan.because(format_args!("region `{region}` {complaint}"))
}
