//! Tags that are made while the program runs, and groups of them that share a budget.

mod counter;
mod names;

use core::fmt;
use std::string::String;
use std::vec::Vec;

pub(super) use self::counter::{Counter, counted, enrolled};
use super::budgets::Budgets;
use super::{TagGuard, context, entered};
use crate::base::region::{Kind, Region, Usage};
use crate::base::site::Site;
use crate::base::system::with_system_allocator;

/// Like a [`Tag`](crate::Tag), for a name that is known only at run time. It takes about 200 bytes
/// and its name from the system allocator, and lasts as long as the program.
///
/// ```standalone_crate
/// use std::alloc::System;
///
/// use memplan::{KIB, RuntimeTag, Tagged};
///
/// #[global_allocator]
/// static ALLOCATOR: Tagged<System> = Tagged::new(System);
///
/// let mods = RuntimeTag::builder("all mods").with_budget(64 * KIB).build_group();
/// let tags = ["fog", "maps"].map(|it| RuntimeTag::builder(&format!("mods::{it}")).within(mods).build());
/// let fog = tags[0].scope(|| vec![0u8; 60 * KIB]);
/// assert!(tags[1].scope(|| Vec::<u8>::new().try_reserve(8 * KIB)).is_err());
/// assert_eq!(mods.usage().used, fog.len() as u64);
/// ```
///
/// All threads share its counters. So its figures are exact on any number of threads, and it is
/// slower than a `Tag`, most of all when several threads allocate under it at once.
#[derive(Clone, Copy)]
pub struct RuntimeTag(pub(super) &'static Counter);

/// Counts all that its tags hold, and holds them to its budgets together. It is a row of the report,
/// of the kind `group`.
#[derive(Clone, Copy)]
pub struct TagGroup(&'static Counter);

/// Makes a [`RuntimeTag`] or a [`TagGroup`].
#[derive(Clone)]
#[must_use]
pub struct TagBuilder {
    name: String,
    budgets: Budgets,
    groups: Vec<&'static Counter>,
}

impl RuntimeTag {
    /// The tag called `name`. If there is none yet it is made, with no budget, and with ` #2` after
    /// the name if a group has that.
    pub fn named(name: &str) -> Self {
        Self(names::find_or_add(name, |name| {
            Counter::new(name, Kind::Tag, Budgets::NONE, &[])
        }))
    }

    /// Starts on a new tag or group. If the name is taken, it gets ` #2` after it, and so on.
    pub fn builder(name: &str) -> TagBuilder {
        TagBuilder {
            name: with_system_allocator(|| name.into()),
            budgets: Budgets::NONE,
            groups: Vec::new(),
        }
    }

    /// The innermost tag that this thread is under, unless that is a [`Tag`](crate::Tag).
    #[inline]
    pub fn current() -> Option<Self> {
        context::with(|context| context.runtime_tag()).map(Self)
    }

    /// The name that reports use.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// The figures as they are now.
    pub fn usage(self) -> Usage<'static> {
        self.0.usage()
    }

    /// Makes this the current tag until the guard is dropped.
    #[inline]
    #[track_caller]
    pub fn enter(self) -> TagGuard {
        self.0.enrol();
        TagGuard::enter(&entered::UNTAGGED, Some(self.0), Site::caller())
    }

    /// Runs `body` with this as the current tag.
    #[inline]
    #[track_caller]
    pub fn scope<R>(self, body: impl FnOnce() -> R) -> R {
        let _guard = self.enter();
        body()
    }
}

impl TagGroup {
    /// The figures as they are now.
    pub fn usage(self) -> Usage<'static> {
        self.0.usage()
    }
}

impl TagBuilder {
    /// Like [`Tag::with_budget`](crate::Tag::with_budget).
    pub fn with_budget(mut self, bytes: usize) -> Self {
        self.budgets.hard = bytes;
        self
    }

    /// Like [`Tag::with_soft_budget`](crate::Tag::with_soft_budget).
    pub fn with_soft_budget(mut self, bytes: usize) -> Self {
        self.budgets.soft = bytes;
        self
    }

    /// Counts its blocks for `group` too, and for any group that that is within. It can be within
    /// several.
    pub fn within(mut self, group: TagGroup) -> Self {
        for group in group.0.with_groups() {
            if !self.groups.iter().any(|&it| core::ptr::eq(it, group)) {
                with_system_allocator(|| self.groups.push(group));
            }
        }
        self
    }

    /// Makes a tag.
    pub fn build(self) -> RuntimeTag {
        RuntimeTag(self.build_counter(Kind::Tag))
    }

    /// Makes a group.
    pub fn build_group(self) -> TagGroup {
        TagGroup(self.build_counter(Kind::GROUP))
    }

    fn build_counter(self, kind: Kind) -> &'static Counter {
        let groups = self.groups.leak();
        names::add(&self.name, |name| {
            Counter::new(name, kind, self.budgets, groups)
        })
    }
}

impl PartialEq for RuntimeTag {
    fn eq(&self, other: &Self) -> bool {
        core::ptr::eq(self.0, other.0)
    }
}

impl Eq for RuntimeTag {}

impl Region for RuntimeTag {
    fn usage(&self) -> Usage<'static> {
        self.0.usage()
    }
}

impl fmt::Debug for RuntimeTag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.usage().fmt(f)
    }
}

impl fmt::Debug for TagGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.usage().fmt(f)
    }
}

impl fmt::Debug for TagBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TagBuilder").field(&self.name).finish()
    }
}
