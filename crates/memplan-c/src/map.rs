//! A map in the caller's buffer.
//!
//! ```text
//! | the plan's total | allowances, in a checked build | the control blocks |
//! ```

use core::ffi::c_void;
use core::ptr::NonNull;

use memplan::Monitor;

use crate::capture::Capture;
use crate::cause::Cause;
use crate::control::{self, Control};
use crate::plan::{Checked, Entry, Plan};
use crate::region::Region;
use crate::status::{Outcome, Status, required, status_of};
use crate::text::Text;

/// A plan with memory behind it.
pub struct Map {
    pub(crate) monitor: Monitor<'static>,
    /// They are initialised, and last as long as the buffer.
    regions: NonNull<[Region]>,
    pub(crate) capture: Capture,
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

/// Wherever the buffer starts and ends.
#[inline(never)]
fn bytes_needed(plan: &Checked<'_>) -> usize {
    let control = control::bytes_for(plan) + control::ALIGN - 1;
    plan.layout.bytes_needed().saturating_add(control)
}

/// The size of a buffer, at any address, that holds the map, its control blocks, and in a checked
/// build all of its allowances. Returns 0 if the plan has a mistake.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_bytes_needed(plan: Option<&Plan>) -> usize {
    let mut needed = 0;
    let measure = &mut |plan: &Checked<'_>| {
        needed = bytes_needed(plan);
        Ok(())
    };
    // SAFETY: by the crate's contract the plan's pointers are good.
    status_of(|| unsafe { required(plan, "plan")?.checked(measure) });
    needed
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
    let mut map = None;
    // SAFETY: by the crate's contract the plan's pointers are good, and the buffer is the map's.
    status_of(|| unsafe {
        plan.checked(&mut |plan| create(plan, buffer.cast(), size).map(|made| map = Some(made)))
    });
    map
}

/// # Safety
///
/// As for `memplan_create`.
unsafe fn create(plan: &Checked<'_>, buffer: NonNull<u8>, size: usize) -> Outcome<&'static Map> {
    if memplan::CHECKED {
        memplan::foreign::advise_for_c();
    }
    let too_small = || {
        let needed = bytes_needed(plan);
        Status::BadPlan.because_of(Cause::SmallBuffer { size, needed })
    };
    if size > isize::MAX as usize {
        return Err(Status::BadArgument.because_of(Cause::HugeBuffer));
    }
    let len = (size.checked_sub(control::bytes_for(plan)))
        .and_then(|len| len.checked_sub(buffer.addr().get().wrapping_add(len) % control::ALIGN))
        .ok_or_else(too_small)?;
    let count = plan.specs.len();
    // SAFETY: the buffer is the map's, and has aligned room for the control blocks after `len`. Each is
    // taken once, and written before it is lent. The grants are in the order of the specs.
    unsafe {
        let [mut states, mut rest] = Control::split(buffer.add(len), plan);
        let bytes = NonNull::slice_from_raw_parts(buffer, len);
        let figures = rest.take(plan.layout.figures_bytes());
        let mut grants = plan.layout.open(bytes, figures).ok_or_else(too_small)?;
        let first = rest.take::<Region>(count * size_of::<Region>());
        for (index, spec) in plan.specs.iter().enumerate() {
            let earlier = NonNull::slice_from_raw_parts(first, index).as_ref();
            let region = Region::new(&Entry::of(spec)?, &mut grants, &mut states, earlier)?;
            first.add(index).write(region);
            first.add(index).as_ref().join_parent(earlier);
        }
        let map = rest.take::<Map>(size_of::<Map>());
        map.write(Map {
            monitor: grants.monitor(),
            regions: NonNull::slice_from_raw_parts(first, count),
            capture: Capture::default(),
        });
        Ok(map.as_ref())
    }
}

/// Finishes the map's capture, if it has one, and gives the buffer back. No thread may be using any
/// of its regions. It fails if `malloc` is bound to one of them. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_destroy(map: Option<&Map>) -> Status {
    status_of(|| {
        let Some(map) = map else { return Ok(()) };
        #[cfg(binds_malloc)]
        crate::malloc::binding::refuse_if_bound(map.regions())?;
        let captured = crate::capture::finish(map).map(drop);
        if captured == Err(Status::InUse) {
            return captured;
        }
        // A growing pool comes after its parent, and must end before it.
        for index in (0..map.regions.len()).rev() {
            // SAFETY: the region exists. By the crate's contract nothing uses it, and its children are gone.
            unsafe { Region::end(map.regions.cast::<Region>().add(index)) };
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
        let map = map.monitor.name();
        Status::NotFound.because_of(Cause::NoRegion { map, name });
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
