//! One handle for every kind of region, and the calls that they all share.

use core::cell::Cell;
use core::ffi::{c_char, c_int, c_void};
use core::mem::{self, MaybeUninit};
use core::ptr::{self, NonNull};

use memplan::foreign::{
    self, AnyParent, Grant, Grants, ObjectLayout, UntypedGrowingPool, UntypedPool,
};
use memplan::{Arena, Heap, MapRegion, Reserved, SharedHeap};
use memplan_engine::malloc::Format;

use crate::cause::{Cause, Wanted};
use crate::control::Control;
use crate::origin::Origin;
use crate::owners::Owners;
use crate::plan::{Entry, Kind, MEMPLAN_MALLOC_ONLY, MEMPLAN_OWN_THREAD};
use crate::platform::by_kind;
use crate::stack::Stack;
use crate::status::{Outcome, Status, or_null, required, status_of};
use crate::text::Text;

/// A region of a map. It lasts as long as the map does.
pub struct Region {
    pub(crate) form: Form,
    /// A terminator follows it.
    pub(crate) name: &'static str,
    pub(crate) has_own_thread: bool,
    /// Of its `malloc` blocks. A skewed heap can serve no others.
    pub(crate) format: Format,
    /// The chain that leads from an arena through its growing pools.
    next_pool: Cell<Option<&'static Region>>,
    pub(crate) owners: Owners,
}

