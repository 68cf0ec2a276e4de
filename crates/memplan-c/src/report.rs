//! The text report, and the list of leaks.

use core::ffi::{c_char, c_void};
use core::{fmt, iter, slice};

use memplan::report::{Row, Sites, Table};

use crate::map::Map;
use crate::plan::Kind;
use crate::region::Region;
use crate::status::{Outcome, Status, required, status_of};
use crate::text::{self, WriteFn, write_with};

/// The map as it is now, and then its growing pools, which have no place of their own in it.
fn report(map: &Map) -> impl fmt::Display {
    map.publish();
    let is_listed = |region: &&Region| region.kind() == Kind::GrowingPool && !region.has_own_thread;
    let growing = map.regions().iter().filter(is_listed);
    let growing = growing.map(|pool| Row::new(pool.described().usage(), None));
    let monitor = map.monitor;
    let mut rows = monitor.rows().chain(growing);
    let rows = iter::from_fn(move || next_row(&mut rows));
    Table::new(monitor.name(), monitor.origin(), monitor.total(), rows)
}

/// Inlined, the chain tests a field of an absent row before it sees that there is none. That is
/// harmless, but valgrind reports it to the user.
#[inline(never)]
fn next_row<'a>(rows: &mut impl Iterator<Item = Row<'a>>) -> Option<Row<'a>> {
    rows.next()
}

/// Writes a table of the map's regions, in pieces, with a newline at its end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_report(
    map: Option<&Map>,
    write: WriteFn,
    user: *mut c_void,
) -> Status {
    status_of(|| {
        let report = report(required(map, "map")?);
        // SAFETY: the crate's contract.
        unsafe { write_with(write, user, |out| writeln!(out, "{report}")) }
    })
}

/// Writes the same as `snprintf` would: at most `size` bytes, the terminator included. Returns the
/// length of the whole report, or 0 on failure. A null buffer has no room.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_report_to_buffer(
    map: Option<&Map>,
    buffer: *mut c_char,
    size: usize,
) -> usize {
    let buffer = match buffer.is_null() {
        true => &mut [],
        // SAFETY: by the crate's contract the buffer has `size` bytes.
        false => unsafe { slice::from_raw_parts_mut(buffer.cast(), size.min(isize::MAX as usize)) },
    };
    match required(map, "map") {
        Ok(map) => text::fill(buffer, format_args!("{}\n", report(map))),
        Err(_) => text::fill(buffer, ""),
    }
}

/// Writes a line for each call site that still holds blocks of the region, largest first. It needs
/// a checked build.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_leaks(
    region: Option<&Region>,
    write: WriteFn,
    user: *mut c_void,
) -> Status {
    // SAFETY: the crate's contract.
    status_of(|| unsafe { write_leaks(required(region, "region")?.described(), write, user) })
}

/// # Safety
///
/// `write` must accept `user`.
pub(crate) unsafe fn write_leaks(
    region: &dyn memplan::Region,
    write: WriteFn,
    user: *mut c_void,
) -> Outcome {
    if !memplan::CHECKED {
        return Err(Status::Unsupported.because(
            "only a checked build knows who owns a block: use a library from `install --checked`",
        ));
    }
    let sites = Sites::of(region);
    let end = if sites.clone().next().is_some() {
        "\n"
    } else {
        ""
    };
    // SAFETY: the caller's promise.
    unsafe { write_with(write, user, |out| write!(out, "{sites}{end}")) }
}
