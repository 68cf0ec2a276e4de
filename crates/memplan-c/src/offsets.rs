//! The offset allocators, behind one handle.

use alloc::boxed::Box;
use core::cell::{RefCell, RefMut};
use core::ffi::{c_int, c_void};
use core::mem::MaybeUninit;

use memplan::{BadMark, Block, Full, foreign};
use memplan_gpu::{Mark, OffsetHeap, OffsetRing, OffsetStack};

use crate::figures::Figures;
use crate::origin::Origin;
use crate::platform;
use crate::report::write_leaks;
use crate::status::{self, Outcome, Status, give, required, status_of};
use crate::text::{Text, WriteFn};

/// A kind of offset allocator, for what is freed by rewinding either of its ends.
pub const MEMPLAN_OFFSET_STACK: u32 = 1;
/// A kind of offset allocator, for what is freed once the GPU has finished a frame.
pub const MEMPLAN_OFFSET_RING: u32 = 2;
/// A kind of offset allocator, for what is freed in any order.
pub const MEMPLAN_OFFSET_HEAP: u32 = 3;

/// More than a heap's records can hold.
const TOO_MANY_SPANS: usize = 1 << 25;

/// Places things in a buffer that it never touches, such as a GPU's.
pub struct Offsets(RefCell<Allocator>);

#[allow(clippy::large_enum_variant, reason = "it is boxed as a whole")]
enum Allocator {
    Stack(OffsetStack),
    Ring(OffsetRing),
    Heap(OffsetHeap),
}

/// A range of a buffer. One of all zeros is empty.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Span {
    /// Its first byte.
    pub offset: u64,
    /// Its length.
    pub size: u64,
    /// For the library alone.
    pub opaque: u64,
}

/// A position in one end of an offset stack, to rewind to any number of times. It goes stale as a
/// bookmark does. One of all zeros is never valid.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct OffsetMark {
    /// For the library alone.
    pub opaque: [u64; 4],
}

impl Allocator {
    fn described(&self) -> &dyn memplan::Region {
        match self {
            Self::Stack(stack) => stack,
            Self::Ring(ring) => ring,
            Self::Heap(heap) => heap,
        }
    }

    fn record_of_newest(&mut self, span: memplan_gpu::Span) -> Option<&mut Block> {
        match self {
            Self::Stack(stack) => stack.record_of_newest(span),
            Self::Ring(ring) => ring.record_of_newest(),
            Self::Heap(heap) => heap.record_of_newest(span),
        }
    }

    #[cold]
    fn is_not(&self, wanted: &str) -> Status {
        let actual = match self {
            Self::Stack(_) => "stack",
            Self::Ring(_) => "ring",
            Self::Heap(_) => "heap",
        };
        Status::WrongKind.because(format_args!(
            "`{}` is an offset {actual}, and this call needs an offset {wanted}",
            self.described().usage().name
        ))
    }

    fn stack(&mut self) -> Outcome<&mut OffsetStack> {
        match self {
            Self::Stack(stack) => Ok(stack),
            other => Err(other.is_not("stack")),
        }
    }

    fn ring(&mut self) -> Outcome<&mut OffsetRing> {
        match self {
            Self::Ring(ring) => Ok(ring),
            other => Err(other.is_not("ring")),
        }
    }

    fn heap(&mut self) -> Outcome<&mut OffsetHeap> {
        match self {
            Self::Heap(heap) => Ok(heap),
            other => Err(other.is_not("heap")),
        }
    }
}

fn to_change<'a>(
    offsets: Option<&'a Offsets>,
    name: &'static str,
) -> Outcome<RefMut<'a, Allocator>> {
    status::exclusive(&required(offsets, name)?.0, name)
}

fn to_read<R>(
    offsets: Option<&Offsets>,
    read: impl FnOnce(&Allocator) -> Outcome<R>,
) -> Outcome<R> {
    let allocator = required(offsets, "offsets")?.0.try_borrow();
    read(&*allocator.map_err(|_| status::busy("offsets"))?)
}

