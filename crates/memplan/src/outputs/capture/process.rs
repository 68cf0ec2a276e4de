//! The part of a capture that only `memplan run` knows.

#![allow(missing_docs, reason = "`docs/capture-format.md` describes each field")]

use core::fmt;

use crate::base::report::json::{Members, OrNull};

pub struct Process {
    pub status: Option<i32>,
    pub signal: Option<i32>,
    pub has_canaries: bool,
    pub needs: Option<u64>,
}

impl Process {
    pub(super) fn write(&self, fields: &mut Members<'_>) -> fmt::Result {
        fields.field("status", OrNull(self.status))?;
        fields.field("signal", OrNull(self.signal))?;
        fields.field("canaries", self.has_canaries)?;
        fields.field("needs", OrNull(self.needs))
    }
}
