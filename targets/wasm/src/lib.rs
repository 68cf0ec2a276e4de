//! A module whose collections all live in a heap of its map. `test.mjs` is its host.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::hint::black_box;
use std::panic;

use memplan::{Arena, Heap, KIB, memory_map};

memory_map! {
    struct Memory: 512 * KIB {
        frame: Arena = 16 * KIB,
        #[global_allocator]
        heap: Heap = 256 * KIB,
    }
}

thread_local! {
    static MEMORY: RefCell<Memory> = RefCell::new(Memory::take().unwrap());
}

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    fn print_line(text: *const u8, len: usize);
}

fn print(what: impl Display) {
    let text = what.to_string();
    // SAFETY: the host reads these bytes, and only during the call.
    unsafe { print_line(text.as_ptr(), text.len()) }
}

/// Sends faults and panics to the host, since standard error leads nowhere here.
#[unsafe(no_mangle)]
pub extern "C" fn start() {
    memplan::set_fault_handler(|fault| print(fault));
    panic::set_hook(Box::new(|info| print(info)));
}

/// How many different squares there are modulo `modulus`, counted by their text.
#[unsafe(no_mangle)]
pub extern "C" fn count_squares(modulus: u32) -> usize {
    let mut roots = BTreeMap::<String, Vec<u32>>::new();
    for root in 0..modulus {
        let square = root * root % modulus;
        roots.entry(square.to_string()).or_default().push(root);
    }
    roots.len()
}

/// How many primes lie below `limit`, by a sieve in the frame's arena.
#[unsafe(no_mangle)]
pub extern "C" fn count_primes(limit: usize) -> usize {
    MEMORY.with_borrow_mut(|memory| {
        let is_prime = memory.frame.alloc_slice(limit, true);
        for factor in 2..limit {
            for multiple in (2 * factor..limit).step_by(factor) {
                is_prime[multiple] = false;
            }
        }
        let count = is_prime.iter().skip(2).filter(|&&is| is).count();
        memory.frame.reset();
        count
    })
}

/// Whether a `Vec` can have this many bytes.
#[unsafe(no_mangle)]
pub extern "C" fn can_reserve(bytes: usize) -> bool {
    let mut vec = Vec::<u8>::new();
    let outcome = vec.try_reserve_exact(bytes);
    black_box(&vec);
    outcome.is_ok()
}

/// Keeps this many bytes for good.
#[unsafe(no_mangle)]
pub extern "C" fn hoard(bytes: usize) {
    black_box(vec![1u8; bytes].leak());
}

/// The bytes of the global heap that are in use.
#[unsafe(no_mangle)]
pub extern "C" fn heap_used() -> usize {
    MEMORY.with_borrow(|memory| memory.heap.used())
}

/// Looks for damage, and prints the map.
#[unsafe(no_mangle)]
pub extern "C" fn report() {
    MEMORY.with_borrow(|memory| {
        memory.verify().unwrap();
        memory.publish();
        print(memory.monitor());
    });
}
