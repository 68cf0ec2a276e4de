//! Memory bugs inside regions, for AddressSanitizer and Valgrind to catch.
//!
//! ```sh
//! cargo build -p memplan --example sanitizers --features valgrind
//! valgrind target/debug/examples/sanitizers arena overrun
//! ```
//!
//! The bugs are reads, which leave nothing for the canaries to notice.

use std::alloc::Layout;
use std::ptr::NonNull;
use std::{env, process};

use memplan::{Arena, BoxPool, GrowingPool, Heap, KIB, Pool, SharedArena, Stack, memory_map};

type Object = [u8; 21];

memory_map! {
    struct Memory: 64 * KIB {
        arena: Arena = KIB,
        shared: SharedArena = KIB,
        stack: Stack = KIB,
        pool: Pool<Object> = 8,
        boxes: BoxPool<Object> = 8,
        heap: Heap = 16 * KIB,
    }
}

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [region, bug] = &arguments[..] else {
        usage()
    };
    let (while_live, once_freed) = match bug.as_str() {
        "none" => (20, false),
        "overrun" => (21, false),
        "underrun" => (-1, false),
        "unallocated" => (600, false),
        "use-after-free" => (20, true),
        _ => usage(),
    };
    let look_at = |object: &mut Object| {
        let block = NonNull::from(object).cast();
        read(block, while_live);
        block
    };

    let mut memory = Memory::take().expect("the map is taken once");
    let freed = match region.as_str() {
        "arena" => {
            let block = look_at(memory.arena.alloc([1; 21]));
            memory.arena.reset();
            block
        }
        "worker" => look_at(
            memory
                .arena
                .split(2)
                .next()
                .expect("two parts")
                .alloc([1; 21]),
        ),
        "shared" => {
            let block = look_at(memory.shared.alloc([1; 21]));
            memory.shared.reset();
            block
        }
        "stack" => memory.stack.scope(|scope| look_at(scope.alloc([1; 21]))),
        "pool" => {
            let handle = memory.pool.insert([1; 21]);
            let block = look_at(&mut memory.pool[handle]);
            memory.pool.remove(handle);
            block
        }
        "boxes" => look_at(&mut memory.boxes.boxed([1; 21])),
        "growing" => look_at(&mut GrowingPool::new("growing", &memory.heap, 8).boxed([1; 21])),
        "heap" => {
            let block = look_at(&mut memory.heap.boxed([1; 21]));
            // Out of the quarantine, the bytes stay forbidden.
            memory.heap.merge_free();
            block
        }
        _ => usage(),
    };
    if once_freed {
        read(freed, 20);
    }
    memory.heap.alloc_layout(Layout::new::<Object>());
    println!("{:?}", memory.verify());
}

fn read(block: NonNull<u8>, offset: isize) {
    // SAFETY: none, unless the bug is `none`.
    println!("read {}", unsafe {
        block.as_ptr().wrapping_offset(offset).read_volatile()
    });
}

fn usage() -> ! {
    eprintln!(
        "usage: sanitizers arena|worker|shared|stack|pool|boxes|growing|heap \
         none|overrun|underrun|unallocated|use-after-free"
    );
    process::exit(2)
}
