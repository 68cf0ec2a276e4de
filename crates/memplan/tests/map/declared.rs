//! `memory_map!`, as a game without `unsafe` uses it.

#![forbid(unsafe_code)]

use memplan::{
    Arena, ArenaPair, BoxPool, Heap, KIB, MIB, Map, MapErrorKind, Pool, Reserved, SharedArena,
    SharedHeap, Stack, memory_map,
};

use crate::offsets;

#[derive(Default)]
struct Actor {
    steps: u32,
}

#[test]
fn a_game_plays_inside_its_map() {
    memory_map! {
        struct Memory: 2 * MIB {
            frame:   Arena = 64 * KIB,
            room:    Arena = 256 * KIB,
            ui:      Stack = 16 * KIB,
            actors:  Pool<Actor> = 32,
            scripts: Heap = 300 * KIB,
            #[at(MIB)]
            music:   Reserved = 512 * KIB,
        }
    }

    let mut memory = Memory::take().unwrap();
    let monitor = memory.monitor();
    let hero = memory.actors.insert(Actor::default());
    for level in 0..3 {
        memory.room.scope(|room| {
            let tiles = room.alloc_slice(64 * 64, 0u16);
            for _ in 0..60 {
                let label = memory.frame.alloc_fmt(format_args!("room {level}"));
                tiles[label.len()] += 1;
                memory.actors[hero].steps += 1;
                memory.frame.reset();
            }
            assert_eq!(tiles[6], 60);
        });
    }

    let peaks =
        ["frame", "room", "ui", "actors", "music"].map(|name| monitor.usage(name).unwrap().peak);
    assert_eq!(peaks, [6, 8192, 0, 4, 512 << 10]);
    assert_eq!((memory.actors[hero].steps, memory.verify()), (180, Ok(())));
    assert_eq!(offsets(monitor)[5], 0x10_0000..0x18_0000);
    assert_eq!(
        Memory::take().err().map(|error| error.kind()),
        Some(MapErrorKind::AlreadyTaken)
    );
}

#[test]
fn every_kind_of_region_can_be_declared() {
    memory_map! {
        /// Documented.
        pub(crate) struct Memory: MIB {
            /// Also documented.
            frames: ArenaPair = 2 * KIB,
            #[allowance(64 * KIB)]
            jobs: SharedArena = KIB,
            sparks: BoxPool<[f32; 4]> = 10,
            messages: SharedHeap = 8 * KIB,
            locked: memplan::SharedHeap<memplan::DefaultLock> = 4 * KIB
        }
    }

    let memory = Memory::take().unwrap();
    let described = memory.regions().map(|region| {
        let usage = region.usage();
        format!("{} {} {}", usage.name, usage.kind, usage.budget)
    });
    assert_eq!(
        described,
        [
            "frames arena 2048",
            "jobs arena 1024",
            "sparks pool 160",
            "messages heap 8192",
            "locked heap 4096"
        ]
    );
}

#[test]
fn origin_pins_and_alignment_can_be_declared() {
    memory_map! {
        #[origin(0x1000)]
        struct Memory: 256 * KIB {
            header: Reserved = 10,
            #[align(0x1_0000)]
            screen: Reserved = 0x100,
            #[at(0x2_0000)]
            #[align(256)]
            music: Reserved = 0x10,
        }
    }

    let memory = Memory::take().unwrap();
    assert_eq!(
        offsets(memory.monitor()),
        [0x1000..0x100A, 0x1_0000..0x1_0100, 0x2_0000..0x2_0010]
    );
    assert_eq!(memory.screen.as_ptr().addr().get() % 0x1_0000, 0);
    assert_eq!(memory.music.as_ptr().addr().get() % 0x1_0000, 0);
}

#[test]
fn a_declared_plan_also_works_over_other_bytes() {
    use std::sync::OnceLock;

    memory_map! {
        struct Memory: 4 * KIB {
            frame: Arena = KIB,
        }
    }
    static BYTES: memplan::StaticBytes<{ 64 * KIB }> = memplan::StaticBytes::new();
    static MAP: OnceLock<Map<'static, 1>> = OnceLock::new();

    let bytes = BYTES.take().unwrap();
    let addresses = bytes.as_ptr_range();
    let map = MAP.get_or_init(|| Map::over(&Memory::PLAN, bytes).unwrap());
    let (own, in_static) = (Memory::from_map(map).unwrap(), Memory::take().unwrap());
    assert!(addresses.contains(&own.frame.alloc_uninit::<u8>(1).as_ptr()));
    assert!(!addresses.contains(&in_static.frame.alloc_uninit::<u8>(1).as_ptr()));
    assert!(BYTES.take().is_none());
}
