//! Statics, link sections, the caller's bytes and the operating system.

use std::mem::MaybeUninit;

use memplan::{Arena, CHECKED, KIB, MIB, Map, Plan, Reserved, Spec, memory_map};

#[test]
#[cfg_attr(miri, ignore = "reads the executable")]
fn a_static_adds_nothing_to_the_executable() {
    memory_map! {
        struct Memory: 128 * MIB {
            world: Reserved = 128 * MIB,
        }
    }
    static ALONE: memplan::StaticBytes<{ 128 * MIB }> = memplan::StaticBytes::new();

    for bytes in [
        Memory::take().unwrap().world.into_uninit(),
        ALONE.take().unwrap(),
    ] {
        assert_eq!(*std::hint::black_box(bytes)[128 * MIB - 1].write(7), 7);
    }
    let executable = std::env::current_exe().unwrap().metadata().unwrap();
    assert!(executable.len() < 128 << 20, "{} B", executable.len());
}

#[test]
#[cfg(all(target_os = "linux", not(miri)))]
fn a_map_can_lie_in_a_named_link_section() {
    memory_map! {
        #[unsafe(link_section = "fast_ram")]
        struct Memory: 4 * KIB {
            frame: Arena = KIB,
        }
    }
    // The linker defines these round a section whose name is an identifier.
    unsafe extern "C" {
        static __start_fast_ram: u8;
        static __stop_fast_ram: u8;
    }

    let memory = Memory::take().unwrap();
    let section = &raw const __start_fast_ram..&raw const __stop_fast_ram;
    assert!(section.contains(&memory.frame.alloc_slice(KIB, 1u8).as_ptr()));
}

#[test]
fn a_buffer_of_just_the_total_is_enough() {
    #[repr(align(16))]
    struct Buffer([MaybeUninit<u8>; 4 * KIB]);

    let plan = Plan::new("game", 4 * KIB)
        .with(Spec::of::<Arena>("frame", KIB))
        .with(Spec::of::<Arena>("room", 3 * KIB));
    let mut buffer = Buffer([MaybeUninit::uninit(); 4 * KIB]);
    let map = Map::over(&plan, &mut buffer.0).unwrap();
    let room: Arena = map.take("room").unwrap();
    let len = if CHECKED { 2 * KIB } else { 3 * KIB };
    assert_eq!(
        (room.budget(), room.alloc_slice(len, 1u8).len()),
        (3 * KIB, len)
    );
}

#[test]
fn a_tight_buffer_at_an_odd_address_is_used_or_refused_but_never_overrun() {
    let plan = Plan::new("game", 256).with(Spec::of::<Reserved>("all", 256));
    let mut buffer = Box::new_uninit_slice(512);
    for (skew, spare) in (0..32).flat_map(|skew| (0..32).map(move |spare| (skew, spare))) {
        let bytes = &mut buffer[skew..skew + 256 + spare];
        let bounds = bytes.as_ptr_range();
        let has_room = spare >= bounds.start.addr().wrapping_neg() % 16;
        let map = Map::over(&plan, bytes);
        assert_eq!(map.is_ok(), has_room);
        if let Ok(map) = map {
            let all = map
                .take::<Reserved>("all")
                .unwrap()
                .into_uninit()
                .as_ptr_range();
            assert!(bounds.start <= all.start && all.end <= bounds.end);
            assert_eq!(all.start.addr() % 16, 0);
        }
    }
}

#[test]
#[cfg(all(target_os = "linux", not(miri)))]
fn a_vast_map_costs_only_the_pages_it_touches() {
    use memplan::{Heap, Pool, Stack};

    /// 1 GiB, unless the whole address space is only a few of those.
    const TOTAL: usize = if usize::BITS > 32 {
        memplan::GIB
    } else {
        256 * MIB
    };
    memory_map! {
        #[backing(os)]
        struct Memory: TOTAL {
            world: Arena = TOTAL / 4,
            level: Stack = TOTAL / 4,
            scripts: Heap = TOTAL / 8,
            actors: Pool<[u8; 1020]> = TOTAL / 8 / KIB,
            video: Reserved = TOTAL / 8,
        }
    }
    let resident_bytes = || {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let line = status
            .lines()
            .find(|line| line.starts_with("RssAnon:"))
            .unwrap();
        line.split_whitespace()
            .nth(1)
            .unwrap()
            .parse::<usize>()
            .unwrap()
            * KIB
    };

    let before = resident_bytes();
    let mut memory = Memory::take().unwrap();
    memory.world.alloc_slice(64 * KIB, 1u8);
    memory.world.reset();
    memory.level.high().alloc(2u8);
    memory.actors.insert([3; 1020]);
    assert_eq!(*memory.scripts.boxed(4u8), 4);
    let cost = resident_bytes().saturating_sub(before);
    assert!(cost < TOTAL / 10, "{cost} B became resident");
}
