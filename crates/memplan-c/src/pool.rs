//! A fixed pool's handles.

use core::ffi::{c_int, c_void};
use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};

use memplan::foreign::UntypedPool;

use crate::cause::Wanted;
use crate::origin::Origin;
use crate::plan::Kind;
use crate::region::{Form, Region};
use crate::status::{self, Outcome, Status, or_null, required, status_of};
use crate::text::Text;

/// Names one object of a pool, and goes stale for good when that is removed. 0 names none.
pub type Handle = u64;

#[inline(always)]
fn pool_of(region: Option<&Region>) -> Outcome<&UntypedPool<'static>> {
    let region = required(region, "pool")?;
    match region.form {
        Form::Pool((pool, _)) => Ok(pool),
        _ => Err(region.is_not(Wanted::Only(Kind::Pool))),
    }
}

#[inline(always)]
pub(crate) fn insert(pool: &UntypedPool<'_>, origin: Origin) -> Outcome<(Handle, NonNull<u8>)> {
    match pool.insert(origin.for_record()) {
        Ok((handle, object)) => Ok((handle.to_bits(), object)),
        Err(unmet) => Err(status::full(origin, |site| pool.refuse(unmet, site))),
    }
}

#[cold]
fn stale(pool: &UntypedPool<'_>) -> Status {
    let name = memplan::Region::usage(pool).name;
    Status::Stale.because(format_args!(
        "the handle is stale, or is not of region `{name}`"
    ))
}

/// An uninitialised object, which never moves, or null. Its handle goes to `handle`, unless that is
/// null; on failure the handle is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_insert_at(
    pool: Option<&Region>,
    handle: Option<&mut MaybeUninit<Handle>>,
    file: Text,
    line: c_int,
) -> *mut c_void {
    let inserted = pool_of(pool).and_then(|pool| insert(pool, Origin { file, line }));
    if let (Some(region), Ok((_, object))) = (pool, inserted)
        && let Form::Pool((_, layout)) = region.form
    {
        region.count_object(object, layout.get().size());
    }
    if let Some(handle) = handle {
        handle.write(inserted.map_or(0, |(handle, _)| handle));
    }
    or_null(|| Ok(inserted?.1))
}

/// The handle's object, or null if it has been removed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_get(pool: Option<&Region>, handle: Handle) -> *mut c_void {
    or_null(|| {
        let pool = pool_of(pool)?;
        let object = memplan::Handle::from_bits(handle).and_then(|handle| pool.get(handle));
        object.ok_or_else(|| stale(pool))
    })
}

/// Frees the handle's object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_remove_at(
    pool: Option<&Region>,
    handle: Handle,
    file: Text,
    line: c_int,
) -> Status {
    status_of(|| {
        let region = required(pool, "pool")?;
        let (pool, site) = (pool_of(pool)?, Origin { file, line }.for_record());
        let removed = memplan::Handle::from_bits(handle).and_then(|handle| {
            let object = pool.get(handle)?;
            pool.remove(handle, site).map(|()| object)
        });
        region.count_freed(removed.ok_or_else(|| stale(pool))?);
        Ok(())
    })
}

/// Steps through a pool in slot order. Start with a handle of 0: each call replaces it with that of
/// the object that it returns. After the last it returns null, and sets the handle to 0. Objects may
/// be inserted and removed between steps, the current one too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_next(
    pool: Option<&Region>,
    handle: Option<&mut Handle>,
) -> *mut c_void {
    let next = || -> Option<NonNull<u8>> {
        let (pool, cursor) = (pool_of(pool).ok()?, required(handle, "handle").ok()?);
        let last = memplan::Handle::<u8>::from_bits(*cursor);
        let found = pool.first_from(last.map_or(0, |last| last.index().saturating_add(1)));
        *cursor = found.map_or(0, |(handle, _)| handle.to_bits());
        found.map(|(_, object)| object)
    };
    next().map_or(ptr::null_mut(), |object| object.as_ptr().cast())
}
