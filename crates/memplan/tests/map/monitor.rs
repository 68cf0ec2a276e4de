//! The table, and when its figures change.

use memplan::{
    Arena, ArenaPair, BoxPool, CHECKED, Heap, KIB, Monitor, Pool, Reserved, SharedArena, Stack,
    memory_map,
};

/// The table without its last line about the checks, which only a checked build has.
fn table(monitor: Monitor<'_>) -> String {
    let text = monitor.to_string();
    let (table, about_checks) = text.split_once("\nThe checks have").unzip();
    assert_eq!(about_checks.is_some(), CHECKED);
    table.unwrap_or(&text).to_owned()
}

/// The published `used`, `peak` and `failures`.
fn figures(monitor: Monitor<'_>, name: &str) -> [u64; 3] {
    let usage = monitor.usage(name).unwrap();
    [usage.used, usage.peak, usage.failures]
}

#[test]
fn the_table_shows_where_every_byte_is() {
    memory_map! {
        #[origin(0x1000)]
        struct Memory: 64 * KIB {
            frame: Arena = 4 * KIB,
            ui: Stack = KIB,
            sparks: BoxPool<[u8; 32]> = 8,
            scripts: Heap = 8 * KIB,
            #[at(0x8000)]
            music: Reserved = 16 * KIB,
        }
    }

    let mut memory = Memory::take().unwrap();
    memory.frame.alloc([0u8; 3 * KIB]);
    memory.frame.reset();
    memory.frame.alloc([0u8; KIB]);
    memory.ui.alloc(0u8);
    assert!(memory.ui.try_alloc([0u8; KIB]).is_err());
    let _sparks = [(); 4].map(|()| memory.sparks.boxed([0; 32]));
    memory.publish();

    let expected = "\
Memory: 65,536 B, of which 35,584 B are unassigned
region        kind        start      end  budget    used    peak  usage                    failures
frame         arena     0x01000  0x02000   4,096   1,024   3,072  [####++++++++....]  75%         0
ui            stack     0x02000  0x02400   1,024       1       1  [#...............]   1%         1
sparks        pool[8]   0x02400  0x02500     256     128     128  [########........]  50%         0
scripts       heap      0x02500  0x04500   8,192       0       0  [................]   0%         0
(unassigned)            0x04500  0x08000  15,104
music         reserved  0x08000  0x0c000  16,384  16,384  16,384  [################] 100%         0
(unassigned)            0x0c000  0x11000  20,480";
    let table = table(memory.monitor());
    assert!(table == expected, "\n{table}");
}

#[test]
fn an_arena_publishes_on_rewind_on_failure_and_on_request() {
    memory_map! {
        struct Memory: KIB {
            frame: Arena = KIB,
        }
    }

    let mut memory = Memory::take().unwrap();
    let monitor = memory.monitor();
    memory.frame.alloc([0u8; 10]);
    memory.frame.publish();
    assert_eq!(figures(monitor, "frame"), [10, 10, 0]);

    memory.frame.scope(|scope| scope.alloc([0u8; 90]).len());
    assert_eq!(figures(monitor, "frame"), [10, 100, 0]);

    memory.frame.alloc([0u8; 190]);
    assert!(memory.frame.try_alloc([0u8; KIB]).is_err());
    assert_eq!(figures(monitor, "frame"), [200, 200, 1]);

    assert!(
        memory
            .frame
            .split(2)
            .all(|worker| worker.try_alloc([0u8; 300]).is_ok())
    );
    let from_another_thread = std::thread::spawn(move || figures(monitor, "frame"));
    assert_eq!(from_another_thread.join().unwrap(), [200, 808, 1]);
}

#[test]
fn published_figures_are_each_regions_own() {
    memory_map! {
        struct Memory: 16 * KIB {
            frames: ArenaPair = KIB,
            jobs: SharedArena = KIB,
            ui: Stack = KIB,
            actors: Pool<u64> = 2,
            scripts: Heap = 8 * KIB,
        }
    }

    let mut memory = Memory::take().unwrap();
    memory.frames.alloc([0u8; 100]);
    memory.frames.swap();
    memory.frames.alloc([0u8; 30]);
    assert!(memory.frames.try_alloc([0u8; 500]).is_err());
    memory.jobs.alloc([0u8; 70]);
    memory.jobs.reset();
    drop(memory.ui.boxed([0u8; 50]));
    memory.ui.high().alloc(0u8);
    while memory.actors.try_insert(0).is_ok() {}
    memory.actors.clear();
    drop(memory.scripts.boxed([0u8; 160]));
    memory.publish();

    for usage in memory.regions().map(|region| region.usage()) {
        assert!(usage.peak > usage.used, "{usage:?}");
        assert_eq!(
            figures(memory.monitor(), usage.name),
            [usage.used, usage.peak, usage.failures]
        );
    }
}

#[test]
fn a_name_cannot_break_the_table() {
    use memplan::report::{Placement, Row, Table};
    use memplan::{Kind, Usage};

    let row = Row::new(
        Usage::new("two\nlines\x1b", Kind::Arena, 0),
        Some(Placement::new(0, 0, 0)),
    );
    let text = Table::new("empty", 0, 0, [row].into_iter()).to_string();
    assert_eq!(text.lines().count(), 3);
    assert!(text.contains(r"two\nlines\u{1b}  arena"), "{text}");
}
