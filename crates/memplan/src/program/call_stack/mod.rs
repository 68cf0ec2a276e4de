//! The call stack's budget.
//!
//! Depth is measured only where the [`Declaration`] can be seen, which under std is the thread that
//! made it. Everyone else reads the published [`FIGURES`].

mod declaration;
mod figures;
pub mod foreign;
mod paint;
mod pointer;

use core::fmt;
use core::marker::PhantomData;
use core::ops::Range;

use self::declaration::Declaration;
use self::figures::FIGURES;
use self::paint::Paint;
use self::pointer::stack_pointer;
use crate::base::fault::postponed;
use crate::base::region::{Region, Usage};
use crate::base::report::Monitor;
use crate::base::site::Call;
use crate::base::system;
use crate::base::{CHECKED, hooks};

/// A budget for the call stack, which holds until this value is dropped. A program has one at a
/// time.
///
/// Every [`Monitor`] shows its high-water mark, as `call stack`. Once that is past the budget, the
/// next [`check`](Self::check) or [`end_frame`](crate::end_frame) raises a
/// [`TooDeep`](crate::TooDeep) fault and panics, in release builds too.
///
/// ```
/// use memplan::{Arena, CallStack, KIB, memory_map};
///
/// memory_map! {
///     struct Memory: 4 * KIB {
///         frame: Arena = KIB,
///     }
/// }
///
/// let monitor = Memory::take()?.monitor();
/// let _stack = CallStack::sampled(64 * KIB, monitor);
/// memplan::end_frame();
/// assert!(monitor.usage("call stack").is_some_and(|stack| stack.peak_is_lower_bound));
/// # Ok::<(), memplan::MapError>(())
/// ```
#[must_use = "the budget ends when this is dropped"]
pub struct CallStack(PhantomData<*const ()>);

impl CallStack {
    /// Gives this thread `budget` bytes below the caller's frame. A fault will show `map`.
    ///
    /// The depth is sampled at each check, and in checked builds at each allocation. What happens
    /// between samples is missed, so the peak is a lower bound.
    ///
    /// # Panics
    ///
    /// If another `CallStack` exists.
    ///
    /// ```
    /// let stack = memplan::CallStack::sampled(64 * memplan::KIB, None);
    /// assert_eq!(stack.peak(), 0);
    /// ```
    #[cfg(feature = "std")]
    #[inline(always)]
    #[track_caller]
    pub fn sampled(budget: usize, map: impl Into<Option<Monitor<'static>>>) -> Self {
        let (top, map) = (stack_pointer(), map.into());
        FIGURES.claim();
        Self::open_sampled(top, budget, map, false)
    }

    /// The figures must have been claimed.
    #[cfg(feature = "std")]
    fn open_sampled(
        top: usize,
        budget: usize,
        map: Option<Monitor<'static>>,
        is_foreign: bool,
    ) -> Self {
        /// A pointer this far past the budget is on another stack: a fiber's, or a signal's.
        const ELSEWHERE: usize = 64 * crate::base::MIB;

        Declaration::set_current(Some(Declaration {
            top,
            reach: budget.saturating_add(ELSEWHERE),
            paint: None,
            map,
            is_foreign,
        }));
        FIGURES.open(budget, None);
        set_hooks(true);
        Self(PhantomData)
    }

    /// Fills the unused part of `stack` with a pattern, and allows `budget` bytes down from its
    /// end. A fault will show `map`.
    ///
    /// Each check looks for the lowest word that has lost the pattern, so it also finds calls that
    /// have returned. If the caller is running on `stack`, its frames and the 512 bytes below them
    /// are left alone, and count as used. A budget that the range could not exceed is lowered to
    /// one word less than the range, so that running off the end is a fault.
    ///
    /// # Safety
    ///
    /// - `stack` must be valid for reads and writes until the `CallStack` is dropped. Apart from
    ///   the caller's own frames, it must hold nothing that is in use now.
    /// - Until then it may be used only as a stack that grows down, or through raw pointers, and
    ///   not by another thread or core while a check runs.
    /// - Without std, checks run on whichever thread calls them, and in a checked build every
    ///   allocation is one. None may be part way through when the `CallStack` is dropped.
    ///
    /// # Panics
    ///
    /// If another `CallStack` exists.
    ///
    /// ```
    /// use memplan::CallStack;
    ///
    /// let mut words = [0usize; 1024]; // on a chip, the range comes from the linker script
    /// let words = words.as_mut_ptr_range();
    /// // SAFETY: the array outlives `stack`, and is used only through these pointers.
    /// let stack = unsafe { CallStack::painted(words.start.cast()..words.end.cast(), 2048, None) };
    /// // SAFETY: it is inside the array.
    /// unsafe { words.end.byte_sub(800).write(1) };
    /// CallStack::check();
    /// assert_eq!(stack.peak(), 800);
    /// ```
    #[track_caller]
    pub unsafe fn painted(
        stack: Range<*mut u8>,
        budget: usize,
        map: impl Into<Option<Monitor<'static>>>,
    ) -> Self {
        let map = map.into();
        FIGURES.claim();
        // SAFETY: the caller's promise.
        unsafe { Self::open_painted(stack, budget, map, false) }
    }

