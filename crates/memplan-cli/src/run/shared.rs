//! The file that holds the library and the ledger. It has no name, and goes when the command does.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process;

use memmap2::{MmapOptions, MmapRaw};
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};

use super::ledger::{LEDGER_OFFSET, Ledger};
use crate::commands::run::Args;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"));
const _: () = assert!(LIBRARY.len() <= LEDGER_OFFSET);

pub struct Shared {
    mapping: MmapRaw,
    path: PathBuf,
    _file: File,
}

impl Shared {
    pub fn new(args: &Args) -> io::Result<Self> {
        let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
        let mut file = File::from(memfd_create("memplan", flags)?);
        file.write_all(LIBRARY)?;
        file.set_len((LEDGER_OFFSET + size_of::<Ledger>()) as u64)?;
        fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::SEAL)?;
        // The program opens it through this process, and so inherits no descriptor.
        let path = fs::canonicalize("/proc/self")?.join(format!("fd/{}", file.as_raw_fd()));
        let shared = Self {
            mapping: MmapOptions::new()
                .offset(LEDGER_OFFSET as u64)
                .map_raw(&file)?,
            path,
            _file: file,
        };
        let settings = &shared.ledger().settings;
        settings.command.set(process::id().into());
        settings.budget.set(args.budget.unwrap_or(u64::MAX));
        settings.checked.set(args.checked.into());
        settings.traced.set(args.trace.is_some().into());
        settings.finds_sites.set(args.finds_sites().into());
        Ok(shared)
    }

    pub fn library_path(&self) -> &Path {
        &self.path
    }

    #[allow(unsafe_code)]
    pub fn ledger(&self) -> &Ledger {
        // SAFETY: the mapping is aligned, of a ledger's size and sealed against shrinking. A
        // ledger is all atomics, so nothing that the program writes can make it invalid.
        unsafe { &*self.mapping.as_ptr().cast() }
    }
}
