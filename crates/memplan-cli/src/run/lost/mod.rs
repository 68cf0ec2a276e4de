//! Tells lost blocks from reachable ones, as the program exits.
//!
//! Any aligned word that points into a block counts as a pointer to it. The search starts from the
//! threads' registers and from all memory outside the heap. So a block may be taken for reachable by
//! chance, but is taken for lost only if its pointer is disguised.

mod blocks;
mod memory;
mod threads;

use std::collections::BTreeMap;
use std::ops::Range;

use memplan_engine::owners::{AccountId, Amount, Store};
use procfs::process::{MMPermissions, MMapPath, MemoryMap, Process};

use self::blocks::Blocks;
use self::memory::Memory;
use super::ledger::Exit;
use super::shared::LINK;

/// A function may use this much below its stack pointer.
const RED_ZONE: u64 = 128;

/// What each account holds that nothing leads to. `None` if the program cannot be searched.
///
/// Once it `has_left_main`, all that is on the main stack is stale.
pub fn find(
    process: i32,
    exit: Exit,
    has_left_main: bool,
    store: &Store<'_>,
) -> Option<Vec<(AccountId, Amount)>> {
    threads::with_others_still(process, exit.thread as i32, |others| {
        let mappings = Process::new(exit.thread as i32).ok()?.smaps().ok()?.0;
        let mut memory = Memory::of(exit.thread as i32).ok()?;
        let [start, end] = exit.heap;
        let heap = mappings
            .iter()
            .find(|it| range_of(it).contains(&start))?
            .address
            .0..end;
        let is_mapped = mappings
            .iter()
            .any(|it| (it.address.0..=it.address.1).contains(&end));
        (is_mapped && end.checked_sub(start)? <= super::ledger::LARGEST_BUDGET).then_some(())?;
        let mut blocks = Blocks::find(&mut memory, start..end, store).ok()?;

        let mut stack_pointers: Vec<_> = others
            .iter()
            .map(|it| it.sp.saturating_sub(RED_ZONE))
            .collect();
        stack_pointers.push(exit.sp);
        others.iter().for_each(|it| blocks.reach(&it.registers));
        for (index, mapping) in mappings
            .iter()
            .enumerate()
            .filter(|(_, it)| may_hold_pointers(it))
        {
            let mut range = range_of(mapping);
            let is_main_stack = mapping.pathname == MMapPath::Stack;
            let guard = mappings[..index]
                .last()
                .filter(|it| it.address.1 == range.start);
            let is_stack =
                is_main_stack || guard.is_some_and(|it| !it.perms.contains(MMPermissions::READ));
            let in_use = stack_pointers
                .iter()
                .filter(|sp| is_stack && range.contains(sp))
                .min();
            let is_stale = is_main_stack && has_left_main && range.contains(&exit.sp);
            range.start = in_use.map_or(range.start, |sp| sp & !7);
            if !is_stale && (range.end <= heap.start || range.start >= heap.end) {
                // A mapping that cannot be read is a device's.
                let _ = memory.each_piece(range, |_, words| blocks.reach(words));
            }
        }
        let mut lost = BTreeMap::<AccountId, Amount>::new();
        for block in blocks.unreached(&mut memory).ok()? {
            let sum = lost.entry(block.account).or_default();
            sum.bytes += block.size as usize;
            sum.blocks += 1;
        }
        Some(lost.into_iter().collect())
    })
}

fn range_of(mapping: &MemoryMap) -> Range<u64> {
    mapping.address.0..mapping.address.1
}

fn may_hold_pointers(mapping: &MemoryMap) -> bool {
    let has = |figure| {
        mapping
            .extension
            .map
            .get(figure)
            .is_some_and(|&bytes| bytes > 0)
    };
    let is_written = match &mapping.pathname {
        MMapPath::Path(path) if path.as_os_str() == LINK => false,
        MMapPath::Path(path) if path.starts_with("/dev") => {
            path.starts_with("/dev/shm") || path.to_string_lossy().starts_with("/dev/zero")
        }
        MMapPath::Path(_) => mapping.perms.contains(MMPermissions::WRITE) || has("Anonymous"),
        MMapPath::Vdso | MMapPath::Vvar | MMapPath::Vsyscall => false,
        _ => true,
    };
    is_written && (has("Rss") || has("Swap"))
}
