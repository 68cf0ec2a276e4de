//! The layout that a C program asks for, and its translation.

use core::alloc::Layout;
use core::mem::MaybeUninit;
use core::slice;

use memplan::foreign::{BorrowedPlan, ObjectLayout, SoundPlan, UntypedPool};
use memplan::{Arena, Heap, MapError, Reserved, Stack};

use crate::cause::{Cause, Mistake};
use crate::platform::{self, by_kind};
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
    /// Its name in errors and reports, which is copied, except in a firmware.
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
    /// The map's name in reports, which is copied, except in a firmware.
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
}

impl From<MapError> for Status {
    fn from(error: MapError) -> Self {
        Self::BadPlan.because_of(Cause::Map(error))
    }
}

/// A `Spec` whose name and kind have been checked.
pub(crate) struct Entry<'a> {
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
    pub(crate) spec: &'a Spec,
}

/// A plan that has no mistake, so that making its regions cannot fail halfway.
pub(crate) struct Checked<'a> {
    pub(crate) layout: SoundPlan<'a>,
    pub(crate) specs: &'a [Spec],
}

impl Plan {
    /// Runs `body` unless the plan has a mistake.
    ///
    /// # Safety
    ///
    /// `regions` must be null or lead to `count` specs with every field set.
    pub(crate) unsafe fn checked(&self, body: &mut dyn FnMut(&Checked<'_>) -> Outcome) -> Outcome {
        let name = platform::keep_name(self.name.required("plan->name")?)?;
        if self.count > MEMPLAN_MAX_REGIONS {
            return Err(Status::BadPlan.because_of(Cause::TooManyRegions(self.count)));
        }
        if self.spare.iter().any(|&word| word != 0) {
            return Err(Status::BadPlan.because_of(Cause::SpareInPlan));
        }
        required((!self.regions.is_null()).then_some(()), "plan->regions")?;
        // SAFETY: the caller's promise.
        let specs = unsafe { slice::from_raw_parts(self.regions, self.count) };
        with_scratch(specs.len(), &mut |scratch| {
            let mut placed = 0;
            for (index, spec) in specs.iter().enumerate() {
                let entry = Entry::of(spec)?;
                let earlier = &specs[..index];
                entry.check_among(earlier)?;
                if let Some(spec) = by_kind!(entry.kind, translate(&entry, earlier))? {
                    scratch[placed] = spec;
                    placed += 1;
                }
            }
            let plan = BorrowedPlan::new(name, self.origin, self.total, &scratch[..placed]);
            let layout = plan.check()?;
            body(&Checked { layout, specs })
        })
    }
}

type Scratch<'a> = &'a mut dyn FnMut(&mut [memplan::Spec]) -> Outcome;

/// Lends `body` at least `count` specs. A small plan needs little of the call stack.
fn with_scratch(count: usize, body: Scratch<'_>) -> Outcome {
    #[inline(never)]
    fn of<const COUNT: usize>(body: Scratch<'_>) -> Outcome {
        body(&mut [const { memplan::Spec::of::<Reserved<'_>>("", 0) }; COUNT])
    }

    match count {
        0..=4 => of::<4>(body),
        5..=16 => of::<16>(body),
        _ => of::<MEMPLAN_MAX_REGIONS>(body),
    }
}

impl Spec {
    /// `None` if the field holds no `Kind`.
    #[inline(never)]
    pub(crate) fn kind(&self) -> Option<Kind> {
        // An enum is an `int`, or on Arm with no operating system a byte.
        type Bytes = [u8; size_of::<Kind>()];
        // SAFETY: the field is set, though perhaps to no `Kind`. A `Kind` has no padding.
        let bytes_of = |kind: MaybeUninit<Kind>| unsafe { kind.as_ptr().cast::<Bytes>().read() };
        (Kind::ALL.into_iter())
            .find(|&kind| bytes_of(MaybeUninit::new(kind)) == bytes_of(self.kind))
    }

    fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }
}

impl<'a> Entry<'a> {
    #[cfg(bare)]
    #[inline(always)]
    pub(crate) fn kind(&self) -> Kind {
        self.kind
    }

    pub(crate) fn of(spec: &'a Spec) -> Outcome<Self> {
        let name = platform::keep_name(spec.name.required("plan->regions[].name")?)?;
        let kind = (spec.kind()).ok_or_else(|| mistake(name, Mistake::Kind))?;
        Ok(Self { name, kind, spec })
    }

    pub(crate) fn object(&self) -> Outcome<ObjectLayout> {
        let layout = Layout::from_size_align(self.spec.size, or_default(self.spec.align));
        layout
            .ok()
            .and_then(ObjectLayout::new)
            .ok_or_else(|| mistake(self.name, Mistake::Object))
    }

    pub(crate) fn is_child_of(&self, name: &str) -> bool {
        self.spec.parent.bytes() == Some(name.as_bytes())
    }

    pub(crate) fn has(&self, flag: u32) -> bool {
        self.spec.has(flag)
    }

    fn check_among(&self, earlier: &[Spec]) -> Outcome {
        let require = |holds, complaint| self.require(holds, complaint);
        require(called(self.spec.name, earlier).is_none(), Mistake::Twice)?;
        require(
            !self.has(!(MEMPLAN_PINNED | MEMPLAN_OWN_THREAD | MEMPLAN_MALLOC_ONLY)),
            Mistake::UnknownFlag,
        )?;
        require(
            self.spec.spare.iter().all(|&word| word == 0),
            Mistake::Spare,
        )?;
        require(
            self.spec.offset == 0 || self.has(MEMPLAN_PINNED),
            Mistake::Offset,
        )?;
        require(
            !self.has(MEMPLAN_MALLOC_ONLY) || matches!(self.kind, Kind::Heap | Kind::SharedHeap),
            Mistake::MallocOnly,
        )?;
        require(
            self.kind == Kind::GrowingPool || self.spec.parent.is_null(),
            Mistake::NeedlessParent,
        )
    }

    fn require(&self, holds: bool, complaint: Mistake) -> Outcome {
        holds
            .then_some(())
            .ok_or_else(|| mistake(self.name, complaint))
    }

    /// For a growing pool.
    fn check_parent(&self, earlier: &[Spec]) -> Outcome {
        let require = |holds, complaint| self.require(holds, complaint);
        require(!self.has(MEMPLAN_PINNED), Mistake::PinnedGrowingPool)?;
        let can_be_parent = |parent: &Spec| match parent.kind() {
            _ if parent.has(MEMPLAN_MALLOC_ONLY) => false,
            Some(Kind::Arena | Kind::Heap) => {
                parent.has(MEMPLAN_OWN_THREAD) == self.has(MEMPLAN_OWN_THREAD)
            }
            kind => kind == Some(Kind::SharedHeap),
        };
        require(
            called(self.spec.parent, earlier).is_some_and(can_be_parent),
            Mistake::Parent,
        )
    }
}

/// `None` for a growing pool, which takes nothing of the map's total.
#[inline(always)]
pub(crate) fn translate(entry: &Entry<'_>, earlier: &[Spec]) -> Outcome<Option<memplan::Spec>> {
    let (
        name,
        &Spec {
            budget,
            align,
            offset,
            allowance,
            ..
        },
    ) = (entry.name, entry.spec);
    let mut spec = match entry.kind {
        Kind::Arena => memplan::Spec::of::<Arena<'_>>(name, budget),
        Kind::Stack => memplan::Spec::of::<Stack<'_>>(name, budget),
        Kind::Pool => UntypedPool::spec(name, entry.object()?, budget),
        Kind::GrowingPool => {
            return entry
                .check_parent(earlier)
                .and_then(|()| entry.object())
                .map(|_| None);
        }
        Kind::Heap | Kind::SharedHeap => memplan::Spec::of::<Heap<'_>>(name, budget),
        Kind::Reserved => memplan::Spec::of::<Reserved<'_>>(name, budget),
    };
    if align != 0 && entry.kind != Kind::Pool {
        spec = spec.align(align);
    }
    if allowance != 0 {
        spec = spec.allowance(allowance);
    }
    if entry.has(MEMPLAN_PINNED) {
        spec = spec.at(offset);
    }
    Ok(Some(spec))
}

fn called(name: Text, specs: &[Spec]) -> Option<&Spec> {
    specs.iter().find(|spec| spec.name.bytes() == name.bytes())
}

#[inline(always)]
pub(crate) fn or_default(align: usize) -> usize {
    if align == 0 {
        MEMPLAN_DEFAULT_ALIGN
    } else {
        align
    }
}

#[cold]
#[inline(never)]
fn mistake(region: &str, mistake: Mistake) -> Status {
    Status::BadPlan.because_of(Cause::Mistake(region, mistake))
}
