//! The last failure, and the lines that have been named.
//!
//! Their RAM, and the words of the commonest failures, are linked only into a program that can read
//! them. The header's macros for such calls define two symbols, to which this refers weakly.

use core::cell::Cell;
use core::ffi::c_char;

use memplan::foreign::ForeignLine;
use memplan::{CHECKED, Site};
use memplan_engine::owners::Table;

use super::Shared;
use crate::cause::Cause;
use crate::origin::Origin;
use crate::status::Status;
use crate::text::Buffer;

pub(crate) const MESSAGE_BYTES: usize = 256;

/// A checked build names the line of every block.
const MOST_LINES: usize = if CHECKED { 256 } else { 32 };

/// All zeroes is a valid one.
struct Notes {
    message: Shared<Cell<Buffer<MESSAGE_BYTES>>>,
    lines: Table<ForeignLine, MOST_LINES>,
}

// What the header reserves.
const _: () = assert!(CHECKED || size_of::<Notes>() <= 256 + 192 * size_of::<usize>());

struct Scribe {
    record: fn(&Notes, Status, &Cause<'_>),
    site: fn(&'static Notes, Origin) -> Option<Site>,
}

#[unsafe(export_name = "memplan_code_notes")]
static SCRIBE: Scribe = Scribe {
    record: |notes, status, cause| {
        // Interrupts stay on while it is worded.
        let message = Buffer::of(cause);
        notes.message.with(|last| {
            last.set(message);
            STATUS.with(|last| last.set(status));
        });
    },
    site: |notes, origin| origin.site_among(&notes.lines),
};

static STATUS: Shared<Cell<Status>> = Shared::new(Cell::new(Status::Ok));

super::weak_addresses!("memplan_links_notes", "memplan_notes", "memplan_link_notes");

/// Nulls, or the zeroed bytes that the header reserves and a word that holds the address of `SCRIBE`.
#[repr(C)]
struct Links(Option<&'static Notes>, Option<&'static &'static Scribe>);

fn notes() -> Option<(&'static Notes, &'static Scribe)> {
    static ALWAYS: Notes = Notes {
        message: Shared::new(Cell::new(Buffer::new())),
        lines: Table::new(),
    };
    unsafe extern "Rust" {
        safe static memplan_links_notes: Links;
    }
    match CHECKED {
        true => Some((&ALWAYS, &SCRIBE)),
        false => Some((memplan_links_notes.0?, memplan_links_notes.1?)),
    }
}

pub(crate) fn site_of(origin: Origin) -> Option<Site> {
    notes().and_then(|(notes, scribe)| (scribe.site)(notes, origin))
}

pub(crate) fn record_failure(status: Status, cause: &Cause<'_>) {
    match notes() {
        Some((notes, scribe)) => (scribe.record)(notes, status, cause),
        None => STATUS.with(|last| last.set(status)),
    }
}

pub(crate) fn last_status() -> Status {
    STATUS.with(Cell::get)
}

pub(crate) fn last_message() -> *const c_char {
    match notes() {
        Some((notes, _)) => notes.message.with(|message| message.as_ptr().cast()),
        None => c"not recorded: no file calls `memplan_last_error` through its macro".as_ptr(),
    }
}
