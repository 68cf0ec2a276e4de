//! One handle for every kind of region, and the calls that they all share.

use core::cell::Cell;
use core::ffi::{c_char, c_int, c_void};
use core::mem::MaybeUninit;
use core::ptr;

use memplan::foreign::{self, AnyParent, ObjectLayout, UntypedGrowingPool, UntypedPool};
use memplan::{Arena, Heap, Reserved, SharedHeap};
use memplan_engine::malloc::Format;

use crate::map::Bytes;
use crate::origin::Origin;
use crate::owners::Owners;
use crate::plan::{Entry, Kind, MEMPLAN_MALLOC_ONLY, MEMPLAN_OWN_THREAD};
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

#[repr(u8)]
#[allow(clippy::large_enum_variant, reason = "there is no heap to box one in")]
pub(crate) enum Form {
    Arena(Arena<'static>),
    Stack(Stack),
    Pool(UntypedPool<'static>, ObjectLayout),
    GrowingPool(UntypedGrowingPool<AnyParent<'static>>, ObjectLayout),
    Heap(Heap<'static>),
    SharedHeap(SharedHeap<'static>),
    Reserved(Reserved<'static>),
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

impl Region {
    pub(crate) fn new(
        entry: &Entry<'_>,
        bytes: &'static Bytes,
        earlier: &'static [Self],
    ) -> Outcome<Self> {
        let (name, is_skewed) = (entry.name, entry.has(MEMPLAN_MALLOC_ONLY));
        let form = match entry.kind {
            Kind::Arena => Form::Arena(bytes.take(name)?),
            Kind::Stack => Form::Stack(Stack::new(bytes.take(name)?)),
            Kind::Pool => {
                let object = entry.object()?;
                Form::Pool(UntypedPool::take(bytes, name, object)?, object)
            }
            Kind::GrowingPool => {
                let parent = earlier.iter().find(|other| entry.is_child_of(other.name));
                let (parent, object) = (required(parent, "parent")?.as_parent()?, entry.object()?);
                Form::GrowingPool(
                    UntypedGrowingPool::new(name, parent, object, entry.spec.budget),
                    object,
                )
            }
            // SAFETY: `format` keeps every call but `malloc`'s from it, and the plan every pool.
            Kind::Heap if is_skewed => Form::Heap(unsafe { foreign::skewed_heap(bytes, name) }?),
            Kind::SharedHeap if is_skewed => {
                // SAFETY: as above.
                Form::SharedHeap(unsafe { foreign::skewed_shared_heap(bytes, name) }?)
            }
            Kind::Heap => Form::Heap(bytes.take(name)?),
            Kind::SharedHeap => Form::SharedHeap(bytes.take(name)?),
            Kind::Reserved => Form::Reserved(bytes.take(name)?),
        };
        match &form {
            Form::Heap(heap) => foreign::trace_heap(heap),
            Form::SharedHeap(heap) => foreign::trace_shared_heap(heap, false),
            _ => {}
        }
        Ok(Self {
            owners: Owners::new(name, &form, earlier),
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
        let Form::GrowingPool(pool, _) = &self.form else {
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
        regions.iter().find(|region| match (&region.form, parent) {
            (Form::Arena(arena), AnyParent::Arena(parent)) => ptr::eq(arena, *parent),
            _ => false,
        })
    }

    /// Leaves a region with no bytes, so that a late call gets an error while the buffer is intact.
    pub(crate) fn end(&mut self) {
        self.form = Form::Reserved(Reserved::new(self.name, &mut []));
        self.owners = Owners::none();
    }

    pub(crate) fn described(&self) -> &dyn memplan::Region {
        match &self.form {
            Form::Arena(arena) => arena,
            Form::Stack(stack) => stack.described(),
            Form::Pool(pool, _) => pool,
            Form::GrowingPool(pool, _) => pool,
            Form::Heap(heap) => heap,
            Form::SharedHeap(heap) => heap,
            Form::Reserved(reserved) => reserved,
        }
    }

    pub(crate) fn kind(&self) -> Kind {
        match self.form {
            Form::Arena(_) => Kind::Arena,
            Form::Stack(_) => Kind::Stack,
            Form::Pool(..) => Kind::Pool,
            Form::GrowingPool(..) => Kind::GrowingPool,
            Form::Heap(_) => Kind::Heap,
            Form::SharedHeap(_) => Kind::SharedHeap,
            Form::Reserved(_) => Kind::Reserved,
        }
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn is_not(&self, wanted: &str) -> Status {
        let (name, actual) = (self.name, self.kind().noun());
        Status::WrongKind.because(format_args!(
            "region `{name}` is {actual}, and this call needs {wanted}"
        ))
    }

    /// `region`, for a call that passes sizes.
    #[inline(always)]
    pub(crate) fn for_sized_call(region: Option<&Self>) -> Outcome<&Self> {
        match required(region, "region")? {
            region if region.format == Format::Skewed => {
                Err(region.is_not("one without the flag MEMPLAN_MALLOC_ONLY"))
            }
            region => Ok(region),
        }
    }

    fn as_parent(&'static self) -> Outcome<AnyParent<'static>> {
        match &self.form {
            Form::Arena(arena) => Ok(AnyParent::Arena(arena)),
            Form::Heap(heap) => Ok(AnyParent::Heap(heap)),
            Form::SharedHeap(heap) => Ok(AnyParent::SharedHeap(heap)),
            _ => Err(self.is_not("an arena or a heap")),
        }
    }

    /// # Safety
    ///
    /// No block of the region may be used again, and no other call on it may be under way.
    unsafe fn reset(&self, origin: Origin) -> Outcome {
        let site = origin.for_record();
        // SAFETY: the caller's promise. An arena's growing pools give up their chunks first.
        unsafe {
            match &self.form {
                Form::Arena(arena) => {
                    core::iter::successors(self.next_pool.get(), |child| child.next_pool.get())
                        .try_for_each(|child| child.reset(origin))?;
                    foreign::reset_arena(arena, site);
                }
                Form::Stack(stack) => stack.lower(|stack| foreign::reset_stack(stack, site)),
                Form::Pool(pool, _) => pool.clear(site),
                Form::GrowingPool(pool, _) => pool.clear(site),
                _ => return Err(self.is_not("an arena, a stack or a pool")),
            }
        }
        self.count_reset();
        Ok(())
    }
}

/// Frees everything in an arena, a stack or a pool of either kind. Its bookmarks and handles go
/// stale. A growing pool gives its chunks back, and is reset along with the arena that they are in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_reset_at(
    region: Option<&Region>,
    file: Text,
    line: c_int,
) -> Status {
    // SAFETY: the crate's contract.
    status_of(|| unsafe { required(region, "region")?.reset(Origin { file, line }) })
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
        let Form::Reserved(reserved) = &region.form else {
            return Err(region.is_not(Kind::Reserved.noun()));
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
