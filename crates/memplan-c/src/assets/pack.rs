//! Opening a pack, and reading its blobs.

use core::cell::{RefCell, RefMut};
use core::ffi::{c_int, c_void};
use core::mem::MaybeUninit;
use core::ptr;

use super::Home;
use super::store::{Medium, Store};
use crate::origin::Origin;
use crate::region::Region;
use crate::status::{Outcome, Status, exclusive, required, span_at, status_of, zeroed};
use crate::text::Text;

/// The fingerprint that opens any pack, for a program that finds all of its numbers by name.
pub const MEMPLAN_ANY_PACK: u32 = 0;

/// cbindgen:ignore
pub(super) type Reader = memplan_assets::pack::Pack<'static, Medium>;

/// An open pack. It lasts until its arena is reset, and needs no closing.
pub struct Pack(RefCell<Reader>);

pub(super) fn reader(pack: Option<&Pack>) -> Outcome<RefMut<'_, Reader>> {
    exclusive(&required(pack, "pack")?.0, "pack")
}

fn open(home: Home, medium: Medium, fingerprint: u32, blocks: usize) -> Outcome<&'static Pack> {
    let mut reader = home.lend(|arena| Reader::open(medium, arena, blocks))?;
    if fingerprint != MEMPLAN_ANY_PACK && fingerprint != reader.fingerprint()? {
        return Err(Status::Stale.because(
            "the pack has other names than the header that this program was compiled with: \
             write both with one run of `memplan pack --c-header`, and compile again",
        ));
    }
    home.keep(Pack(RefCell::new(reader)))
}

/// Opens the pack in the `size` bytes at `bytes`, or returns null. `fingerprint` is that of the header
/// which `memplan pack --c-header` wrote, and a pack with other names is `MEMPLAN_STALE`.
///
/// It takes a cache of `cache_blocks` blocks from the arena, at 528 B each. What a failed call took
/// stays taken until the arena is reset.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_pack_open_at(
    arena: Option<&'static Region>,
    bytes: *const c_void,
    size: usize,
    fingerprint: u32,
    cache_blocks: usize,
    file: Text,
    line: c_int,
) -> Option<&'static Pack> {
    let home = Home::new(arena, Origin { file, line }).ok()?;
    // By the crate's contract the bytes last as long as the pack, which never writes to them.
    let medium = Medium::Memory(span_at(bytes.cast_mut().cast(), size, "bytes").ok()?);
    open(home, medium, fingerprint, cache_blocks).ok()
}

/// Like `memplan_pack_open`, for a pack in a store, such as a file or external flash.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_pack_open_store_at(
    arena: Option<&'static Region>,
    store: Option<&Store>,
    fingerprint: u32,
    cache_blocks: usize,
    file: Text,
    line: c_int,
) -> Option<&'static Pack> {
    let home = Home::new(arena, Origin { file, line }).ok()?;
    // SAFETY: by the crate's contract the store is good for as long as the pack is used.
    let medium = unsafe { Medium::new(required(store, "store").ok()?, "store", false) }.ok()?;
    open(home, medium, fingerprint, cache_blocks).ok()
}

/// Checks every block against its checksum now, rather than when it is first needed.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_pack_verify(pack: Option<&Pack>) -> Status {
    status_of(|| Ok(reader(pack)?.verify()?))
}

/// Copies `size` bytes of a blob, from `offset` on, to `out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_pack_read_blob(
    pack: Option<&Pack>,
    blob: u32,
    offset: u32,
    out: *mut c_void,
    size: usize,
) -> Status {
    status_of(|| {
        let mut reader = reader(pack)?;
        let (_, blob) = reader.blob_at(blob)?;
        // SAFETY: by the crate's contract `out` has `size` bytes.
        Ok(reader.read_blob(&blob, offset, unsafe { zeroed(out, size, "out") }?)?)
    })
}

/// A blob where it lies in a pack that is in memory, checked and at its alignment, or null. Its size
/// goes to `size`, unless that is null.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_pack_blob_bytes(
    pack: Option<&Pack>,
    blob: u32,
    size: Option<&mut MaybeUninit<usize>>,
) -> *const c_void {
    let find = || {
        let mut reader = reader(pack)?;
        let (name, blob) = reader.blob_at(blob)?;
        let Some(first) = reader.storage().in_memory().map(<[u8]>::as_ptr) else {
            return Err(Status::Unsupported.because(format_args!(
                "the pack is not in memory: copy `{name}` with `memplan_pack_read_blob`"
            )));
        };
        reader.verify_span(blob.offset, blob.len)?;
        let start = first.wrapping_add(blob.offset as usize);
        if !start.addr().is_multiple_of(blob.align as usize) {
            return Err(Status::BadArgument.because(format_args!(
                "blob `{name}` needs the pack's bytes at a multiple of {}",
                blob.align
            )));
        }
        Ok((start, blob.len as usize))
    };
    let (start, len) = find().unwrap_or((ptr::null(), 0));
    size.map(|size| size.write(len));
    start.cast()
}
