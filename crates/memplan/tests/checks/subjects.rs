//! Every kind of region behind one interface for making blocks and giving them up.

use std::alloc::Layout;
use std::any::Any;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};

use memplan::{
    Arena, ArenaPair, BoxPool, GrowingPool, Heap, KIB, Pool, Region, SharedArena, SharedHeap, Stack,
};

use crate::harness::mapped;

type Object = [u8; 21];

/// A live block. Dropping this leaks it.
pub struct Made {
    pub block: NonNull<u8>,
    pub size: usize,
    /// Frees it. A second call is a double free, except in a pool with handles.
    pub free: Box<dyn Fn()>,
}

pub trait Subject {
    /// A block of about `size` bytes, owned by the caller's line.
    #[track_caller]
    fn make(&'static self, size: usize) -> Made;
    fn region(&self) -> &dyn Region;
    fn as_any(&self) -> &dyn Any;
}

/// Freeing drops a copy of the box, as `unsafe` or C code might.
fn from_box<B: std::ops::DerefMut<Target: AsMut<[u8]>> + 'static>(boxed: B) -> Made {
    let mut boxed = ManuallyDrop::new(boxed);
    let bytes = (**boxed).as_mut();
    Made {
        size: bytes.len(),
        block: NonNull::from(bytes).cast(),
        // SAFETY: none for a second call, which is the bug that the checks must catch.
        free: Box::new(move || drop(unsafe { ptr::read(&*boxed) })),
    }
}

macro_rules! subject {
    ($type:ty, |$region:ident, $size:pat_param| $make:expr, $as_region:expr) => {
        impl Subject for $type {
            fn make(&'static self, $size: usize) -> Made {
                let $region = self;
                $make
            }

            fn region(&self) -> &dyn Region {
                let $region = self;
                $as_region
            }

            fn as_any(&self) -> &dyn Any {
                self
            }
        }
    };
}

fn bytes(size: usize) -> impl Iterator<Item = u8> {
    std::iter::repeat_n(7, size)
}

struct HighEnd(Stack<'static>);
struct Handles(std::cell::UnsafeCell<Pool<'static, Object>>);

impl Handles {
    #[allow(clippy::mut_from_ref)]
    fn pool(&self) -> &mut Pool<'static, Object> {
        // SAFETY: each caller is done with the pool before the next one asks.
        unsafe { &mut *self.0.get() }
    }
}

type Growing = GrowingPool<Object, &'static Heap<'static>>;

subject!(
    Arena<'static>,
    |arena, size| from_box(arena.boxed_iter(bytes(size))),
    arena
);
subject!(
    ArenaPair<'static>,
    |pair, size| from_box(pair.boxed_iter(bytes(size))),
    pair
);
subject!(
    SharedArena<'static>,
    |arena, size| from_box(arena.boxed_iter(bytes(size))),
    arena
);
subject!(
    Stack<'static>,
    |stack, size| from_box(stack.boxed_iter(bytes(size))),
    stack
);
subject!(
    HighEnd,
    |end, size| from_box(end.0.high().boxed_iter(bytes(size))),
    &end.0
);
subject!(
    SharedHeap<'static>,
    |heap, size| from_box(heap.boxed_iter(bytes(size))),
    heap
);
subject!(
    BoxPool<'static, Object>,
    |pool, _| from_box(pool.boxed([7; 21])),
    pool
);
subject!(Growing, |pool, _| from_box(pool.boxed([7; 21])), pool);
subject!(
    Heap<'static>,
    |heap, size| {
        let layout = Layout::from_size_align(size, 1 << (size % 8)).unwrap();
        let block = heap.alloc_layout(layout);
        // SAFETY: none for a second call, which is the bug that the checks must catch.
        let free = Box::new(move || unsafe { heap.free(block, layout) });
        Made { block, size, free }
    },
    heap
);
subject!(
    Handles,
    |handles, _| {
        let handle = handles.pool().insert([7; 21]);
        Made {
            block: NonNull::from(&mut handles.pool()[handle]).cast(),
            size: 21,
            free: Box::new(move || _ = handles.pool().remove(handle)),
        }
    },
    handles.pool()
);

fn leak<T: Subject + 'static>(subject: T) -> &'static dyn Subject {
    Box::leak(Box::new(subject))
}

const BUDGET: usize = 32 * KIB;

pub type Maker = fn() -> &'static dyn Subject;

pub const SUBJECTS: [(&str, Maker); 10] = [
    ("arena", || leak(mapped::<Arena>(BUDGET))),
    ("pair", || leak(mapped::<ArenaPair>(BUDGET))),
    ("shared arena", || leak(mapped::<SharedArena>(BUDGET))),
    ("stack", || leak(mapped::<Stack>(BUDGET))),
    ("high end", || leak(HighEnd(mapped(BUDGET)))),
    ("heap", || leak(mapped::<Heap>(BUDGET))),
    ("shared heap", || leak(mapped::<SharedHeap>(BUDGET))),
    ("pool", || leak(Handles(mapped::<Pool<Object>>(64).into()))),
    ("box pool", || leak(mapped::<BoxPool<Object>>(64))),
    ("growing pool", || {
        leak(Growing::new(
            "subject",
            Box::leak(Box::new(mapped(BUDGET))),
            64,
        ))
    }),
];

/// Makes a block on one of several lines, and tells which.
pub fn make_on_some_line(subject: &'static dyn Subject, rng: &mut fastrand::Rng) -> (Made, u32) {
    let size = rng.usize(1..200);
    match rng.u8(..6) {
        0 => (subject.make(size), line!()),
        1 => (subject.make(size), line!()),
        2 => (subject.make(size), line!()),
        3 => (subject.make(size), line!()),
        4 => (subject.make(size), line!()),
        _ => (subject.make(size), line!()),
    }
}

/// The blocks that are left after some seeded making and freeing: at least two, oldest first.
pub fn churn(subject: &'static dyn Subject, rng: &mut fastrand::Rng) -> Vec<(Made, u32)> {
    let mut live: Vec<(Made, u32)> = Vec::new();
    for step in 0..rng.usize(4..40) {
        if step > 3 && live.len() > 2 && rng.u8(..3) == 0 {
            let index = if rng.bool() {
                live.len() - 1
            } else {
                rng.usize(..live.len())
            };
            (live.remove(index).0.free)();
        } else {
            live.push(make_on_some_line(subject, rng));
        }
    }
    live
}
