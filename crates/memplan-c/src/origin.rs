//! Turns `__FILE__` and `__LINE__` into a `Site`.

use core::ffi::c_int;

use memplan::foreign::ForeignLine;
use memplan::{CHECKED, Site};
use memplan_engine::owners::Table;

use crate::keep;
use crate::text::Text;

/// A release build keeps only the lines that have failed. Lines past these go unnamed.
const MOST_LINES: usize = if CHECKED { 1 << 14 } else { 1 << 9 };

/// By line and by where the caller's `__FILE__` is, which is far quicker to compare than what it says.
static LINES: Table<ForeignLine, MOST_LINES> = Table::new();

/// The line that made a call, as it was passed.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub(crate) file: Text,
    pub(crate) line: c_int,
}

impl Origin {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    pub(crate) const UNKNOWN: Self = Self {
        file: Text::NULL,
        line: 0,
    };

    /// The site for a block's record, which only a checked build keeps.
    #[inline(always)]
    pub(crate) fn for_record(self) -> Option<Site> {
        if CHECKED { self.site() } else { None }
    }

    /// It takes a lock only the first time that it sees a line.
    pub(crate) fn site(self) -> Option<Site> {
        let line = u32::try_from(self.line).ok()?;
        let (_, known) = LINES.find([self.file.address(), line as usize], || {
            let bytes = self.file.bytes()?;
            let file = keep::store().text(bytes)?;
            Some(ForeignLine { file, line })
        })?;
        Some(known.site())
    }
}
