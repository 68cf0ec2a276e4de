//! Captures from a device: in its log, with a map for each bank, and beside its ELF file.

mod elf;
mod linked;
mod logs;
mod maps;

use serde_json::{Value, json};

use crate::support::*;

const DTCM: u64 = 0x2000_0000;
const SRAM: u64 = 0x2400_0000;

/// `Fast` holds `frame`, and `Slow` holds `level` and `music`.
fn two_maps() -> Value {
    let placed = |name, of, (map, start): (usize, u64), budget, peak| {
        let mut region = region(name, of, budget, peak);
        region["placement"]["start"] = json!(start);
        if map > 0 {
            let placement = region.as_object_mut().unwrap().remove("placement");
            region["other_placement"] = with(placement.unwrap(), json!({"map": map}));
        }
        region
    };
    let regions = [
        placed("frame", "Arena", (0, DTCM), 16 * KIB, 1000),
        placed("level", "Arena", (1, SRAM), 100 * KIB, 120 * KIB),
        placed("music", "Reserved", (1, SRAM + 100 * KIB), 20 * KIB, 0),
        outside("call stack", "calls", 1700),
    ];
    let map = |name, origin: u64, total: u64, address: u64| {
        let storage = json!({"address": address, "size": total});
        json!({"name": name, "origin": origin, "total": total, "storage": storage})
    };
    let maps = json!({
        "map": map("Fast", DTCM, 32 * KIB, DTCM + 0x100),
        "other_maps": [map("Slow", SRAM, 128 * KIB, SRAM)],
    });
    with(capture(regions), maps)
}
