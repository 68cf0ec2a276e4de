//! The part of a capture that only `memplan run` knows.

#![allow(missing_docs, reason = "`docs/capture-format.md` describes each field")]

use core::fmt;

use crate::base::report::json::{Members, OrNull, Text, array, object};
#[cfg(feature = "std")]
use crate::outputs::resident::Resident;

pub struct Process<'a> {
    pub status: Option<i32>,
    pub signal: Option<i32>,
    pub has_canaries: bool,
    pub needs: Option<u64>,
    pub follows_children: bool,
    pub unmeasured_children: u64,
    pub children: &'a [Child<'a>],
    pub children_omitted: u64,
    pub resident_of: Option<&'a str>,
}

pub struct Child<'a> {
    pub program: Option<&'a str>,
    pub region: Option<&'a str>,
    pub is_measured: bool,
    pub obstacle: Option<&'a str>,
    pub status: Option<i32>,
    pub signal: Option<i32>,
    pub is_running: bool,
    pub needs: Option<u64>,
    #[cfg(feature = "std")]
    pub resident: Option<Resident>,
}

impl Process<'_> {
    pub(super) fn write(&self, fields: &mut Members<'_>) -> fmt::Result {
        fields.field("status", OrNull(self.status))?;
        fields.field("signal", OrNull(self.signal))?;
        fields.field("canaries", self.has_canaries)?;
        fields.field("needs", OrNull(self.needs))?;
        fields.field("follows_children", self.follows_children)?;
        fields.field("unmeasured_children", self.unmeasured_children)?;
        array(fields.key("children")?, |items| {
            (self.children.iter())
                .try_for_each(|child| object(items.line()?, |fields| child.write(fields)))
        })?;
        fields.field("children_omitted", self.children_omitted)?;
        fields.field("resident_of", OrNull(self.resident_of.map(Text)))
    }
}

impl Child<'_> {
    fn write(&self, fields: &mut Members<'_>) -> fmt::Result {
        fields.field("program", OrNull(self.program.map(Text)))?;
        fields.field("region", OrNull(self.region.map(Text)))?;
        fields.field("measured", self.is_measured)?;
        fields.field("obstacle", OrNull(self.obstacle.map(Text)))?;
        fields.field("status", OrNull(self.status))?;
        fields.field("signal", OrNull(self.signal))?;
        fields.field("running", self.is_running)?;
        #[cfg(feature = "std")]
        (fields.with_nulls(true)).optional_object("resident", self.resident, Resident::write)?;
        fields.field("needs", OrNull(self.needs))
    }
}
