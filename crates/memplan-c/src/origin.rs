//! Turns `__FILE__` and `__LINE__` into a `Site`.

use core::ffi::c_int;

use memplan::foreign::ForeignLine;
use memplan::{CHECKED, Site};
use memplan_engine::owners::Table;

use crate::platform;
use crate::text::Text;

/// The line that made a call, as it was passed.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub(crate) file: Text,
    pub(crate) line: c_int,
}

impl Origin {
    #[cfg(binds_malloc)]
    pub(crate) const UNKNOWN: Self = Self {
        file: Text::NULL,
        line: 0,
    };

    /// The site for a block's record, which only a checked build keeps.
    #[inline(always)]
    pub(crate) fn for_record(self) -> Option<Site> {
        if CHECKED { self.site() } else { None }
    }

    pub(crate) fn site(self) -> Option<Site> {
        platform::site_of(self)
    }

    /// It takes a lock only the first time that it sees a line.
    pub(crate) fn site_among<const N: usize>(
        self,
        lines: &'static Table<ForeignLine, N>,
    ) -> Option<Site> {
        let line = u32::try_from(self.line).ok()?;
        // Where `__FILE__` is, is far quicker to compare than what it says.
        let (_, known) = lines.find([self.file.address(), line as usize], || {
            let bytes = self.file.bytes()?;
            let file = platform::keep_file(bytes)?;
            Some(ForeignLine { file, line })
        })?;
        Some(known.site())
    }
}
