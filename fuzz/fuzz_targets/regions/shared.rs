//! What can be done through a shared reference to an arena, a stack, a scope or a heap.

use std::mem::MaybeUninit;
use std::ops::Range;

use allocator_api2::alloc::Allocator;
use memplan::parent::Parent;
use memplan::{GrowingPool, Heap, Region};

use super::held::{Held, Holding, Holdings, Outer, one};
use super::values::{Counted, Series, Value, with_shape};
use crate::script::Script;

/// Calls a verb that gives a box. An iterator's length is hidden half of the time.
macro_rules! any_box {
    ($script:expr, $region:expr) => {{
        use $crate::regions::held::{many, one};
        use $crate::regions::values::{Counted, with_shape};
        with_shape!($script, V => if $script.below(2) == 0 {
            let series = $script.single();
            let boxed = $region.try_boxed(series.nth::<Counted<V>>(0));
            boxed.ok().map(|boxed| one(series, boxed))
        } else {
            let series = $script.series();
            let boxed = $region.try_boxed_iter($script.iterator::<Counted<V>>(series));
            boxed.ok().map(|boxed| many(series, boxed))
        })
    }};
}

pub(crate) use any_box;

impl Script<'_> {
    /// The series, from an iterator that may not know its length.
    pub fn iterator<V: Value>(&mut self, series: Series) -> Box<dyn Iterator<Item = V>> {
        match self.below(2) {
            0 => Box::new(series.values()),
            _ => Box::new(series.values().filter(|_| true)),
        }
    }
}

/// Calls one of the region's own verbs.
pub type Verb<'v, 'a> = &'v mut dyn FnMut(&mut Script<'_>) -> Option<Holding<'a>>;

pub fn play_heap(script: &mut Script<'_>, buffer: &mut [MaybeUninit<u8>], outer: &mut dyn Outer) {
    let heap = Heap::new("heap", buffer);
    let when_new = heap.largest_free();
    play(script, &heap, outer, &mut |script| {
        if script.below(8) == 1 {
            assert!(heap.largest_free() <= heap.remaining());
        }
        any_box!(script, heap)
    });
    assert_eq!((heap.used(), heap.largest_free()), (0, when_new));
}

pub fn play<'a, R>(script: &mut Script<'_>, region: R, outer: &mut dyn Outer, verb: Verb<'_, 'a>)
where
    R: Allocator + Parent + Region + Copy + 'a,
{
    let mut holdings = Holdings::inside(outer);
    while let Some(step) = script.step(12) {
        match step {
            0..4 => holdings.held.extend(verb(script)),
            4 => holdings
                .held
                .push(with_shape!(script, V => vector::<V>(script, region))),
            5 => with_shape!(script, V => grow_pool::<V>(script, region, &mut holdings)),
            6 => _ = region.fail_allocation(script.below(4)),
            _ => holdings.disturb(script),
        }
        holdings.check(&region);
    }
}

/// Its chunks lie among the parent's other blocks, which come and go meanwhile.
fn grow_pool<V: Value>(
    script: &mut Script<'_>,
    parent: impl Parent + Region + Copy,
    outer: &mut dyn Outer,
) {
    let pool = GrowingPool::<Counted<V>, _>::new("growing", parent, script.below(200));
    let mut holdings = Holdings::inside(outer);
    while let Some(step) = script.step(3) {
        if step == 0 {
            holdings.disturb(script);
        }
        let series = script.single();
        let boxes = (0..step * step).flat_map(|_| pool.try_boxed(series.nth(0)));
        holdings.held.extend(boxes.map(|boxed| one(series, boxed)));
        if size_of::<V>() > 0 {
            assert_eq!(pool.len(), holdings.held.len());
            assert!([pool.len(), pool.grown_to(), pool.capacity()].is_sorted());
        }
        assert_eq!(pool.verify(), Ok(()));
        holdings.check(&parent);
    }
}

struct Vector<V: Value, A: Allocator> {
    values: allocator_api2::vec::Vec<Counted<V>, A>,
    series: Series,
}

fn vector<'a, V: Value>(script: &mut Script<'_>, region: impl Allocator + 'a) -> Holding<'a> {
    let mut vector = Vector::<V, _> {
        values: allocator_api2::vec::Vec::new_in(region),
        series: Series {
            len: 0,
            ..script.single()
        },
    };
    vector.disturb(script);
    Box::new(vector)
}

impl<V: Value, A: Allocator> Held for Vector<V, A> {
    fn check(&self) -> Range<usize> {
        let start = self.series.check(&self.values).start;
        start..start + self.values.capacity() * size_of::<V>()
    }

    fn disturb(&mut self, script: &mut Script<'_>) -> bool {
        let Self { values, series } = self;
        let count = script.series().len;
        let reserved = match script.below(4) {
            0 => values.try_reserve(count),
            1 => values.try_reserve_exact(count),
            2 => {
                series.len = series.len.min(count);
                values.truncate(count);
                values.shrink_to_fit();
                return true;
            }
            _ => return false,
        };
        if reserved.is_ok() {
            values.extend((series.len..series.len + count).map(|index| series.nth(index)));
            series.len += count;
        }
        true
    }
}
