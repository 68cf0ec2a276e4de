//! Names for stretches of code, to which their allocations are attributed.

mod budgets;
mod context;
mod counts;
mod entered;
mod forbid;
pub mod foreign;
mod frames;
#[cfg_attr(feature = "std", path = "measure/mod.rs")]
#[cfg_attr(not(feature = "std"), path = "measure/absent.rs")]
pub(crate) mod measure;
mod payer;
#[cfg(feature = "std")]
pub(crate) mod runtime;
mod tagged;
mod unenforced;

use core::fmt;
use core::marker::PhantomData;

use self::budgets::Budgets;
use self::context::{Position, Runtime};
use self::counts::Counts;
pub use self::forbid::assert_no_allocation;
pub(crate) use self::forbid::{Global, notice};
pub use self::tagged::Tagged;
pub(crate) use self::unenforced::unenforced_budgets;
use crate::base::fault::postponed;
use crate::base::hooks;
use crate::base::region::{Region, Usage};
use crate::base::site::Site;
use crate::base::sync::{AtomicBool, Link};

/// A name, such as "physics", for what is allocated under it.
///
/// With [`Tagged`] as the global allocator, each tag that has been entered is a row of the report.
///
/// ```standalone_crate
/// use memplan::{MIB, Tag, Tagged};
///
/// #[global_allocator]
/// static ALLOCATOR: Tagged<std::alloc::System> = Tagged::new(std::alloc::System);
/// static PHYSICS: Tag = Tag::new("physics").with_budget(4 * MIB);
///
/// let contacts = PHYSICS.scope(|| vec![0u32; 100]);
/// assert_eq!(PHYSICS.usage().used, size_of_val(&*contacts) as u64);
/// ```
///
/// Each thread has its own current tag, and starts with none. Without std there is one for the
/// whole program. For a name that is known only at run time, there is `RuntimeTag`.
///
/// # With several threads
///
/// `used` is exact whenever no thread is in the middle of a call. Each running thread keeps a small
/// part of it to itself: at most 32 KiB, or 1/256 of the budget if that is less. So `peak` can be too
/// low by that much for each thread. Near its budget a tag counts every request at once, so that one
/// is refused exactly when it does not fit.
pub struct Tag {
    /// A `Payer` has uses for two bits of its address.
    _aligned: Aligned,
    name: &'static str,
    counts: Counts,
    budgets: Budgets,
    /// Its number in the header of a block from C's `malloc`, which counts it. 0 for a tag of Rust's.
    foreign_number: u8,
    is_enrolled: AtomicBool,
    /// Whether it is due a warning, unless a `Tagged` counts it first.
    is_unchecked: AtomicBool,
    /// The tag that was first entered after this one.
    next: Link<Tag>,
    /// Its number in the store of owners, or 0 before it has one.
    #[cfg(feature = "backtraces")]
    row: crate::base::sync::AtomicUsize,
}

#[repr(align(4))]
struct Aligned;

impl Tag {
    /// A tag that is only measured. Keep it in a `static`.
    pub const fn new(name: &'static str) -> Self {
        Self::with_budgets(name, Budgets::NONE)
    }

    const fn with_budgets(name: &'static str, budgets: Budgets) -> Self {
        Self {
            _aligned: Aligned,
            name,
            counts: Counts::new(budgets.lowest()),
            budgets,
            foreign_number: 0,
            is_enrolled: AtomicBool::new(false),
            is_unchecked: AtomicBool::new(false),
            next: Link::empty(),
            #[cfg(feature = "backtraces")]
            row: crate::base::sync::AtomicUsize::new(0),
        }
    }

    /// Makes [`Tagged`] refuse a request that would take the tag over `bytes`.
    ///
    /// Under any other global allocator nothing enforces a budget. Standard error and the table
    /// then say so, once the tag has been entered.
    #[must_use]
    pub const fn with_budget(mut self, bytes: usize) -> Self {
        self.budgets.hard = bytes;
        Self::with_budgets(self.name, self.budgets)
    }

    /// Makes [`Tagged`] tell the [fault handler](crate::set_fault_handler) of the first request that
    /// takes the tag over `bytes`. That request is met, and so are later ones, up to any hard budget.
    ///
    /// The handler gets a [`Problem::Overflow`](crate::Problem::Overflow) with
    /// [`Shortage::SoftBudget`](crate::Shortage::SoftBudget). A handler of your own hears of it
    /// [once the thread leaves a tag, or a frame ends](crate::set_fault_handler).
    ///
    /// ```standalone_crate
    /// use std::alloc::System;
    ///
    /// use memplan::{KIB, MIB, Tag, Tagged};
    ///
    /// #[global_allocator]
    /// static ALLOCATOR: Tagged<System> = Tagged::new(System);
    /// static AUDIO: Tag = Tag::new("audio").with_soft_budget(64 * KIB).with_budget(MIB);
    ///
    /// let samples = AUDIO.scope(|| vec![0u8; 100 * KIB]); // prints a warning
    /// assert_eq!(AUDIO.usage().used, samples.len() as u64);
    /// ```
    #[must_use]
    pub const fn with_soft_budget(mut self, bytes: usize) -> Self {
        self.budgets.soft = bytes;
        Self::with_budgets(self.name, self.budgets)
    }

