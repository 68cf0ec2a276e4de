//! Asks Linux's loader what it has loaded.

use std::ffi::{CStr, c_int, c_void};
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{ptr, slice};

use libc::dl_phdr_info;
use memplan_engine::owners::Table;
use object::NativeEndian;
use object::read::elf::NoteIterator;

use crate::UnwindTables;

#[cfg(target_pointer_width = "32")]
use {libc::Elf32_Phdr as Segment, object::elf::FileHeader32 as FileHeader};
#[cfg(target_pointer_width = "64")]
use {libc::Elf64_Phdr as Segment, object::elf::FileHeader64 as FileHeader};

/// Set in a forked child. A thread that it lacks may hold the loader's lock for good.
static IS_FORKED: AtomicBool = AtomicBool::new(false);

/// The modules that the program started with, by their places in the loader's list. They are never
/// unloaded, so once all are here, finding one takes no lock.
static PERMANENT: Table<Loaded<'static>, 2048> = Table::new();
static ARE_ALL_KNOWN: AtomicBool = AtomicBool::new(false);

/// A module, while the loader keeps it loaded.
pub(super) struct Loaded<'a> {
    pub(super) path: &'a CStr,
    /// What has been added to the addresses in its file.
    pub(super) bias: usize,
    pub(super) is_program: bool,
    pub(super) is_loader: bool,
    pub(super) is_unloadable: bool,
    pub(super) unloads: u32,
    segments: &'a [Segment],
}

