//! Asks Linux's loader what it has loaded.

use std::ffi::{CStr, c_int, c_void};
use std::fs::File;
use std::os::fd::FromRawFd;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::{ptr, slice};

use libc::dl_phdr_info;
use object::NativeEndian;
use object::read::elf::NoteIterator;

use crate::UnwindTables;

#[cfg(target_pointer_width = "32")]
use {libc::Elf32_Phdr as Segment, object::elf::FileHeader32 as FileHeader};
#[cfg(target_pointer_width = "64")]
use {libc::Elf64_Phdr as Segment, object::elf::FileHeader64 as FileHeader};

/// How many threads may be holding the loader's lock on our behalf.
static ASKING: AtomicUsize = AtomicUsize::new(0);
/// Set in a child that was forked meanwhile, where that lock may never be released.
static IS_STUCK: AtomicBool = AtomicBool::new(false);

/// A module, while the loader keeps it loaded.
pub(super) struct Loaded<'a> {
    pub(super) path: &'a CStr,
    /// What has been added to the addresses in its file.
    pub(super) bias: usize,
    pub(super) is_program: bool,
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
        IS_STUCK.fetch_or(ASKING.swap(0, SeqCst) > 0, Relaxed);
    }

    static WATCHES_FORKS: AtomicBool = AtomicBool::new(false);
    if !WATCHES_FORKS.load(Relaxed) && !WATCHES_FORKS.swap(true, Relaxed) {
        // SAFETY: the handler only changes two atomics.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
    if !IS_STUCK.load(Relaxed) {
        ASKING.fetch_add(1, SeqCst);
        // SAFETY: `forward` gets the argument that it expects, and does not keep it.
        unsafe { libc::dl_iterate_phdr(Some(forward), (&raw mut visit).cast()) };
        ASKING.fetch_sub(1, SeqCst);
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
    // SAFETY: the call only reads what the kernel gave the process.
    let loader = unsafe { libc::getauxval(libc::AT_BASE) } as usize;
    let (mut body, mut result) = (Some(body), None);
    let (mut is_program, mut is_unloadable) = (true, false);
    each_module(&mut |info| {
        // SAFETY: the loader gives a name and this many segments, which last through this call.
        let module = unsafe {
            Loaded {
                path: if info.dlpi_name.is_null() {
                    c""
                } else {
                    CStr::from_ptr(info.dlpi_name)
                },
                bias: info.dlpi_addr as usize,
                is_program,
                is_unloadable,
                unloads: info.dlpi_subs as u32,
                segments: slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
            }
        };
        if module.segment_with(address.wrapping_sub(1)).is_some() {
            result = body.take().map(|body| body(&module));
        }
        // The loader lists itself among the libraries that the program started with, and so before
        // any that was opened later.
        is_unloadable |= module.bias == loader && (loader == 0 || !is_program);
        is_program = false;
        result.is_some()
    });
    result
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

/// std's way would allocate for a long path.
pub(super) fn open(path: &CStr) -> Option<File> {
    // SAFETY: the path is a C string, and a new descriptor has no other owner.
    unsafe {
        let descriptor = libc::open(
            path.as_ptr(),
            libc::O_RDONLY | libc::O_CLOEXEC | libc::O_NONBLOCK,
        );
        (descriptor >= 0).then(|| File::from_raw_fd(descriptor))
    }
}