    /// # Safety
    ///
    /// As for [`painted`](Self::painted). The figures must have been claimed.
    #[inline(always)]
    unsafe fn open_painted(
        stack: Range<*mut u8>,
        budget: usize,
        map: Option<Monitor<'static>>,
        is_foreign: bool,
    ) -> Self {
        // SAFETY: the caller's promise, and the paint is read only until `self` is dropped.
        let paint = unsafe { Paint::apply(stack.clone()) };
        Declaration::set_current(Some(Declaration {
            top: stack.end.addr(),
            reach: paint.deepest(),
            paint: Some(paint),
            map,
            is_foreign,
        }));
        let budget = budget.min(paint.deepest().saturating_sub(size_of::<usize>()));
        FIGURES.open(budget, Some(paint.read_all(0)));
        set_hooks(true);
        Self(PhantomData)
    }

    /// Measures the stack, and raises a fault if it has gone past its budget. Call it where the
    /// program is deepest.
    ///
    /// It does nothing if no budget is declared, or under std on any thread but the declaring one.
    ///
    /// ```
    /// use memplan::{CallStack, KIB};
    ///
    /// fn search(plies: u32) -> u32 {
    ///     CallStack::check();
    ///     if plies == 0 { 1 } else { search(plies - 1) + search(plies - 1) }
    /// }
    ///
    /// let _stack = CallStack::sampled(64 * KIB, None);
    /// assert_eq!(search(8), 256);
    /// ```
    #[inline]
    #[track_caller]
    pub fn check() {
        measure(Call::direct(), Paint::read_all);
    }

    /// The most bytes that any check has found in use. [`Region::usage`] has the other figures.
    ///
    /// ```
    /// let stack = memplan::CallStack::sampled(64 * memplan::KIB, None);
    /// memplan::end_frame();
    /// println!("at least {} B deep", stack.peak());
    /// ```
    pub fn peak(&self) -> usize {
        FIGURES.peak()
    }
}

impl Drop for CallStack {
    fn drop(&mut self) {
        set_hooks(false);
        FIGURES.close();
        Declaration::set_current(None);
        FIGURES.release();
    }
}

impl Region for CallStack {
    fn usage(&self) -> Usage<'static> {
        FIGURES.usage()
    }
}

impl fmt::Debug for CallStack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.usage().fmt(f)
    }
}

/// Lets reports and the checks see the budget, or stops them.
fn set_hooks(is_declared: bool) {
    hooks::CALL_STACK_ROW.set(is_declared.then_some(&((|| FIGURES.usage()) as fn() -> _)));
    if CHECKED {
        hooks::SAMPLE_CALL_STACK.set(is_declared.then_some(&(sample as fn(Call))));
    }
}

/// The check at the end of a frame, which reads a bounded part of the paint.
#[inline]
#[track_caller]
pub(crate) fn check_frame() {
    measure(Call::direct(), Paint::read_some);
}

/// The check at an allocation, which reads no paint. It unwinds only under [`Call::Direct`].
fn sample(call: Call) {
    measure(call, |_, known| known);
}

/// `read` is given the paint, if there is any, and the peak so far. It returns the new peak.
#[inline(always)]
fn measure(call: Call, read: fn(Paint, usize) -> usize) {
    if FIGURES.is_open() {
        measure_declared(call, read);
    }
}

#[inline(never)]
fn measure_declared(call: Call, read: fn(Paint, usize) -> usize) {
    let Some(declaration) = Declaration::current() else {
        return;
    };
    // The depth of a fault handler or a panic is not the program's, and must not raise another.
    if FIGURES.is_reporting() || postponed::is_being_told() || system::is_panicking() {
        return;
    }
    let depth = declaration.depth_of(stack_pointer());
    let known = FIGURES.peak();
    let peak = declaration.paint.map_or(known, |paint| read(paint, known));
    FIGURES.record(depth, peak);
    // The direct calls under C are the library's own, and must not panic.
    let call = match call {
        Call::Direct(_) if declaration.is_foreign => Call::Foreign(None),
        _ => call,
    };
    FIGURES.enforce(depth, call, declaration.map);
}

#[cfg(all(test, feature = "std"))]
mod tests;
