//! Which table a fault shows. It is a program of its own, since rows and the handler are global.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use memplan::{Arena, External, Full, Kind, Region, memory_map};

memory_map! {
    struct Memory: 1024 {
        frame: Arena = 64,
    }
}

static NAMESAKE: External = External::new("frame", Kind::Arena);

fn shown_by(fault: impl FnOnce()) -> String {
    thread_local!(static SHOWN: RefCell<String> = const { RefCell::new(String::new()) });
    memplan::set_fault_handler(|fault| SHOWN.set(fault.to_string()));
    catch_unwind(AssertUnwindSafe(fault)).unwrap_err();
    SHOWN.take()
}

#[test]
fn a_mapped_region_shows_its_map_though_a_row_outside_has_its_name() {
    let memory = Memory::take().unwrap();
    NAMESAKE.set(NAMESAKE.usage());
    let mapped = shown_by(|| _ = memory.frame.alloc_slice(100, 0u8));
    assert!(mapped.contains("\n\nMemory: 1,024 B"), "{mapped}");
    let outside = shown_by(|| Full::new(&NAMESAKE, 100).raise(&NAMESAKE));
    assert!(outside.contains("\n\nUnmapped memory"), "{outside}");
}