fn place(
    offsets: Option<&Offsets>,
    span: Option<&mut MaybeUninit<Span>>,
    origin: Origin,
    take: impl FnOnce(&mut Allocator) -> Outcome<Result<memplan_gpu::Span, Full>>,
) -> Status {
    status_of(|| {
        let out = required(span, "span")?;
        *out = MaybeUninit::zeroed();
        let mut allocator = to_change(offsets, "offsets")?;
        let span = match take(&mut allocator)? {
            Ok(span) => span,
            Err(full) => {
                // The handler may read it.
                drop(allocator);
                return to_read(offsets, |allocator| Err(refuse(allocator, full, origin)));
            }
        };
        if memplan::CHECKED
            && span.size() > 0
            && let Some(record) = allocator.record_of_newest(span)
        {
            record.site = origin.site();
        }
        let [offset, size, opaque] = span.to_words();
        out.write(Span {
            offset,
            size,
            opaque,
        });
        Ok(())
    })
}

#[cold]
fn refuse(allocator: &Allocator, mut full: Full, origin: Origin) -> Status {
    full.site = origin.site();
    status::full(origin, |_| {
        foreign::report_unmapped(allocator.described(), full);
        full
    })
}

/// An offset allocator for `budget` bytes, or null. `kind` is `MEMPLAN_OFFSET_STACK`, `_RING` or
/// `_HEAP`. It is a row of every report, and keeps its records in memory from `malloc`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_offsets_create(
    name: Text,
    kind: u32,
    budget: u64,
) -> *mut Offsets {
    let create = || {
        let name = platform::keep_name(name.required("name")?)?;
        Ok(match kind {
            MEMPLAN_OFFSET_STACK => Allocator::Stack(OffsetStack::new(name, budget)),
            MEMPLAN_OFFSET_RING => Allocator::Ring(OffsetRing::new(name, budget)),
            MEMPLAN_OFFSET_HEAP => Allocator::Heap(OffsetHeap::new(name, budget)),
            _ => {
                let cause = format_args!("{kind} is no kind of offset allocator");
                return Err(Status::BadArgument.because(cause));
            }
        })
    };
    create().map_or(core::ptr::null_mut(), |allocator| {
        Box::into_raw(Box::new(Offsets(RefCell::new(allocator))))
    })
}

/// Frees its records. Its row keeps its peak. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_offsets_destroy(offsets: *mut Offsets) {
    if !offsets.is_null() {
        // SAFETY: by the crate's contract `memplan_offsets_create` made it, and it is not used again.
        drop(unsafe { Box::from_raw(offsets) });
    }
}

/// Places `size` bytes at a multiple of `align`, which may be any number, such as a vertex's size; 0
/// is 1. A ring that would have room once earlier frames are reclaimed returns `MEMPLAN_IN_USE`, which
/// is no fault and counts as no failure. On failure the span is empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_offsets_alloc_at(
    offsets: Option<&Offsets>,
    size: u64,
    align: u64,
    span: Option<&mut MaybeUninit<Span>>,
    file: Text,
    line: c_int,
) -> Status {
    place(offsets, span, Origin { file, line }, |allocator| {
        Ok(match allocator {
            Allocator::Stack(stack) => stack.try_alloc(size, align),
            Allocator::Ring(ring) if ring.must_wait_for(size, align) => {
                return Err(Status::InUse.because(format_args!(
                    "ring `{}` has no room until its oldest frame is reclaimed",
                    memplan::Region::usage(ring).name
                )));
            }
            Allocator::Ring(ring) => ring.try_alloc(size, align),
            Allocator::Heap(heap) => heap.try_alloc(size, align),
        })
    })
}

/// Like `memplan_offsets_alloc`, at the high end of a stack.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_offsets_alloc_high_at(
    stack: Option<&Offsets>,
    size: u64,
    align: u64,
    span: Option<&mut MaybeUninit<Span>>,
    file: Text,
    line: c_int,
) -> Status {
    place(stack, span, Origin { file, line }, |allocator| {
        Ok(allocator.stack()?.try_alloc_high(size, align))
    })
}

/// Frees a span of a heap. A second free is `MEMPLAN_STALE` in every build. An empty span is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_offsets_free(heap: Option<&Offsets>, span: Span) -> Status {
    status_of(|| {
        let span = memplan_gpu::Span::from_words([span.offset, span.size, span.opaque]);
        let freed = to_change(heap, "heap")?.heap()?.free(span);
        freed.map_err(|bad| Status::Stale.because(bad))
    })
}

