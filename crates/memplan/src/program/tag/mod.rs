//! Names for stretches of code, to which their allocations are attributed.

mod context;
mod counts;
mod entered;
mod forbid;
mod payer;
mod tagged;

use core::fmt;
use core::marker::PhantomData;

use self::context::Position;
use self::counts::Counts;
pub use self::forbid::assert_no_allocation;
pub(crate) use self::forbid::{is_forbidden, notice};
pub use self::tagged::Tagged;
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
/// whole program.
///
/// # With several threads
///
/// `used` is exact whenever no thread is in the middle of a call. Each running thread keeps a small
/// part of it to itself: at most 32 KiB, or 1/256 of the budget if that is less. So `peak` can be too
/// low by that much for each thread. Near its budget a tag counts every request at once, so that one
/// is refused exactly when it does not fit.
pub struct Tag {
    name: &'static str,
    counts: Counts,
    is_enrolled: AtomicBool,
    /// The tag that was first entered after this one.
    next: Link<Tag>,
    /// Its number in the store of owners, or 0 before it has one.
    #[cfg(feature = "backtraces")]
    row: crate::base::sync::AtomicUsize,
}

impl Tag {
    /// A tag that is only measured. Keep it in a `static`.
    pub const fn new(name: &'static str) -> Self {
        Self {
            name,
            counts: Counts::new(usize::MAX),
            is_enrolled: AtomicBool::new(false),
            next: Link::empty(),
            #[cfg(feature = "backtraces")]
            row: crate::base::sync::AtomicUsize::new(0),
        }
    }

    /// Makes [`Tagged`] refuse a request that would take the tag over `bytes`.
    #[must_use]
    pub const fn with_budget(self, bytes: usize) -> Self {
        Self {
            counts: Counts::new(bytes),
            ..Self::new(self.name)
        }
    }

    /// The name that reports use.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The figures as they are now. They count the bytes asked for, without any overhead.
    pub fn usage(&self) -> Usage<'static> {
        self.counts.usage(self.name)
    }

    /// Makes this the current tag until the guard is dropped.
    #[inline]
    #[track_caller]
    pub fn enter(&'static self) -> TagGuard {
        entered::enrol(self);
        let site = Site::caller();
        context::with(|context| {
            let outer = context.position();
            context.move_to(Position {
                entry: Some((self, site)),
                depth: outer.depth.saturating_add(1),
            });
            TagGuard {
                outer,
                on_this_thread: PhantomData,
            }
        })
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

impl Drop for TagGuard {
    #[inline]
    fn drop(&mut self) {
        context::with(|context| {
            // Otherwise an outer guard went first, and its tag must not come back.
            if context.position().depth > self.outer.depth {
                context.move_to(self.outer);
            }
        });
    }
}

/// The innermost tag that this thread is under, and the line that entered it.
#[inline]
pub(crate) fn current() -> Option<(&'static Tag, Site)> {
    context::with(|context| context.position().entry)
}

/// Closes every tag's count of this frame's allocations.
pub(crate) fn end_frame() {
    entered::counted().for_each(|tag| tag.counts.end_frame());
}

#[cfg(all(test, feature = "std"))]
mod tests {
    use super::*;

    #[test]
    fn the_current_tag_comes_with_the_line_that_entered_it() {
        static OUTER: Tag = Tag::new("outer");
        static INNER: Tag = Tag::new("inner");
        let now = || current().map(|(tag, site)| (tag.name(), site.line()));
        let (guard, line) = (OUTER.enter(), line!());
        assert_eq!(INNER.scope(now), Some(("inner", line + 1)));
        assert_eq!(now(), Some(("outer", line)));
        drop(guard);
        assert_eq!(now(), None);
    }
}
