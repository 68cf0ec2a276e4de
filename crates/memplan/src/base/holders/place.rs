//! A return address or a plain site, with the names that a capture gives it.

#![allow(missing_docs, reason = "`docs/capture-format.md` describes each field")]

use std::path::PathBuf;
use std::string::String;
use std::vec::Vec;

/// Which blocks get a backtrace.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Off = 1,
    Sampled,
    All,
}

#[derive(Default)]
pub struct Place {
    /// With the offset in it.
    pub module: Option<(Module, u64)>,
    pub frames: Vec<Frame>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Module {
    pub path: PathBuf,
    pub build_id: Vec<u8>,
    pub is_program: bool,
}

pub struct Frame {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub package: Option<String>,
    pub role: &'static str,
}

impl Frame {
    /// Whether it is memplan's own code, which a backtrace need not end in.
    pub(crate) fn is_ours(&self) -> bool {
        self.role == "system" && (self.package.as_ref()).is_some_and(|it| it.contains("memplan"))
    }
}
