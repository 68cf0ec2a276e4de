//! A map in the caller's buffer.
//!
//! ```text
//! | the plan's total | allowances, in a checked build | Control | a Region for each spec |
//! ```

use core::ffi::c_void;
use core::mem::MaybeUninit;
use core::ptr::NonNull;
use core::slice;

use memplan::report::Commas;
use memplan::{MapErrorKind, Monitor};

use crate::capture::Capture;
use crate::plan::{MEMPLAN_MAX_REGIONS, Plan};
use crate::region::Region;
use crate::status::{Outcome, Status, required, status_of};
use crate::text::Text;

/// cbindgen:ignore
pub(crate) type Bytes = memplan::Map<'static, MEMPLAN_MAX_REGIONS>;

/// A plan with memory behind it.
pub struct Map {
    pub(crate) monitor: Monitor<'static>,
    /// They are initialised, and last as long as the buffer.
    regions: NonNull<[Region]>,
    pub(crate) capture: Capture,
}

#[repr(C)]
struct Control {
    bytes: MaybeUninit<Bytes>,
    map: MaybeUninit<Map>,
    regions: [Region; 0],
}

impl Map {
    pub(crate) fn regions(&self) -> &[Region] {
        // SAFETY: the field's invariant. They change only when the map is destroyed.
        unsafe { self.regions.as_ref() }
    }

    /// The regions that a call on the map may use.
    pub(crate) fn common_regions(&self) -> impl Iterator<Item = &dyn memplan::Region> + Clone {
        let common = self
            .regions()
            .iter()
            .filter(|region| !region.has_own_thread);
        common.map(Region::described)
    }

    pub(crate) fn publish(&self) {
        self.common_regions().for_each(|region| region.publish());
    }
}

/// The most that the control blocks take, wherever the buffer ends.
fn control_bytes(plan: &Plan) -> usize {
    size_of::<Control>() + plan.count * size_of::<Region>() + align_of::<Control>() - 1
}

/// The size of a buffer, at any address, that holds the map, its control blocks, and in a checked
/// build all of its allowances. Returns 0 if the plan has a mistake.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_bytes_needed(plan: Option<&Plan>) -> usize {
    let needed = || -> Outcome<usize> {
        let plan = required(plan, "plan")?;
        // SAFETY: by the crate's contract the plan's pointers are good.
        let bytes = unsafe { plan.translate() }?.bytes_needed()?;
        Ok(bytes.saturating_add(control_bytes(plan)))
    };
    needed().unwrap_or(0)
}

/// Lays `plan` out over the `size` bytes at `buffer`, which must last until the map is destroyed.
/// It calls no `malloc`. In a buffer that is short of allowances, a checked build's records come
/// out of the regions. Returns null on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_create(
    plan: Option<&Plan>,
    buffer: *mut c_void,
    size: usize,
) -> Option<&'static Map> {
    let (plan, buffer) = (
        required(plan, "plan").ok()?,
        required(NonNull::new(buffer), "buffer").ok()?,
    );
    // SAFETY: by the crate's contract the plan's pointers are good, and the buffer is the map's.
    unsafe { create(plan, buffer.cast(), size) }.ok()
}

/// # Safety
///
/// As for `memplan_create`.
unsafe fn create(
    plan: &Plan,
    buffer: NonNull<MaybeUninit<u8>>,
    size: usize,
) -> Outcome<&'static Map> {
    if memplan::CHECKED {
        memplan::foreign::advise_for_c();
    }
    // SAFETY: the caller's promise.
    let (layout, entries) = unsafe { (plan.translate()?, plan.entries()?) };
    let needed = layout.bytes_needed()?.saturating_add(control_bytes(plan));
    let too_small = || {
        let [needed, size] = [needed, size].map(|bytes| Commas(bytes as u64));
        Status::BadPlan.because(format_args!(
            "the buffer has {size} B, and `memplan_bytes_needed` asks for {needed} B"
        ))
    };
    if size > isize::MAX as usize {
        return Err(Status::BadArgument.because("no buffer is as large as `size`"));
    }
    let len = size
        .checked_sub(control_bytes(plan))
        .ok_or_else(too_small)?;
    // SAFETY: the buffer is the map's, and `control_bytes` left room after `len` to align `Control`.
    let (front, control) = unsafe {
        let rest = buffer.add(len);
        let control = rest.add(rest.align_offset(align_of::<Control>()));
        (
            slice::from_raw_parts_mut(buffer.as_ptr(), len),
            control.cast::<Control>().as_ptr(),
        )
    };
    let bytes = Bytes::over(&layout, front).map_err(|error| match error.kind() {
        MapErrorKind::BufferTooSmall => too_small(),
        _ => error.into(),
    })?;
    // SAFETY: `Control` and then `count` regions fit there, and each is written before it is lent.
    unsafe {
        let bytes: &'static Bytes = (*control).bytes.write(bytes);
        let first = NonNull::new_unchecked(&raw mut (*control).regions).cast::<Region>();
        for (index, entry) in entries.enumerate() {
            let earlier = NonNull::slice_from_raw_parts(first, index).as_ref();
            first
                .add(index)
                .write(Region::new(&entry?, bytes, earlier)?);
            first.add(index).as_ref().join_parent(earlier);
        }
        Ok((*control).map.write(Map {
            monitor: bytes.monitor(),
            regions: NonNull::slice_from_raw_parts(first, plan.count),
            capture: Capture::default(),
        }))
    }
}

/// Finishes the map's capture, if it has one, and gives the buffer back. No thread may be using any
/// of its regions. It fails if `malloc` is bound to one of them. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_destroy(map: Option<&Map>) -> Status {
    status_of(|| {
        let Some(map) = map else { return Ok(()) };
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        crate::malloc::binding::refuse_if_bound(map.regions())?;
        let captured = crate::capture::finish(map).map(drop);
        if captured == Err(Status::InUse) {
            return captured;
        }
        // A growing pool comes after its parent, and must end before it.
        for index in (0..map.regions.len()).rev() {
            // SAFETY: the region exists. By the crate's contract nothing uses it, and its children are gone.
            unsafe { map.regions.cast::<Region>().add(index).as_mut() }.end();
        }
        captured
    })
}

/// The region called `name`, or null. Look each one up once, and keep the pointer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_find(map: Option<&Map>, name: Text) -> Option<&Region> {
    let (map, name) = (required(map, "map").ok()?, name.required("name").ok()?);
    let found = map.regions().iter().find(|region| region.name == name);
    if found.is_none() {
        Status::NotFound.because(format_args!(
            "map `{}` has no region called `{name}`",
            map.monitor.name()
        ));
    }
    found
}

/// Like `memplan_verify`, for each region of the map.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_verify_map(map: Option<&Map>) -> Status {
    status_of(|| {
        let verified = required(map, "map")?
            .common_regions()
            .try_for_each(|region| region.verify());
        verified.map_err(|corruption| Status::Corrupt.because(corruption))
    })
}

/// Whether the library was built with the checks.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_is_checked() -> bool {
    memplan::CHECKED
}
