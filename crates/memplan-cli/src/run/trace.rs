//! Turns the library's events, which name blocks by address, into the benchmark's trace format.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result};

use super::ledger::Event;
use crate::files;

pub struct Trace {
    text: BufWriter<File>,
    /// The ID of each live block.
    live: HashMap<u64, usize>,
    free_ids: Vec<usize>,
    /// The first failure to write. The program runs on regardless.
    written: io::Result<()>,
}

impl Trace {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            text: BufWriter::new(tempfile::tempfile()?),
            live: HashMap::new(),
            free_ids: Vec::new(),
            written: Ok(()),
        })
    }

    /// Forgets everything so far.
    pub fn restart(&mut self) {
        self.live.clear();
        self.free_ids.clear();
        self.written = self
            .text
            .rewind()
            .and_then(|()| self.text.get_ref().set_len(0));
    }

    pub fn add(&mut self, event: &Event) {
        if self.written.is_ok() {
            self.written = self.write(event);
        }
    }

    pub fn save(mut self, path: &Path) -> Result<()> {
        let rewound = self.written.and_then(|()| self.text.rewind());
        rewound.context("cannot write the trace to a temporary file")?;
        files::copy(path, self.text.get_ref())
    }

    /// Leaves out an event that makes no sense, so that the trace can always be replayed.
    fn write(&mut self, event: &Event) -> io::Result<()> {
        let (new, size, align) = (event.new.get(), event.size.get().max(1), event.align.get());
        let old = self.live.remove(&event.old.get());
        let is_new = new != 0 && align.is_power_of_two() && !self.live.contains_key(&new);
        match (old, is_new) {
            (None, false) => Ok(()),
            (None, true) => {
                let id = self.free_ids.pop().unwrap_or(self.live.len());
                self.live.insert(new, id);
                writeln!(self.text, "a {id} {size} {align}")
            }
            (Some(id), true) => {
                self.live.insert(new, id);
                writeln!(self.text, "r {id} {size}")
            }
            (Some(id), false) => {
                self.free_ids.push(id);
                writeln!(self.text, "f {id}")
            }
        }
    }
}
