//! A Rust game whose C libraries allocate from its map. It replaces `malloc` for the whole process,
//! so it has no harness.

fn main() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    game::run();
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod game {
    use std::ffi::{CStr, c_char};
    use std::hint::black_box;
    use std::sync::Mutex;
    use std::{env, panic};

    use memplan::{Arena, Heap, KIB, MIB, SharedHeap, memory_map};
    use memplan_c::{BindError, bind_malloc};

    memplan_c::replace_malloc!();

    memory_map! {
        struct Memory: 2 * MIB {
            frame: Arena = KIB,
            #[global_allocator]
            rust: Heap = MIB,
            libraries: SharedHeap = 256 * KIB,
        }
    }

    static FAULTS: Mutex<Vec<String>> = Mutex::new(Vec::new());

    /// A block that glibc itself asks `malloc` for.
    fn duplicate(text: &CStr) -> *mut c_char {
        // SAFETY: it is a string.
        black_box(unsafe { libc::strdup(black_box(text.as_ptr())) })
    }

    pub fn run() {
        let early = duplicate(c"from before");
        let memory = Box::leak(Box::new(Memory::take().unwrap()));
        let libraries = &memory.libraries;
        bind_malloc(libraries).unwrap();
        assert_eq!(bind_malloc(libraries), Err(BindError::AlreadyBound));
        memory.frame.reset();

        let (rust_before, late) = (memory.rust.used(), duplicate(c"from after"));
        assert_eq!((libraries.used(), memory.rust.used()), (32, rust_before));
        // SAFETY: each block is live, and is freed once.
        unsafe {
            let moved = libc::realloc(early.cast(), 112);
            assert_eq!(
                (CStr::from_ptr(moved.cast()), libraries.used()),
                (c"from before", 160)
            );
            libc::free(moved);
            libc::free(late.cast());
        }
        assert_eq!(libraries.used(), 0);

        memplan::set_fault_handler(|fault| FAULTS.lock().unwrap().push(fault.to_string()));
        while !duplicate(c"until it is full").is_null() {}
        assert!(FAULTS.lock().unwrap()[0].starts_with("region `libraries` is full"));
        // Only the variable can tell, since the feature may be on for `memplan` and not for this crate.
        if env::var("MEMPLAN_BACKTRACES").is_ok_and(|mode| mode == "all") {
            let faults = FAULTS.lock().unwrap();
            let mut lines = faults[0].lines();
            let asker_and_holder = [lines.next(), lines.next()].map(Option::unwrap);
            assert!(
                asker_and_holder
                    .iter()
                    .all(|line| line.contains("rust_game")),
                "{}",
                faults[0]
            );
        }

        // Both of these reach `malloc` through Rust's system allocator.
        let apart = memplan::with_system_allocator(|| black_box(vec![1u8; 4 * MIB]));
        panic::set_hook(Box::new(|_| drop(black_box(vec![2u8; 4 * MIB]))));
        let caught = panic::catch_unwind(|| panic!("with {} B apart", apart.len()));
        drop(panic::take_hook());
        assert_eq!(
            caught.unwrap_err().downcast_ref::<String>().unwrap(),
            "with 4194304 B apart"
        );
        assert_eq!((libraries.failures(), memory.verify()), (1, Ok(())));
    }
}
