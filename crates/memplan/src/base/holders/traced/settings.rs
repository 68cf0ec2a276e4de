//! The variables `MEMPLAN_BACKTRACES` and `MEMPLAN_BACKTRACES_MEMORY`.

use core::ffi::CStr;

use memplan_engine::os::unnoticed;
use memplan_engine::owners::Store;

use crate::base::MIB;
use crate::base::fault::print;
use crate::base::holders::place::Mode;
use crate::base::sync::{AtomicU8, Ordering::Relaxed};
use crate::base::system::environment;

/// A mode, or 0 before the variable has been read.
static MODE: AtomicU8 = AtomicU8::new(0);

#[inline(always)]
pub(crate) fn mode() -> Mode {
    match MODE.load(Relaxed) {
        1 => Mode::Off,
        2 => Mode::Sampled,
        3 => Mode::All,
        _ => read_mode(),
    }
}

#[cold]
#[inline(never)]
fn read_mode() -> Mode {
    let parse = |value: &str| {
        let modes = [
            ("all", Mode::All),
            ("sampled", Mode::Sampled),
            ("off", Mode::Off),
        ];
        let known = modes
            .into_iter()
            .find(|(name, _)| value.eq_ignore_ascii_case(name));
        known.map(|(_, mode)| mode)
    };
    let usual = if cfg!(any(unix, windows)) {
        Mode::All
    } else {
        Mode::Off
    };
    let mode = variable(c"MEMPLAN_BACKTRACES", "all, sampled or off", parse).unwrap_or(usual);
    MODE.store(mode as u8, Relaxed);
    mode
}

/// The bytes of the store.
pub(crate) fn memory_limit() -> usize {
    let parse = |value: &str| value.parse::<usize>().ok().filter(|&it| it > 0);
    let mebibytes = variable(
        c"MEMPLAN_BACKTRACES_MEMORY",
        "a number of MiB, from 1",
        parse,
    );
    let usual = Store::USUAL_BYTES / if usize::BITS < 64 { 4 } else { 1 };
    mebibytes.map_or(usual, |it| it.min(Store::USUAL_BYTES / MIB) * MIB)
}

/// `None` if it is not set or is empty, and after a complaint if it is wrong.
fn variable<T>(name: &CStr, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let value = environment::variable(name, |value| {
        let value = value.to_str().unwrap_or("?").trim();
        (!value.is_empty()).then(|| parse(value))
    });
    let parsed = value.flatten()?;
    if parsed.is_none() {
        let name = name.to_str().unwrap_or_default();
        unnoticed(|| {
            print::line(format_args!(
                "memplan: {name} is ignored: expected {expected}"
            ))
        });
    }
    parsed
}
