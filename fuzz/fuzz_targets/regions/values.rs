//! Values of many sizes and alignments, which can tell whether they are whole.

use std::cell::Cell;
use std::ops::Range;

pub trait Value: 'static {
    fn new(seed: u8) -> Self;
    /// Zero for a value of no size.
    fn seed(&self) -> u8;
    fn is(&self, seed: u8) -> bool;
}

/// `N` bytes, aligned as `A` is.
#[derive(Clone, Copy)]
pub struct Plain<A, const N: usize>([A; 0], [u8; N]);

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct CacheLine;

impl<A: 'static, const N: usize> Value for Plain<A, N> {
    fn new(seed: u8) -> Self {
        Self([], [seed; N])
    }

    fn seed(&self) -> u8 {
        self.1.first().copied().unwrap_or(0)
    }

    fn is(&self, seed: u8) -> bool {
        self.1 == [seed; N]
    }
}

/// Evaluates `$body` with `$shape` as the type that the script chooses.
macro_rules! with_shape {
    ($script:expr, $shape:ident => $body:expr) => {
        with_shape!($script, $shape => $body; 0: u8, 1; 1: u16, 6; 2: u64, 24; 3: u64, 0;
            _: $crate::regions::values::CacheLine, 64)
    };
    ($script:expr, $shape:ident => $body:expr; $($choice:tt: $align:ty, $size:literal);*) => {
        match $script.below(5) {$(
            $choice => {
                type $shape = $crate::regions::values::Plain<$align, $size>;
                $body
            }
        )*}
    };
}

pub(crate) use with_shape;

thread_local! {
    /// How many [`Counted`] values of each seed have not been dropped.
    static ALIVE: [Cell<usize>; 256] = const { [const { Cell::new(0) }; 256] };
}

/// A value with a destructor.
pub struct Counted<V: Value>(V);

impl<V: Value> Value for Counted<V> {
    fn new(seed: u8) -> Self {
        let value = V::new(seed);
        ALIVE.with(|alive| alive[usize::from(value.seed())].update(|count| count + 1));
        Self(value)
    }

    fn seed(&self) -> u8 {
        self.0.seed()
    }

    fn is(&self, seed: u8) -> bool {
        self.0.is(seed) && ALIVE.with(|alive| alive[usize::from(self.seed())].get() > 0)
    }
}

impl<V: Value> Drop for Counted<V> {
    fn drop(&mut self) {
        assert!(self.is(self.seed()), "damaged, or dropped twice");
        ALIVE.with(|alive| alive[usize::from(self.seed())].update(|count| count - 1));
    }
}

pub fn assert_all_dropped() {
    ALIVE.with(|alive| assert!(alive.iter().all(|count| count.get() == 0), "never dropped"));
}

/// What a slice should hold: `len` values whose seeds count up from `seed`.
#[derive(Clone, Copy)]
pub struct Series {
    pub seed: u8,
    pub len: usize,
}

impl Series {
    pub fn nth<V: Value>(self, index: usize) -> V {
        V::new(self.seed.wrapping_add(index as u8))
    }

    pub fn values<V: Value>(self) -> impl Iterator<Item = V> {
        (0..self.len).map(move |index| self.nth(index))
    }

    /// Asserts that `values` are these, and gives their addresses.
    pub fn check<V: Value>(self, values: &[V]) -> Range<usize> {
        assert!(values.len() == self.len && std::hint::black_box(values.as_ptr()).is_aligned());
        for (index, value) in values.iter().enumerate() {
            assert!(value.is(self.seed.wrapping_add(index as u8)), "damaged");
        }
        addresses(values)
    }
}

pub fn addresses<T>(items: &[T]) -> Range<usize> {
    let Range { start, end } = items.as_ptr_range();
    start.addr()..end.addr()
}
