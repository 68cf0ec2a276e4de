//! What the program has outside any map.

use core::{fmt, iter};

use super::{Row, Table, external};
use crate::base::region::Region;
use crate::base::{hooks, system};

/// The report of a program with no map: the rows that a [`Monitor`](crate::Monitor) shows after
/// its regions. It displays as the same table, without allocating.
///
/// ```standalone_crate
/// use std::alloc::System;
///
/// use memplan::{Tag, Tagged, Unmapped};
///
/// #[global_allocator]
/// static ALLOCATOR: Tagged<System> = Tagged::new(System);
/// static UI: Tag = Tag::new("ui");
///
/// let title = UI.scope(|| String::from("Paused"));
/// println!("{title}\n{Unmapped}");
/// let names: Vec<_> = Unmapped.rows().map(|row| row.usage.name).collect();
/// assert_eq!(names, ["system", "untagged", "ui"]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Unmapped;

impl Unmapped {
    /// The rows, none of which has a placement.
    pub fn rows(self) -> impl Iterator<Item = Row<'static>> + Clone {
        unmapped_rows()
    }
}

impl fmt::Display for Unmapped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Table::new("Unmapped memory", 0, 0, self.rows()).fmt(f)?;
        write_unenforced(f)
    }
}

/// What follows the table of a running program.
pub(super) fn write_unenforced(f: &mut fmt::Formatter<'_>) -> fmt::Result {
    hooks::WRITE_UNENFORCED
        .get()
        .map_or(Ok(()), |write| write(f))
}

pub(crate) fn unmapped_rows() -> impl Iterator<Item = Row<'static>> + Clone {
    fixed_rows().chain(runtime_rows())
}

/// The run-time tags and their groups, in the order of first entry.
pub(crate) fn runtime_rows() -> impl Iterator<Item = Row<'static>> + Clone {
    let first = hooks::FIRST_RUNTIME_TAG.get().and_then(|first| first());
    iter::successors(first, |tag| tag.next()).map(|tag| Row::new(tag.usage(), None))
}

/// The call stack, `system`, `untagged`, the static tags in the order of first entry, and the externals.
pub(crate) fn fixed_rows() -> impl Iterator<Item = Row<'static>> + Clone {
    let tags = iter::successors(hooks::FIRST_TAG.get().copied(), |tag| tag.next());
    let tags = tags.map(|tag| tag.usage());
    // With tags, `system` is listed even while it is empty, so that their rows never move.
    let has_tags = tags.clone().next().is_some();
    let system = system::usage().filter(|usage| has_tags || usage.peak > 0);
    let call_stack = hooks::CALL_STACK_ROW.get().map(|row| row());
    let usages = call_stack.into_iter().chain(system).chain(tags);
    let usages = usages.chain(external::listed().map(Region::usage));
    usages.map(|usage| Row::new(usage, None))
}
