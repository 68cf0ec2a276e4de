//! What each child process does.

use std::alloc::{self, GlobalAlloc, Layout};
use std::collections::BTreeMap;
use std::hint::black_box;
use std::sync::{OnceLock, mpsc};
use std::{panic, thread};

use memplan::{
    Arena, GlobalHeap, Heap, KIB, MIB, StaticBytes, memory_map, set_fault_handler,
    with_system_allocator,
};

memory_map! {
    struct Memory: MIB {
        frame: Arena = KIB,
        #[global_allocator]
        heap: Heap = 512 * KIB,
    }
}

/// Takes every byte of the heap, and leaves the default handler in place.
fn fill_the_heap() {
    set_fault_handler(|_| {});
    for size in [4096, 256, 1] {
        let layout = Layout::from_size_align(size, 1).unwrap();
        // SAFETY: the size is not zero.
        while !black_box(unsafe { alloc::alloc(layout) }).is_null() {}
    }
    set_fault_handler(memplan::print_fault);
}

fn system_bytes(memory: &Memory) -> u64 {
    memory
        .monitor()
        .usage("system")
        .map_or(0, |system| system.used)
}

static MADE_BEFORE_MAIN: OnceLock<Vec<u8>> = OnceLock::new();

#[used]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
#[cfg_attr(
    target_vendor = "apple",
    unsafe(link_section = "__DATA,__mod_init_func")
)]
#[cfg_attr(
    all(unix, not(target_vendor = "apple")),
    unsafe(link_section = ".init_array")
)]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn construct() {
        MADE_BEFORE_MAIN.get_or_init(|| vec![7; 64 * KIB]);
    }
    construct
};

pub fn works_before_main() {
    assert_eq!(MADE_BEFORE_MAIN.get().unwrap()[..], [7; 64 * KIB]);
    let memory = Memory::take().unwrap();
    assert!(memory.heap.used() >= 64 * KIB);
    assert_eq!(system_bytes(&memory), 0);
}

pub fn std_collections_are_counted() {
    let memory = Memory::take().unwrap();
    let before = memory.heap.used();
    let names: BTreeMap<_, _> = (0..200).map(|id| (id, format!("rat {id}"))).collect();
    assert_eq!(names[&199], "rat 199");
    let published = memory.monitor().usage("heap").unwrap().used;
    assert!(memory.heap.used() > before);
    assert_eq!(published, memory.heap.used() as u64);

    drop(names);
    assert_eq!((memory.heap.used(), memory.verify()), (before, Ok(())));
}

pub fn threads_share_the_heap() {
    let memory = Memory::take().unwrap();
    let (sender, receiver) = mpsc::sync_channel(8);
    thread::scope(|threads| {
        for worker in 0..4u8 {
            let sender = sender.clone();
            threads.spawn(move || {
                (0..300).for_each(|len| sender.send((worker, vec![worker; len])).unwrap());
            });
        }
        for (worker, message) in receiver.iter().take(4 * 300) {
            assert!(message.iter().all(|&byte| byte == worker));
        }
    });
    assert_eq!((memory.heap.failures(), memory.verify()), (0, Ok(())));
}

pub fn a_vector_grows_to_most_of_the_heap() {
    let below = black_box(vec![0u8; 150 * KIB]);
    let mut bytes = black_box(vec![7u8; 150 * KIB]);
    drop(below);
    assert_eq!(bytes.try_reserve_exact(250 * KIB), Ok(()));
    assert!(bytes.iter().all(|&byte| byte == 7));
}

pub fn zeroed_blocks_are_zero_when_reused() {
    for len in [1, 100, 10_000] {
        drop(black_box(vec![0xFFu8; len]));
        assert!(black_box(vec![0u8; len]).iter().all(|&byte| byte == 0));
    }
}