/// Calls `visit` with each module in turn, until that returns `true`.
fn each_module(mut visit: &mut dyn FnMut(&dl_phdr_info) -> bool) {
    unsafe extern "C" fn forward(info: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a module, and the argument that it was given.
        unsafe { (*visit.cast::<&mut dyn FnMut(&dl_phdr_info) -> bool>())(&*info).into() }
    }

    extern "C" fn in_child() {
        IS_FORKED.store(true, Relaxed);
    }

    static WATCHES_FORKS: AtomicBool = AtomicBool::new(false);
    if !WATCHES_FORKS.load(Relaxed) && !WATCHES_FORKS.swap(true, Relaxed) {
        // SAFETY: the handler only sets a flag.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
    if !IS_FORKED.load(Relaxed) {
        // SAFETY: `forward` gets the argument that it expects, and does not keep it.
        unsafe { libc::dl_iterate_phdr(Some(forward), (&raw mut visit).cast()) };
    }
}

/// A number that changes whenever a library is unloaded.
pub fn unloads() -> u32 {
    // Once nothing can be asked, nothing that can be unloaded is believed again.
    let mut unloads = u32::MAX / 2;
    each_module(&mut |info| {
        unloads = info.dlpi_subs as u32;
        true
    });
    unloads
}

pub(super) fn with_module_at<R>(address: usize, body: impl FnOnce(&Loaded<'_>) -> R) -> Option<R> {
    let has_it = |module: &Loaded<'_>| module.segment_with(address.wrapping_sub(1)).is_some();
    if !ARE_ALL_KNOWN.load(Acquire) {
        let mut index = 0;
        each_loaded(&mut |module| {
            index += 1;
            module.is_unloadable || PERMANENT.find([index, 0], || Some(module)).is_none()
        });
        ARE_ALL_KNOWN.store(true, Release);
    }
    if let Some((_, module)) = PERMANENT.iter().find(|(_, it)| has_it(it)) {
        return Some(body(module));
    }
    let (mut body, mut result) = (Some(body), None);
    each_loaded(&mut |module| {
        result = body.take_if(|_| has_it(&module)).map(|body| body(&module));
        result.is_some()
    });
    result
}

/// Like `each_module`. A module that can be unloaded lasts only through `visit`, whatever its type says.
fn each_loaded(visit: &mut dyn FnMut(Loaded<'static>) -> bool) {
    // SAFETY: the call only reads what the kernel gave the process.
    let loader = unsafe { libc::getauxval(libc::AT_BASE) } as usize;
    let (mut is_program, mut is_unloadable) = (true, false);
    each_module(&mut |info| {
        let is_loader = !is_program && info.dlpi_addr as usize == loader;
        // SAFETY: the loader gives a name and this many segments, which last while the module does.
        let module = unsafe {
            Loaded {
                path: if info.dlpi_name.is_null() {
                    c""
                } else {
                    CStr::from_ptr(info.dlpi_name)
                },
                bias: info.dlpi_addr as usize,
                is_program,
                is_loader,
                is_unloadable,
                unloads: info.dlpi_subs as u32,
                segments: slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
            }
        };
        // The loader lists itself among the libraries that the program started with, and so before
        // any that was opened later. If it was itself run as the program, its address is not known.
        is_unloadable |= is_loader || loader == 0;
        is_program = false;
        visit(module)
    });
}

impl Loaded<'_> {
    fn segment_with(&self, address: usize) -> Option<&Segment> {
        let offset =
            |it: &Segment| address.wrapping_sub(self.bias.wrapping_add(it.p_vaddr as usize));
        (self.segments.iter())
            .find(|it| it.p_type == libc::PT_LOAD && offset(it) < it.p_memsz as usize)
    }

    /// From `address` to the end of its segment, if that can be read and never changes.
    fn bytes_from(&self, address: usize) -> Option<&[u8]> {
        let is_constant = |it: &&Segment| it.p_flags & (libc::PF_R | libc::PF_W) == libc::PF_R;
        let segment = self.segment_with(address).filter(is_constant)?;
        let end = self
            .bias
            .wrapping_add((segment.p_vaddr + segment.p_memsz) as usize);
        // SAFETY: the loader has mapped the whole segment, and keeps it while it lends the module.
        Some(unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(address), end - address) })
    }

    fn parts(&self, kind: u32) -> impl Iterator<Item = (&Segment, usize, &[u8])> {
        self.segments
            .iter()
            .filter(move |it| it.p_type == kind)
            .filter_map(|it| {
                let address = self.bias.wrapping_add(it.p_vaddr as usize);
                Some((
                    it,
                    address,
                    self.bytes_from(address)?.get(..it.p_memsz as usize)?,
                ))
            })
    }

    /// Empty if it has none.
    pub(super) fn build_id(&self) -> &[u8] {
        let found = self.parts(libc::PT_NOTE).find_map(|(segment, _, bytes)| {
            let notes =
                NoteIterator::<FileHeader<NativeEndian>>::new(NativeEndian, segment.p_align, bytes)
                    .ok()?;
            let mut notes = notes.map_while(Result::ok);
            let id = notes.find(|it| {
                it.name() == object::elf::ELF_NOTE_GNU
                    && it.n_type(NativeEndian) == object::elf::NT_GNU_BUILD_ID
            });
            Some(id?.desc())
        });
        found.unwrap_or_default()
    }

    pub(super) fn unwind_tables(&self) -> Option<UnwindTables<'_>> {
        let (_, address, bytes) = self.parts(libc::PT_GNU_EH_FRAME).next()?;
        let index = (address as u64, bytes);
        let entries = UnwindTables::entries_address(index)?;
        Some(UnwindTables {
            index,
            entries: (entries, self.bytes_from(entries as usize)?),
        })
    }
}

/// std's way would allocate for a long path. The descriptor is a high one, since a program may count
/// on getting the lowest.
pub(super) fn open(path: &CStr) -> Option<File> {
    const LOWEST: c_int = 512;
    // SAFETY: the path is a C string, and a new descriptor has no other owner.
    unsafe {
        let own = |descriptor| (descriptor >= 0).then(|| File::from_raw_fd(descriptor));
        let file = own(libc::open(
            path.as_ptr(),
            libc::O_RDONLY | libc::O_CLOEXEC | libc::O_NONBLOCK,
        ))?;
        own(libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, LOWEST))
    }
}
