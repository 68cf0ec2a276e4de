//! The file that holds the library, the ledger and the store of owners. It has no name, and goes when the command does.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process;
use std::ptr::NonNull;

use memmap2::{MmapOptions, MmapRaw};
use memplan_engine::owners::Store;
use rustix::fs::{
    FallocateFlags, MemfdFlags, SealFlags, fallocate, fcntl_add_seals, fcntl_get_seals,
    memfd_create,
};
use rustix::process::{Resource, getrlimit};

use super::ledger::{ALL, LEDGER_OFFSET, Ledger, OFF, SAMPLED, STORE_OFFSET};
use crate::commands::run::{Args, Backtraces};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"));
const _: () = assert!(LIBRARY.len() <= LEDGER_OFFSET);

/// How the file appears among the command's descriptors.
pub const LINK: &str = "/memfd:memplan (deleted)";

pub struct Shared {
    pub ledger: &'static Ledger,
    /// `None` if backtraces are off.
    pub store: Option<Store<'static>>,
    path: PathBuf,
    file: File,
}

impl Shared {
    #[allow(unsafe_code)]
    pub fn new(args: &Args) -> io::Result<Self> {
        let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
        let mut file = File::from(memfd_create("memplan", flags)?);
        let store_len = store_len(args);
        file.write_all(LIBRARY)?;
        file.set_len((STORE_OFFSET + store_len) as u64)?;
        fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::SEAL)?;
        // The program opens it through this process, and so inherits no descriptor.
        let path = fs::canonicalize("/proc/self")?.join(format!("fd/{}", file.as_raw_fd()));
        let bytes = (store_len > 0).then(|| map_for_good(&file, STORE_OFFSET, store_len));
        // SAFETY: the mapping is aligned, large enough, sealed against shrinking and never unmapped.
        let store = bytes
            .transpose()?
            .map(|bytes| unsafe { Store::over(bytes, 0) });

        let ledger = ledger_in(&file)?;
        let settings = &ledger.settings;
        settings.command.set(process::id().into());
        settings.budget.set(args.budget.unwrap_or(u64::MAX));
        settings.checked.set(args.checked.into());
        settings.traced.set(args.trace.is_some().into());
        settings.backtraces.set(match args.backtraces {
            Backtraces::All => ALL,
            Backtraces::Sampled => SAMPLED,
            Backtraces::Off => OFF,
        });
        settings.store_len.set(store_len as u64);
        ledger.moment.signature.set(size_of::<Ledger>() as u64);
        Ok(Self {
            ledger,
            store,
            path,
            file,
        })
    }

    pub fn library_path(&self) -> &Path {
        &self.path
    }

    /// Empties the store, for the next program.
    pub fn clear_store(&self) -> io::Result<()> {
        let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        Ok(fallocate(
            &self.file,
            flags,
            STORE_OFFSET as u64,
            Store::USUAL_BYTES as u64,
        )?)
    }
}

/// Under `ulimit -v` it leaves the program nearly all of its address space.
fn store_len(args: &Args) -> usize {
    let allowed = getrlimit(Resource::As)
        .current
        .map_or(u64::MAX, |limit| limit / 32);
    let len = args.backtraces_memory.unwrap_or(allowed) as usize;
    match args.backtraces {
        Backtraces::Off => 0,
        _ => len.clamp(Store::LEAST_BYTES, Store::USUAL_BYTES),
    }
}

/// The ledger in the file of this command or of another.
#[allow(unsafe_code)]
pub fn ledger_in(file: &File) -> io::Result<&'static Ledger> {
    let is_sealed = fcntl_get_seals(file)?.contains(SealFlags::SHRINK);
    if !is_sealed || file.metadata()?.len() < STORE_OFFSET as u64 {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let bytes = map_for_good(file, LEDGER_OFFSET, size_of::<Ledger>())?;
    // SAFETY: the mapping is aligned, of a ledger's size, sealed against shrinking and never unmapped.
    // A ledger is all atomics, so nothing that the program writes can make it invalid.
    Ok(unsafe { bytes.cast().as_ref() })
}

fn map_for_good(file: &File, offset: usize, len: usize) -> io::Result<NonNull<[u8]>> {
    let mapping: &MmapRaw = Box::leak(
        MmapOptions::new()
            .offset(offset as u64)
            .len(len)
            .map_raw(file)?
            .into(),
    );
    let start = NonNull::new(mapping.as_mut_ptr()).ok_or(io::ErrorKind::InvalidData)?;
    Ok(NonNull::slice_from_raw_parts(start, len))
}
