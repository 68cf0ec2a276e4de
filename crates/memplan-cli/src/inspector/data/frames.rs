//! The texts that owners refer to by number.

use foldhash::HashMap;
use serde::Serialize;

use super::findings::key;
use crate::capture::holders::Role;
use crate::holders::Frame;
use crate::text::plain;

#[derive(Serialize)]
pub struct FrameText {
    /// Tells it from other frames, in this capture and in the next of the same program.
    full: String,
    location: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    function: Option<String>,
    /// As the capture's call sites and blocks have it, if that is not its `location`.
    #[serde(skip_serializing_if = "Option::is_none")]
    site: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    package: Option<String>,
    /// `None` if it stands for no code.
    role: Option<Role>,
}

/// Numbers each distinct name. No name at all is 0.
#[derive(Default)]
pub struct Names<'a>(HashMap<&'a str, u32>);

impl FrameText {
    pub fn of(frame: &Frame<'_>) -> Self {
        let location = frame.location();
        Self {
            full: key(frame),
            function: frame.function_at_location(),
            site: frame.file_and_line().filter(|it| *it != location),
            package: frame.package.map(plain),
            role: frame.mark.is_none().then_some(frame.role),
            location,
        }
    }
}

impl<'a> Names<'a> {
    pub fn number(&mut self, name: Option<&'a str>) -> u32 {
        let next = self.0.len() as u32 + 1;
        name.map_or(0, |name| *self.0.entry(name).or_insert(next))
    }

    pub fn into_list(self) -> Vec<Option<&'a str>> {
        let mut list = vec![None; self.0.len() + 1];
        for (name, number) in self.0 {
            list[number as usize] = Some(name);
        }
        list
    }
}
