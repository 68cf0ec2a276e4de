//! A heap's `journal` in a capture, as `docs/fit.md` defines it.

use core::fmt;

use crate::base::region::{Kind, Usage};
use crate::base::report::Entry;
use crate::base::report::json::Members;
use crate::regions::heap::journal::Journal;

pub(super) struct JournalEntry {
    journal: &'static Journal,
    has_calls: bool,
}

/// A routine capture is written again and again, so it is spared the calls.
pub(super) fn entry(
    usage: &Usage<'static>,
    mapped: Option<&Entry>,
    is_routine: bool,
) -> Option<JournalEntry> {
    (usage.kind == Kind::Heap).then_some(())?;
    Some(JournalEntry {
        journal: Journal::find(usage.name, mapped.map(|it| &it.gauge))?,
        has_calls: !is_routine,
    })
}

pub(super) fn write(fields: &mut Members<'_>, entry: JournalEntry) -> fmt::Result {
    let JournalEntry { journal, has_calls } = entry;
    fields.field("complete", has_calls && !journal.is_cut())?;
    fields.field("skewed", journal.is_skewed())?;
    fields.field("on_page", journal.is_on_page())?;
    fields.field("threads", journal.callers.threads())?;
    fields.field("swings", journal.callers.swings())?;
    fields.field("reach", journal.reach())?;
    let out = fields.key("calls")?;
    out.write_char('"')?;
    if has_calls {
        journal.write_text(out)?;
    }
    out.write_char('"')
}
