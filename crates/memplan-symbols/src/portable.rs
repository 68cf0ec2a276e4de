//! Names addresses of this process with the crate `backtrace`, which reads PDB and Mach-O too.

use std::env;
use std::sync::LazyLock;

use crate::crates::Crates;
use crate::roles::{RawFrame, Surroundings};
use crate::signature::Signature;
use crate::{Frame, Role, package_of_module};

/// `backtrace` does not say which module an address is in, so each counts as the program's.
static PROGRAM: LazyLock<Surroundings> = LazyLock::new(|| {
    let path = env::current_exe().unwrap_or_default();
    Surroundings {
        role: Role::User,
        package: package_of_module(&path),
        project: env::current_dir()
            .ok()
            .map(|it| it.to_string_lossy().into_owned()),
        main_crate: None,
        crates: Crates::discover(&path, &[], None),
        crate_folders: Vec::new(),
    }
});

pub fn frames_at(return_address: usize) -> Vec<Frame> {
    let mut frames = Vec::new();
    // `resolve` itself steps back from the return address to the call.
    backtrace::resolve(std::ptr::without_provenance_mut(return_address), |found| {
        let symbol = found
            .name()
            .map(|it| String::from_utf8_lossy(it.as_bytes()));
        let path = found.filename().map(|it| it.to_string_lossy());
        let raw = RawFrame {
            symbol: symbol.as_deref(),
            path: path.as_deref(),
            line: found.lineno(),
            folder: None,
        };
        if raw.symbol.is_some() || raw.path.is_some() {
            let mut frame = PROGRAM.describe(raw, || {
                Signature::from_symbol(raw.symbol.unwrap_or_default())
            });
            // With neither a line nor a mangled name, it is most likely an export of the system's.
            if raw.path.is_none()
                && frame
                    .function
                    .as_deref()
                    .is_some_and(|it| !it.contains("::"))
            {
                (frame.role, frame.package) = (Role::System, None);
            }
            frames.push(frame);
        }
    });
    frames
}

#[cfg(test)]
mod tests {
    use crate::{Namer, Role};

    #[test]
    fn the_running_test_is_named() {
        let mut namer = Namer::new(Vec::new());
        let mut frames = Vec::new();
        for frame in backtrace::Backtrace::new_unresolved().frames() {
            frames.extend(namer.name_loaded(frame.ip().addr()));
        }
        let name = "memplan_symbols::portable::tests::the_running_test_is_named";
        let own = frames
            .iter()
            .find(|it| it.function.as_deref() == Some(name))
            .unwrap();
        assert_eq!(
            (own.package.as_deref(), own.role),
            (Some("memplan_symbols"), Role::System)
        );
        assert_eq!(namer.name_loaded(1), []);
    }
}