    /// The name that reports use.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The figures as they are now. They count the bytes asked for, without any overhead.
    pub fn usage(&self) -> Usage<'static> {
        Usage {
            budget: self.budgets.hard().unwrap_or(Usage::NO_BUDGET),
            soft_budget: self.budgets.soft(),
            ..self.counts.usage(self.name)
        }
    }

    /// Makes this the current tag until the guard is dropped.
    #[inline]
    #[track_caller]
    pub fn enter(&'static self) -> TagGuard {
        entered::enrol(self);
        TagGuard::enter(self, None, Site::caller())
    }

    /// Runs `body` with this as the current tag.
    #[inline]
    #[track_caller]
    pub fn scope<R>(&'static self, body: impl FnOnce() -> R) -> R {
        let _guard = self.enter();
        body()
    }
}

impl Region for Tag {
    fn usage(&self) -> Usage<'static> {
        Self::usage(self)
    }
}

impl fmt::Debug for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.usage().fmt(f)
    }
}

/// Keeps a [`Tag`] current. Dropping it leaves that tag and any that were entered since, so a
/// forgotten guard lasts until the one around it ends.
///
/// ```
/// static AUDIO: memplan::Tag = memplan::Tag::new("audio");
///
/// fn load_music() -> Vec<i16> {
///     let _tag = AUDIO.enter();
///     vec![0; 44_100]
/// }
/// assert_eq!(load_music().len(), 44_100);
/// ```
///
/// It stays on its thread:
///
/// ```compile_fail,E0277
/// static AUDIO: memplan::Tag = memplan::Tag::new("audio");
///
/// let guard = AUDIO.enter();
/// std::thread::spawn(move || drop(guard));
/// ```
#[derive(Debug)]
#[must_use = "the tag is left as soon as its guard is dropped"]
pub struct TagGuard {
    outer: Position,
    on_this_thread: PhantomData<*const ()>,
}

impl TagGuard {
    #[inline]
    fn enter(tag: &'static Tag, runtime: Option<&'static Runtime>, site: Site) -> Self {
        context::with(|context| {
            let outer = context.position();
            context.move_to(Position {
                entry: Some((tag, site)),
                runtime,
                depth: outer.depth.saturating_add(1),
            });
            Self {
                outer,
                on_this_thread: PhantomData,
            }
        })
    }
}

impl Drop for TagGuard {
    #[inline]
    fn drop(&mut self) {
        context::with(|context| {
            // Otherwise an outer guard went first, and its tag must not come back.
            if context.position().depth > self.outer.depth {
                let left = context.payer();
                context.move_to(self.outer);
                unenforced::check(left);
            }
        });
        postponed::tell_own();
    }
}

/// The innermost tag that this thread is under, and the line that entered it.
#[inline]
pub(crate) fn current() -> hooks::CurrentTag {
    let position = context::with(|context| context.position());
    let (tag, site) = position.entry?;
    #[cfg(feature = "std")]
    if let Some(tag) = position.runtime {
        return Some((&tag.name, site));
    }
    Some((&tag.name, site))
}

/// Whether each of this thread's requests must go to [`notice`] and [`measure::allocate`].
#[inline(always)]
pub(crate) fn is_watched() -> bool {
    context::with(|context| context.is_watched())
}

/// Closes every tag's count of this frame's allocations.
pub(crate) fn end_frame() {
    entered::counted().for_each(|tag| tag.counts.end_frame());
    #[cfg(feature = "std")]
    runtime::counted().for_each(runtime::Counter::end_frame);
    unenforced::check_all();
}

#[cfg(all(test, feature = "std"))]
mod tests {
    use super::*;

    #[test]
    fn a_tag_is_its_threads_cache_lines_and_three_more() {
        assert_eq!(size_of::<Tag>(), (64 + 3) * 64);
    }

    #[test]
    fn the_current_tag_comes_with_the_line_that_entered_it() {
        static OUTER: Tag = Tag::new("outer");
        static INNER: Tag = Tag::new("inner");
        let now = || current().map(|(name, site)| (*name, site.line()));
        let (guard, line) = (OUTER.enter(), line!());
        assert_eq!(INNER.scope(now), Some(("inner", line + 1)));
        assert_eq!(now(), Some(("outer", line)));
        drop(guard);
        assert_eq!(now(), None);
    }
}
