//! The file that holds the library, the inbox, and a ledger and a store of owners for each measured
//! process. It has no name, and goes when the command does.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process;
use std::ptr::NonNull;

use memmap2::{MmapOptions, MmapRaw};
use memplan_engine::owners::Store;
use rustix::fs::{
    FallocateFlags, MemfdFlags, SealFlags, SeekFrom, fallocate, fcntl_add_seals, fcntl_get_seals,
    memfd_create, seek,
};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

use super::inbox::{INBOX_OFFSET, Inbox};
use super::ledger::{ALL, Ledger, OFF, SAMPLED, STORE_OFFSET};
use crate::commands::run::{Args, Backtraces};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"));
const _: () = assert!(LIBRARY.len() <= INBOX_OFFSET);

/// Every part of the file starts at a multiple of this.
const ALIGN: usize = 1 << 16;
const FIRST_PART: usize = (INBOX_OFFSET + size_of::<Inbox>()).next_multiple_of(ALIGN);

/// How the file appears among the command's descriptors.
pub const LINK: &str = "/memfd:memplan (deleted)";

pub struct Shared {
    pub inbox: &'static Inbox,
    store_len: usize,
    path: PathBuf,
    file: File,
}

/// The part of the file that one process counts in.
#[derive(Clone, Copy)]
pub struct Part {
    pub offset: u64,
    pub ledger: &'static Ledger,
    /// `None` if backtraces are off.
    pub store: Option<Store<'static>>,
}

impl Shared {
    pub fn new(args: &Args) -> io::Result<Self> {
        spare_address_space();
        let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
        let mut file = File::from(memfd_create("memplan", flags)?);
        file.write_all(LIBRARY)?;
        file.set_len(FIRST_PART as u64)?;
        fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::SEAL)?;
        // The program opens it through this process, and so inherits no descriptor.
        let path = fs::canonicalize("/proc/self")?.join(format!("fd/{}", file.as_raw_fd()));
        let inbox = inbox_in(&file)?;
        inbox.command.set(process::id().into());
        inbox.follows_children.set(args.children.into());
        inbox.signature.set(size_of::<Inbox>() as u64);
        Ok(Self {
            inbox,
            store_len: store_len(args),
            path,
            file,
        })
    }

    pub fn library_path(&self) -> &Path {
        &self.path
    }

    /// A part that has never been used. It takes memory only as it is written.
    #[allow(unsafe_code)]
    pub fn add_part(&self, args: &Args) -> io::Result<Part> {
        let offset = self.file.metadata()?.len().next_multiple_of(ALIGN as u64);
        let len = STORE_OFFSET + self.store_len;
        self.file.set_len(offset + len as u64)?;
        let start = map_for_good(&self.file, offset, len)?;
        // SAFETY: the mapping is aligned, large enough for both, sealed against shrinking and never
        // unmapped. Both are all atomics, so nothing that the program writes can make them invalid.
        let (ledger, store) = unsafe {
            let bytes = NonNull::slice_from_raw_parts(start.add(STORE_OFFSET), self.store_len);
            let store = (self.store_len > 0).then(|| Store::over(bytes, 0));
            (start.cast::<Ledger>().as_ref(), store)
        };
        let settings = &ledger.settings;
        settings.budget.set(args.budget.unwrap_or(u64::MAX));
        settings.checked.set(args.checked.into());
        settings.backtraces.set(match args.backtraces {
            Backtraces::All => ALL,
            Backtraces::Sampled => SAMPLED,
            Backtraces::Off => OFF,
        });
        settings.store_len.set(self.store_len as u64);
        Ok(Part {
            offset,
            ledger,
            store,
        })
    }

    /// Copies the pages that have been used.
    pub fn copy(&self, from: Part, to: Part) -> io::Result<()> {
        let end = from.offset + (STORE_OFFSET + self.store_len) as u64;
        let (mut at, mut buffer) = (from.offset, vec![0; ALIGN]);
        loop {
            at = match seek(&self.file, SeekFrom::Data(at)) {
                Ok(data) if data < end => data,
                Ok(_) | Err(Errno::NXIO) => return Ok(()),
                Err(error) => return Err(error.into()),
            };
            let hole = seek(&self.file, SeekFrom::Hole(at))?.min(end);
            for start in (at..hole).step_by(ALIGN) {
                let piece = &mut buffer[..ALIGN.min((hole - start) as usize)];
                self.file.read_exact_at(piece, start)?;
                (self.file).write_all_at(piece, to.offset + (start - from.offset))?;
            }
            at = hole.max(at + 1);
        }
    }

    /// Empties a store, for the next program.
    pub fn clear_store(&self, part: Part) -> io::Result<()> {
        let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        let start = part.offset + STORE_OFFSET as u64;
        Ok(fallocate(&self.file, flags, start, self.store_len as u64)?)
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

/// Under `ulimit -v`, the command keeps this much of its address space, or half, for naming sites and reporting.
const KEPT_FREE: u64 = 256 << 20;

/// Keeps the C library from reserving 64 MiB of a limited address space for each of the command's threads.
#[allow(unsafe_code)]
fn spare_address_space() {
    if getrlimit(Resource::As).current.is_some() {
        // SAFETY: the call only changes a setting, and no other thread exists yet.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}

/// Whether the command can map one more child's part, which it never unmaps.
pub fn has_room_for_child() -> bool {
    getrlimit(Resource::As).current.is_none_or(|limit| {
        let stat = procfs::process::Process::myself().and_then(|it| it.stat());
        stat.is_ok_and(|it| it.vsize + KEPT_FREE.min(limit / 2) < limit)
    })
}

/// The inbox in the file of this command or of another.
#[allow(unsafe_code)]
pub fn inbox_in(file: &File) -> io::Result<&'static Inbox> {
    let is_sealed = fcntl_get_seals(file)?.contains(SealFlags::SHRINK);
    if !is_sealed || file.metadata()?.len() < FIRST_PART as u64 {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let start = map_for_good(file, INBOX_OFFSET as u64, size_of::<Inbox>())?;
    // SAFETY: the mapping is aligned, of an inbox's size, sealed against shrinking and never unmapped.
    // An inbox is all atomics, so nothing that the program writes can make it invalid.
    Ok(unsafe { start.cast().as_ref() })
}

fn map_for_good(file: &File, offset: u64, len: usize) -> io::Result<NonNull<u8>> {
    let mapping = MmapOptions::new().offset(offset).len(len).map_raw(file)?;
    let mapping: &MmapRaw = Box::leak(mapping.into());
    NonNull::new(mapping.as_mut_ptr()).ok_or(io::ErrorKind::InvalidData.into())
}