pub fn system_blocks_are_counted_apart_and_freed_anywhere() {
    let memory = Memory::take().unwrap();
    let before = memory.heap.used();
    let mut window = with_system_allocator(|| black_box(vec![5u8; 4 * MIB]));
    assert_eq!(
        (memory.heap.used(), system_bytes(&memory)),
        (before, 4 << 20)
    );

    window.truncate(1024);
    window.shrink_to_fit();
    assert_eq!(
        (memory.heap.used(), system_bytes(&memory)),
        (before + 1024, 0)
    );

    with_system_allocator(|| window.reserve_exact(MIB));
    assert_eq!((memory.heap.used(), &window[..]), (before, &[5; 1024][..]));
    drop(window);
    assert_eq!(system_bytes(&memory), 0);
}

pub fn a_refused_reservation_leaves_the_heap_usable() {
    let memory = Memory::take().unwrap();
    let mut tiles = vec![1u8; 100];
    assert!(black_box(&mut tiles).try_reserve(64 * MIB).is_err());
    tiles.extend([1; 100]);
    assert_eq!((&tiles[..], memory.heap.failures()), (&[1; 200][..], 1));
}

pub fn the_handler_may_allocate_when_the_heap_is_full() {
    fill_the_heap();
    set_fault_handler(|fault| eprintln!("{}", fault.region.usage().name.to_uppercase()));
    assert!(black_box(&mut Vec::<u8>::new()).try_reserve(4096).is_err());
}

pub fn the_default_handler_allocates_nothing() {
    let memory = Memory::take().unwrap();
    let before = memory.heap.peak();
    assert!(
        black_box(&mut Vec::<u8>::new())
            .try_reserve(64 * MIB)
            .is_err()
    );
    assert_eq!(memory.heap.peak(), before);
    // Naming a backtrace takes memory from the system.
    assert!(cfg!(feature = "backtraces") || memory.monitor().usage("system").is_none());
}

pub fn a_panic_gets_out_of_a_full_heap() {
    fill_the_heap();
    panic!("the dragon has {} heads", black_box(3));
}

pub fn a_blown_budget_gets_out_of_a_full_heap() {
    let memory = Memory::take().unwrap();
    fill_the_heap();
    memory.frame.alloc_slice(2 * KIB, 0u8);
}

pub fn a_failed_allocation_ends_the_program() {
    fill_the_heap();
    black_box(vec![1u8; 4096]);
}

/// Returning from here would be success, so the process fails only by aborting.
pub fn a_panicking_handler_never_unwinds_through_the_allocator() {
    set_fault_handler(|_| panic!("the handler gave up"));
    let _ = panic::catch_unwind(|| black_box(&mut Vec::<u8>::new()).try_reserve(64 * MIB));
}

/// Returning from here would be success, so the process fails only by aborting.
pub fn a_panicking_lock_never_unwinds_through_the_allocator() {
    struct Quitter;

    // SAFETY: it never lets anyone in.
    unsafe impl lock_api::RawMutex for Quitter {
        const INIT: Self = Self;
        type GuardMarker = lock_api::GuardSend;

        fn lock(&self) {
            panic!("the lock gave up");
        }

        fn try_lock(&self) -> bool {
            false
        }

        unsafe fn unlock(&self) {}
    }

    static BYTES: StaticBytes<KIB> = StaticBytes::new();
    static HEAP: GlobalHeap<Quitter> = GlobalHeap::new("locked", &BYTES);
    // SAFETY: the size is not zero.
    let _ = panic::catch_unwind(|| unsafe { HEAP.alloc(Layout::new::<u8>()) });
}

/// Returning from here would be success, so the process fails only by aborting.
pub fn a_panic_while_setting_up_never_unwinds_through_the_allocator() {
    // SAFETY: no allocation is under way but the one below.
    static HEAP: GlobalHeap = unsafe { GlobalHeap::from_map("late", || panic!("the map gave up")) };
    // SAFETY: the size is not zero.
    let _ = panic::catch_unwind(|| unsafe { HEAP.alloc(Layout::new::<u8>()) });
}
