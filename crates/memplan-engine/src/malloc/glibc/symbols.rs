//! Makes glibc's own symbol table lead to our functions.
//!
//! A library that is opened with `RTLD_DEEPBIND` looks in glibc before it looks in the program. It
//! would get glibc's `free`, and give it the blocks that glibc's `strdup` takes from our `malloc`.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::{iter, ptr, slice};

use super::{__libc_malloc, page_size};

/// A name, and the function that it should mean.
pub type Redirection = (&'static CStr, *const ());

const PT_LOAD: u32 = 1;
const PT_DYNAMIC: u32 = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_GNU_HASH: usize = 0x6FFF_FEF5;
const PROT_WRITE: c_int = 2;

/// The start of `struct dl_phdr_info`.
#[repr(C)]
struct Library {
    base: usize,
    name: *const c_char,
    segments: *const Segment,
    count: u16,
}

/// `Elf64_Phdr`.
#[repr(C)]
struct Segment {
    kind: u32,
    flags: u32,
    offset: u64,
    address: u64,
    physical_address: u64,
    file_size: u64,
    size: u64,
    align: u64,
}

/// `Elf64_Sym`.
#[repr(C)]
struct Symbol {
    name: u32,
    details: [u8; 4],
    value: u64,
    size: u64,
}

type Visit = unsafe extern "C" fn(&Library, usize, &&[Redirection]) -> c_int;

unsafe extern "C" {
    #[allow(improper_ctypes, reason = "glibc only passes the list on")]
    fn dl_iterate_phdr(visit: Visit, data: &&[Redirection]) -> c_int;
    fn mprotect(start: *mut c_void, len: usize, protection: c_int) -> c_int;
}

/// From now on, looking any of these names up in glibc gives the function beside it. It does nothing
/// in a 32-bit program, or where the system refuses to let the table be written.
///
/// # Safety
///
/// Each function must have the contract of its name, and last as long as the process.
pub unsafe fn redirect(names: &[Redirection]) {
    unsafe extern "C" fn visit(library: &Library, _: usize, names: &&[Redirection]) -> c_int {
        let is_glibc = library
            .segment_at(__libc_malloc as *const () as usize)
            .is_some();
        if is_glibc {
            for &name in *names {
                // SAFETY: the loader describes a library that is loaded, and `redirect` has its promise.
                unsafe { library.redirect(name) };
            }
        }
        is_glibc.into()
    }

    if usize::BITS == 64 {
        // SAFETY: `visit` takes the data that it is given here.
        crate::os::unnoticed(|| unsafe { dl_iterate_phdr(visit, &names) });
    }
}

impl Library {
    fn segments(&self) -> &[Segment] {
        // SAFETY: the loader gives this many program headers.
        unsafe { slice::from_raw_parts(self.segments, self.count.into()) }
    }

    fn segment_at(&self, address: usize) -> Option<&Segment> {
        let offset = address.wrapping_sub(self.base) as u64;
        let holds = |it: &&Segment| it.kind == PT_LOAD && offset.wrapping_sub(it.address) < it.size;
        self.segments().iter().find(holds)
    }

    /// The table that the dynamic section lists under `tag`.
    fn table<T>(&self, tag: usize) -> Option<*mut T> {
        let dynamic = self.segments().iter().find(|it| it.kind == PT_DYNAMIC)?;
        let first =
            ptr::with_exposed_provenance::<[usize; 2]>(self.base + dynamic.address as usize);
        // SAFETY: the section is mapped, and is pairs of a tag and a value.
        let entries = unsafe { slice::from_raw_parts(first, dynamic.size as usize / 16) };
        let [_, value] = *entries.iter().find(|entry| entry[0] == tag)?;
        // On most processors the loader has added the base already.
        let address = if value < self.base {
            self.base + value
        } else {
            value
        };
        Some(ptr::with_exposed_provenance_mut(address))
    }

    /// # Safety
    ///
    /// As for [`redirect`].
    unsafe fn redirect(&self, (name, function): Redirection) -> Option<()> {
        let (symbols, names) = (
            self.table::<Symbol>(DT_SYMTAB)?,
            self.table::<c_char>(DT_STRTAB)?,
        );
        let header = self.table::<u32>(DT_GNU_HASH)?;
        let bytes = name.to_bytes().iter();
        let hash = bytes.fold(5381u32, |hash, &byte| {
            hash.wrapping_mul(33).wrapping_add(byte.into())
        });
        // SAFETY: this is the layout of a GNU hash table: four words, a filter, the buckets, and a
        // word for each symbol from the first hashed one, which is odd at the end of a bucket.
        unsafe {
            let [buckets, first_hashed, filter_len, _] =
                header.cast::<[u32; 4]>().read().map(|it| it as usize);
            let heads = header.add(4 + 2 * filter_len);
            let is_last = |index: usize| heads.add(buckets + index - first_hashed).read() & 1 != 0;
            let head =
                Some(heads.add(hash as usize % buckets).read() as usize).filter(|&head| head != 0);
            for index in iter::successors(head, |&index| (!is_last(index)).then_some(index + 1)) {
                let symbol = symbols.add(index);
                if CStr::from_ptr(names.add((*symbol).name as usize)) == name {
                    let value = function.expose_provenance().wrapping_sub(self.base);
                    self.write(&raw mut (*symbol).value, value as u64)?;
                }
            }
        }
        Some(())
    }

    /// # Safety
    ///
    /// `word` must lie in this library, and `value` must be right for it.
    unsafe fn write(&self, word: *mut u64, value: u64) -> Option<()> {
        // A segment's flags are those of `mprotect` in reverse order.
        let protection = (self.segment_at(word.addr())?.flags.reverse_bits() >> 29) as c_int;
        let page = word.map_addr(|address| address & !(page_size() - 1)).cast();
        // SAFETY: the page loses no access meanwhile, and the word is aligned, so no reader sees half.
        unsafe {
            (mprotect(page, 1, protection | PROT_WRITE) == 0).then_some(())?;
            word.write_volatile(value);
            mprotect(page, 1, protection);
        }
        Some(())
    }
}
