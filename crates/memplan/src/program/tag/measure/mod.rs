//! What a closure allocates, for a test.

mod open;
mod requests;

use core::hint::black_box;
use core::time::Duration;
use std::sync::OnceLock;
use std::thread;

use self::open::NONE;
pub(crate) use self::open::is_under_way;
pub(crate) use self::requests::{allocate, free, note_slow_free, resize};
use super::{Global, context};
use crate::base::system;

/// How long a measurement waits for the threads that it started to end.
const MOST_MILLISECONDS_OF_WAITING: usize = 500;

/// What [`measure`] found. The bytes are those asked for, without any overhead.
///
/// ```standalone_crate
/// # #[global_allocator]
/// # static ALLOCATOR: memplan::Tagged<std::alloc::System> = memplan::Tagged::new(std::alloc::System);
/// let memplan::Measured { value: tiles, held, .. } = memplan::measure(|| vec![0u16; 500]);
/// assert_eq!((tiles.len(), held), (500, 1000));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Measured<R> {
    /// The most bytes that the closure's blocks held at once.
    pub peak: usize,
    /// The bytes of its blocks that were not freed, those of `value` included.
    pub held: usize,
    /// How many blocks it made or resized.
    pub allocations: usize,
    /// What it returned.
    pub value: R,
}

impl Measured<()> {
    const NOTHING: Self = Self {
        peak: 0,
        held: 0,
        allocations: 0,
        value: (),
    };
}

/// Runs `body`, and tells what it allocated from the global allocator on this thread.
///
/// Other threads, such as other tests, do not change the figures. [`measure_with_threads`] takes in
/// those that `body` starts, and a [`Measurement`] any other.
///
/// ```standalone_crate
/// use std::alloc::System;
///
/// #[global_allocator]
/// static ALLOCATOR: memplan::Tagged<System> = memplan::Tagged::new(System);
///
/// let loaded = memplan::measure(|| {
///     let file = std::hint::black_box(vec![7u8; 4000]);
///     file[..1000].to_vec()
/// });
/// assert_eq!((loaded.peak, loaded.held, loaded.allocations), (5000, 1000, 2));
/// assert_eq!(loaded.value.len(), 1000);
/// ```
///
/// A block from before the call does not count, and nor does freeing it. If `body` resizes it, all of
/// it counts from then on. Measurements nest, and tags work inside one as they do outside. Code under
/// [`with_system_allocator`](crate::with_system_allocator) is not counted.
///
/// # Panics
///
/// At once, if nothing would be seen: if the global allocator is neither a [`Tagged`](crate::Tagged)
/// nor a [`GlobalHeap`](crate::GlobalHeap), or the system is serving this thread.
#[track_caller]
pub fn measure<R>(body: impl FnOnce() -> R) -> Measured<R> {
    expect_to_see();
    run(false, body)
}

/// Like [`measure`], and also counts the threads that `body` starts through `std::thread`, and those
/// that they start. What std allocates for each thread counts too.
///
/// ```standalone_crate
/// # #[global_allocator]
/// # static ALLOCATOR: memplan::Tagged<std::alloc::System> = memplan::Tagged::new(std::alloc::System);
/// let load = || std::thread::spawn(|| vec![0u8; 100_000]).join().unwrap();
/// assert!(memplan::measure_with_threads(load).held >= 100_000);
/// assert!(memplan::measure(load).peak < 100_000);
/// ```
///
/// A thread frees some blocks as it ends, which may be after `thread::scope` has returned. So either
/// call waits up to half a second for threads that `body` started, and only frees count meanwhile.
///
/// # Panics
///
/// As [`measure`] does, and if this version of std starts threads in a way that cannot be seen.
#[track_caller]
pub fn measure_with_threads<R>(body: impl FnOnce() -> R) -> Measured<R> {
    static SEES_THREADS: OnceLock<bool> = OnceLock::new();
    expect_to_see();
    let try_a_thread = || {
        let _outside = Membership::of(NONE);
        let is_counted = || thread::spawn(|| own_number() != NONE).join();
        matches!(run(true, is_counted).value, Ok(true))
    };
    assert!(
        SEES_THREADS.get_or_init(try_a_thread),
        "`measure_with_threads` cannot see threads start with this version of Rust: use a newer one, \
         or `measure` and `Measurement::scope`"
    );
    run(true, body)
}

/// Lets a thread that was already running, such as a pool's, count for a call of [`measure`].
///
/// ```standalone_crate
/// # #[global_allocator]
/// # static ALLOCATOR: memplan::Tagged<std::alloc::System> = memplan::Tagged::new(std::alloc::System);
/// use memplan::{Measurement, measure};
/// use rayon::prelude::*;
///
/// let mut meshes = vec![Vec::new(); 8];
/// # meshes.par_iter().for_each(|_| ());
/// let built = measure(|| {
///     let measurement = Measurement::current().expect("this is inside `measure`");
///     meshes.par_iter_mut().for_each(|mesh| measurement.scope(|| mesh.resize(10_000, 0u8)));
/// });
/// assert!(built.held >= 80_000);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Measurement(usize);

impl Measurement {
    /// The innermost one that counts this thread's allocations, if any does.
    pub fn current() -> Option<Self> {
        let number = own_number();
        (number != NONE && open::with(|open| open.share(number))).then_some(Self(number))
    }

    /// Runs `body` with this thread counting for this measurement and those around it, in place of
    /// any other. One that has ended counts nothing more.
    pub fn scope<R>(self, body: impl FnOnce() -> R) -> R {
        let _inside = Membership::of(self.0);
        body()
    }
}

#[track_caller]
fn expect_to_see() {
    assert!(
        Global::find().is_some(),
        "`measure` would see nothing, as the global allocator is no `Tagged` or `GlobalHeap`. Add:\n\
         #[global_allocator]\n\
         static ALLOCATOR: memplan::Tagged<std::alloc::System> = memplan::Tagged::new(std::alloc::System);"
    );
    assert!(
        !system::is_in_charge(),
        "`measure` would see nothing, as the system serves this thread: call it under \
         `without_system_allocator`, and not during a panic"
    );
}

fn run<R>(takes_threads: bool, body: impl FnOnce() -> R) -> Measured<R> {
    struct EndOnUnwind(usize);

    impl Drop for EndOnUnwind {
        fn drop(&mut self) {
            open::with(|open| open.end(self.0));
        }
    }

    let number = open::with(|open| open.begin(own_number(), takes_threads));
    let on_unwind = EndOnUnwind(number);
    // Otherwise the optimiser may remove the blocks of a value that the caller does not look at.
    let value = Measurement(number).scope(|| black_box(body()));
    for _ in 0..MOST_MILLISECONDS_OF_WAITING {
        if !open::with(|open| open.stop(number)) {
            break;
        }
        thread::sleep(Duration::from_millis(1));
    }
    core::mem::forget(on_unwind);
    let figures = open::with(|open| open.end(number)).expect("only this call ends it");
    Measured {
        peak: figures.peak,
        held: figures.held,
        allocations: figures.allocations,
        value,
    }
}

/// Gives this thread a measurement's number, until it is dropped.
struct Membership {
    outer: usize,
}

impl Membership {
    fn of(number: usize) -> Self {
        Self {
            outer: replace_own_number(number),
        }
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        replace_own_number(self.outer);
    }
}

#[inline(always)]
fn own_number() -> usize {
    context::with(|context| context.measurement())
}

fn replace_own_number(number: usize) -> usize {
    context::with(|context| context.replace_measurement(number))
}