/// cbindgen:ignore
pub(crate) type Pool = (UntypedPool<'static>, ObjectLayout);
/// cbindgen:ignore
pub(crate) type GrowingPool = (UntypedGrowingPool<AnyParent<'static>>, ObjectLayout);

/// A region's state, which is another of the map's control blocks.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    Arena(&'static Arena<'static>),
    Stack(&'static Stack),
    Pool(&'static Pool),
    GrowingPool(&'static GrowingPool),
    Heap(&'static Heap<'static>),
    SharedHeap(&'static SharedHeap<'static>),
    Reserved(&'static Reserved<'static>),
    /// The map has been destroyed. A late call gets an error while the buffer is intact.
    Ended,
}

/// The figures of a region that has ended.
struct Nothing;

impl memplan::Region for Nothing {
    fn usage(&self) -> memplan::Usage<'static> {
        memplan::Usage::new("", memplan::Kind::Reserved, 0)
    }
}

/// A region's figures, in bytes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Usage {
    /// Its name, which lasts as long as the program.
    pub name: *const c_char,
    /// What sort of region it is.
    pub kind: Kind,
    /// The most it may use.
    pub budget: usize,
    /// What it uses now, padding included.
    pub used: usize,
    /// The most it has used.
    pub peak: usize,
    /// How many requests it has refused.
    pub failures: usize,
    /// For a pool of either kind, what one object takes. Otherwise 0.
    pub slot_size: usize,
    /// Room for later versions, which reads as zero.
    pub spare: [usize; 4],
}

/// # Safety
///
/// `grant` and the next of `states` must be for `entry`.
#[inline(always)]
pub(crate) unsafe fn new_form(
    entry: &Entry<'_>,
    grant: Option<Grant<'static>>,
    states: &mut Control,
    earlier: &'static [Region],
) -> Outcome<Form> {
    let (name, is_skewed) = (entry.name, entry.has(MEMPLAN_MALLOC_ONLY));
    // SAFETY: the caller's promise. `format` keeps every call but `malloc`'s from a skewed heap, and
    // the plan every pool.
    Ok(unsafe {
        match (entry.kind, grant) {
            (Kind::Arena, Some(grant)) => Form::Arena(states.keep(Arena::from_grant(grant))),
            (Kind::Stack, Some(grant)) => {
                Form::Stack(states.keep(Stack::new(MapRegion::from_grant(grant))))
            }
            (Kind::Pool, Some(grant)) => {
                let object = entry.object()?;
                Form::Pool(states.keep((UntypedPool::new(grant, object), object)))
            }
            (Kind::Heap, Some(grant)) => Form::Heap(states.keep(foreign::heap(grant, is_skewed))),
            (Kind::SharedHeap, Some(grant)) => {
                Form::SharedHeap(states.keep(foreign::shared_heap(grant, is_skewed)))
            }
            (Kind::Reserved, Some(grant)) => {
                Form::Reserved(states.keep(Reserved::from_grant(grant)))
            }
            (Kind::GrowingPool, _) => {
                let parent = earlier.iter().find(|other| entry.is_child_of(other.name));
                let (parent, object) = (required(parent, "parent")?.as_parent()?, entry.object()?);
                let pool = UntypedGrowingPool::new(name, parent, object, entry.spec.budget);
                Form::GrowingPool(states.keep((pool, object)))
            }
            (_, None) => unreachable!("only a growing pool has no grant"),
        }
    })
}

impl Region {
    /// # Safety
    ///
    /// The next of `grants` and of `states` must be for `entry`. A growing pool has no grant.
    pub(crate) unsafe fn new(
        entry: &Entry<'_>,
        grants: &mut Grants<'_, 'static>,
        states: &mut Control,
        earlier: &'static [Self],
    ) -> Outcome<Self> {
        let (name, is_skewed) = (entry.name, entry.has(MEMPLAN_MALLOC_ONLY));
        let grant = (entry.kind != Kind::GrowingPool).then(|| grants.next());
        // SAFETY: the caller's promise.
        let form = unsafe {
            by_kind!(
                entry.kind,
                new_form(entry, grant.flatten(), states, earlier)
            )
        }?;
        match form {
            Form::Heap(heap) => foreign::trace_heap(heap),
            Form::SharedHeap(heap) => foreign::trace_shared_heap(heap, false),
            _ => {}
        }
        Ok(Self {
            owners: Owners::new(name, form, earlier),
            form,
            name,
            has_own_thread: entry.has(MEMPLAN_OWN_THREAD),
            format: if is_skewed {
                Format::Skewed
            } else {
                Format::Plain
            },
            next_pool: Cell::new(None),
        })
    }

    /// Tells the arena that this growing pool takes from, if it is one of `earlier`.
    pub(crate) fn join_parent(&'static self, earlier: &[Self]) {
        let Form::GrowingPool((pool, _)) = self.form else {
            return;
        };
        if let Some(parent) = Self::arena_among(earlier, pool.parent()) {
            self.next_pool.set(parent.next_pool.replace(Some(self)));
        }
    }

    /// The one of `regions` that is `parent`, if that is an arena.
    pub(crate) fn arena_among<'a>(
        regions: &'a [Self],
        parent: &AnyParent<'static>,
    ) -> Option<&'a Self> {
        regions.iter().find(|region| match (region.form, parent) {
            (Form::Arena(arena), AnyParent::Arena(parent)) => ptr::eq(arena, *parent),
            _ => false,
        })
    }

    /// Drops the region's state.
    ///
    /// # Safety
    ///
    /// `this` must be a region, and derive from its map's buffer. Nothing may be using it or its state.
    pub(crate) unsafe fn end(mut this: NonNull<Self>) {
        // SAFETY: the caller's promise.
        let region = unsafe { this.as_mut() };
        region.owners = Owners::none();
        let form = mem::replace(&mut region.form, Form::Ended);
        /// The reference gives only the address, as it allows no writes.
        unsafe fn end<T>(buffer: NonNull<Region>, state: *const T) {
            // SAFETY: the state is in the buffer, and the region no longer leads to it.
            unsafe {
                buffer
                    .as_ptr()
                    .with_addr(state.addr())
                    .cast::<T>()
                    .drop_in_place()
            }
        }
        // SAFETY: as above.
        unsafe {
            match form {
                Form::Arena(arena) => end(this, arena),
                Form::Stack(stack) => end(this, stack),
                Form::Pool(pool) => end(this, pool),
                Form::GrowingPool(pool) => end(this, pool),
                Form::Heap(heap) => end(this, heap),
                Form::SharedHeap(heap) => end(this, heap),
                Form::Reserved(reserved) => end(this, reserved),
                Form::Ended => {}
            }
        }
    }

    pub(crate) fn described(&self) -> &dyn memplan::Region {
        match self.form {
            Form::Arena(arena) => arena,
            Form::Stack(stack) => stack.described(),
            Form::Pool((pool, _)) => pool,
            Form::GrowingPool((pool, _)) => pool,
            Form::Heap(heap) => heap,
            Form::SharedHeap(heap) => heap,
            Form::Reserved(reserved) => reserved,
            Form::Ended => &Nothing,
        }
    }

    #[inline(always)]
    pub(crate) fn kind(&self) -> Kind {
        match self.form {
            Form::Arena(_) => Kind::Arena,
            Form::Stack(_) => Kind::Stack,
            Form::Pool(..) => Kind::Pool,
            Form::GrowingPool(..) => Kind::GrowingPool,
            Form::Heap(_) => Kind::Heap,
            Form::SharedHeap(_) => Kind::SharedHeap,
            Form::Reserved(_) | Form::Ended => Kind::Reserved,
        }
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn is_not(&self, wanted: Wanted) -> Status {
        Status::WrongKind.because_of(Cause::WrongKind(self, wanted))
    }

    /// `region`, for a call that passes sizes.
    #[inline(always)]
    pub(crate) fn for_sized_call(region: Option<&Self>) -> Outcome<&Self> {
        match required(region, "region")? {
            region if region.format == Format::Skewed => Err(region.is_not(Wanted::NotMallocOnly)),
            region => Ok(region),
        }
    }

    fn as_parent(&'static self) -> Outcome<AnyParent<'static>> {
        match self.form {
            Form::Arena(arena) => Ok(AnyParent::Arena(arena)),
            Form::Heap(heap) => Ok(AnyParent::Heap(heap)),
            Form::SharedHeap(heap) => Ok(AnyParent::SharedHeap(heap)),
            _ => Err(self.is_not(Wanted::Parent)),
        }
    }
}

/// # Safety
///
/// No block of the region may be used again, and no other call on it may be under way.
#[inline(always)]
pub(crate) unsafe fn reset_in(region: &Region, origin: Origin) -> Outcome {
    let site = origin.for_record();
    // SAFETY: the caller's promise. An arena's growing pools give up their chunks first.
    unsafe {
        match region.form {
            Form::Arena(arena) => {
                core::iter::successors(region.next_pool.get(), |child| child.next_pool.get())
                    .try_for_each(|child| by_kind!(child.kind(), reset_in(child, origin)))?;
                foreign::reset_arena(arena, site);
            }
            Form::Stack(stack) => stack.lower(|stack| foreign::reset_stack(stack, site)),
            Form::Pool((pool, _)) => pool.clear(site),
            Form::GrowingPool((pool, _)) => pool.clear(site),
            _ => return Err(region.is_not(Wanted::Resetting)),
        }
    }
    region.count_reset();
    Ok(())
}

/// Frees everything in an arena, a stack or a pool of either kind. Its bookmarks and handles go
/// stale. A growing pool gives its chunks back, and is reset along with the arena that they are in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_reset_at(
    region: Option<&Region>,
    file: Text,
    line: c_int,
) -> Status {
    status_of(|| {
        let region = required(region, "region")?;
        // SAFETY: the crate's contract.
        unsafe { by_kind!(region.kind(), reset_in(region, Origin { file, line })) }
    })
}

/// The first byte of a reserved region, or null. Its size goes to `size`, unless that is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_bytes(
    reserved: Option<&Region>,
    size: Option<&mut MaybeUninit<usize>>,
) -> *mut c_void {
    let size = size.map(|size| size.write(0));
    or_null(|| {
        let region = required(reserved, "reserved")?;
        let Form::Reserved(reserved) = region.form else {
            return Err(region.is_not(Wanted::Only(Kind::Reserved)));
        };
        if let Some(size) = size {
            *size = reserved.as_ptr().len();
        }
        Ok(reserved.as_ptr().cast())
    })
}

/// Gives the region's figures as they are now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_get_usage(
    region: Option<&Region>,
    usage: Option<&mut MaybeUninit<Usage>>,
) -> Status {
    status_of(|| {
        let (region, usage) = (required(region, "region")?, required(usage, "usage")?);
        region.described().publish();
        let figures = region.described().usage();
        usage.write(Usage {
            name: region.name.as_ptr().cast(),
            kind: region.kind(),
            budget: figures.budget as usize,
            used: figures.used as usize,
            peak: figures.peak as usize,
            failures: figures.failures as usize,
            slot_size: figures.slot_size.unwrap_or(0) as usize,
            spare: [0; 4],
        });
        Ok(())
    })
}

/// Looks for damage. Unlike other calls, it returns `MEMPLAN_CORRUPT` and does not abort.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_verify(region: Option<&Region>) -> Status {
    status_of(|| {
        let verified = required(region, "region")?.described().verify();
        verified.map_err(|corruption| Status::Corrupt.because(corruption))
    })
}