/// Takes the records for this many spans of a heap now, so that later calls need no `malloc`. A
/// checked build still takes some.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_offsets_reserve(heap: Option<&Offsets>, spans: usize) -> Status {
    status_of(|| {
        if spans >= TOO_MANY_SPANS {
            return Err(Status::BadArgument.because("a heap cannot reserve that many spans"));
        }
        to_change(heap, "heap")?.heap()?.reserve(spans);
        Ok(())
    })
}

/// Gives the size of a heap's largest free range.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_offsets_largest_free(
    heap: Option<&Offsets>,
    size: Option<&mut MaybeUninit<u64>>,
) -> Status {
    give(size, "size", || {
        to_read(heap, |allocator| match allocator {
            Allocator::Heap(heap) => Ok(heap.largest_free()),
            other => Err(other.is_not("heap")),
        })
    })
}

fn mark_with(
    stack: Option<&Offsets>,
    out: Option<&mut MaybeUninit<OffsetMark>>,
    mark: fn(&mut OffsetStack) -> Mark,
) -> Status {
    give(out, "mark", || {
        let opaque = mark(to_change(stack, "stack")?.stack()?).to_words();
        Ok(OffsetMark { opaque })
    })
}

/// Marks the low end of a stack.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_offsets_mark(
    stack: Option<&Offsets>,
    mark: Option<&mut MaybeUninit<OffsetMark>>,
) -> Status {
    mark_with(stack, mark, OffsetStack::mark)
}

/// Marks the high end of a stack.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_offsets_mark_high(
    stack: Option<&Offsets>,
    mark: Option<&mut MaybeUninit<OffsetMark>>,
) -> Status {
    mark_with(stack, mark, OffsetStack::mark_high)
}

/// Frees all that the mark's end of the stack has placed since it was made.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_offsets_rewind(stack: Option<&Offsets>, mark: OffsetMark) -> Status {
    status_of(|| {
        let mark = Mark::from_words(mark.opaque);
        let rewound = to_change(stack, "stack")?.stack()?.rewind(mark);
        rewound.map_err(|bad: BadMark| Status::Stale.because(bad))
    })
}

/// Frees both ends of a stack. Its marks go stale.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_offsets_reset(stack: Option<&Offsets>) -> Status {
    status_of(|| to_change(stack, "stack")?.stack().map(OffsetStack::reset))
}

/// Says that a ring's spans since the last such call belong to `frame`. The numbers must rise.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_offsets_end_frame(ring: Option<&Offsets>, frame: u64) -> Status {
    status_of(|| (to_change(ring, "ring")?.ring()).map(|ring| ring.end_frame(frame)))
}

/// Frees a ring's spans of every frame up to `finished`, whose fence has been signalled.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_offsets_reclaim(ring: Option<&Offsets>, finished: u64) -> Status {
    status_of(|| (to_change(ring, "ring")?.ring()).map(|ring| ring.reclaim(finished)))
}

/// Gives the frame to wait for next. It is `MEMPLAN_NOT_FOUND` if no ended frame holds any of the ring.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_offsets_oldest_frame(
    ring: Option<&Offsets>,
    frame: Option<&mut MaybeUninit<u64>>,
) -> Status {
    give(frame, "frame", || {
        let oldest = to_change(ring, "ring")?.ring()?.oldest_frame();
        oldest.ok_or_else(|| Status::NotFound.because("the ring has no frame in flight"))
    })
}

/// Gives its figures as they are now.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_offsets_get_figures(
    offsets: Option<&Offsets>,
    figures: Option<&mut MaybeUninit<Figures>>,
) -> Status {
    give(figures, "figures", || {
        to_read(offsets, |it| Ok(it.described().usage().into()))
    })
}

/// Like `memplan_leaks`, for its spans.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_offsets_leaks(
    offsets: Option<&Offsets>,
    write: WriteFn,
    user: *mut c_void,
) -> Status {
    status_of(|| {
        // SAFETY: the crate's contract.
        to_read(offsets, |it| unsafe {
            write_leaks(it.described(), write, user)
        })
    })
}
