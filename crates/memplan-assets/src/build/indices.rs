//! Storing an image's tile indices in one of the three forms.

use std::collections::HashMap;

use super::tiles::Grid;
use crate::pack::format::{PATCH_SIDE, bits_for, flat_index_bytes, op};
use crate::pack::{Form, Rect};

const PATCH_OFFSET_BYTES: usize = 3;

/// Gives the form, which is the smallest unless one is `wanted`, and what it stores.
pub(super) fn encode(
    indices: &[u32],
    grid: Grid,
    group_tiles: u32,
    wanted: Option<Form>,
) -> (Form, Vec<u8>) {
    let consecutive = (indices.windows(2)).all(|pair| pair[0] + 1 == pair[1]);
    let index_bytes = |index: &u32| {
        index
            .to_le_bytes()
            .into_iter()
            .take(flat_index_bytes(group_tiles))
    };
    let flat = || (Form::Flat, indices.iter().flat_map(index_bytes).collect());
    let compressed = || (Form::Compressed, compress(indices, grid, group_tiles));
    match wanted {
        Some(Form::Flat) => flat(),
        Some(Form::Compressed) => compressed(),
        _ if consecutive => (Form::Pinned, Vec::new()),
        _ => std::cmp::min_by_key(flat(), compressed(), |(_, data)| data.len()),
    }
}

/// A table of offsets, and then the patches. Equal patches are stored once.
fn compress(indices: &[u32], grid: Grid, group_tiles: u32) -> Vec<u8> {
    let patches = Rect::sized(
        grid.columns.div_ceil(PATCH_SIDE),
        grid.rows.div_ceil(PATCH_SIDE),
    );
    let table_len = (grid.frames * patches.width * patches.height) as usize * PATCH_OFFSET_BYTES;
    let (mut table, mut bodies) = (Vec::new(), Vec::new());
    let mut offsets = HashMap::new();
    for frame in indices.chunks((grid.columns * grid.rows) as usize) {
        for (across, down) in patches.cells() {
            let (x, y) = (across * PATCH_SIDE, down * PATCH_SIDE);
            let (width, height) = (
                PATCH_SIDE.min(grid.columns - x),
                PATCH_SIDE.min(grid.rows - y),
            );
            let cells = Rect {
                x,
                y,
                width,
                height,
            }
            .cells();
            let cells: Vec<_> = cells
                .map(|(x, y)| frame[(y * grid.columns + x) as usize])
                .collect();
            let offset = offsets
                .entry((width, cells))
                .or_insert_with_key(|(_, cells)| {
                    let offset = table_len + bodies.len();
                    bodies.extend(encode_patch(cells, width as usize, bits_for(group_tiles)));
                    offset
                });
            table.extend(&offset.to_le_bytes()[..PATCH_OFFSET_BYTES]);
        }
    }
    table.append(&mut bodies);
    table
}

/// One operation, which fills `len` cells.
#[derive(Clone, Copy)]
struct Step {
    operation: u32,
    operand: Code,
    len: usize,
}

/// A value, and how many bits it takes.
type Code = (u64, u32);

const NO_OPERAND: Code = (0, 0);

impl Step {
    fn codes(self) -> [Code; 3] {
        let ones = self.operation;
        let prefix = ((1 << ones) - 1, (ones + 1).min(op::SKIP));
        [prefix, self.operand, number(self.len as u32)]
    }

    fn bits(self) -> usize {
        self.codes().iter().map(|&(_, bits)| bits as usize).sum()
    }
}

/// The code for a number from 1 up.
fn number(value: u32) -> Code {
    let len = value.ilog2();
    let ones = (1 << len) - 1;
    (ones | (u64::from(value) & ones) << (len + 1), 2 * len + 1)
}

fn encode_patch(cells: &[u32], width: usize, index_bits: u32) -> Vec<u8> {
    // Tiles are numbered as they first appear, so a patch's new ones ascend, and each is above all
    // before it. The first of those may still be an old tile, so each is tried as the start.
    let mut highest = None;
    let records = cells.iter().filter(|&&cell| {
        let is_record = Some(cell) > highest;
        highest = highest.max(Some(cell));
        is_record
    });
    let attempts = records
        .take(4)
        .map(|&fresh| encode_from(cells, width, index_bits, fresh));
    attempts.min_by_key(Vec::len).expect("a patch has a cell")
}

fn encode_from(cells: &[u32], width: usize, index_bits: u32, mut fresh: u32) -> Vec<u8> {
    let mut codes = vec![(fresh.into(), index_bits)];
    let mut done = 0;
    while done < cells.len() {
        let step = best_step(cells, done, width, index_bits, fresh);
        codes.extend(step.codes());
        if matches!(step.operation, op::FRESH | op::SKIP) {
            fresh = cells[done] + step.len as u32;
        }
        done += step.len;
    }
    let bits: Vec<u8> = (codes.into_iter())
        .flat_map(|(value, bits)| (0..bits).map(move |bit| (value >> bit & 1) as u8))
        .collect();
    let byte = |bits: &[u8]| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit);
    bits.chunks(8).map(byte).collect()
}

/// The step that saves most over spelling its cells out.
fn best_step(cells: &[u32], done: usize, width: usize, index_bits: u32, fresh: u32) -> Step {
    let rest = &cells[done..];
    let index = rest[0];
    let len = (rest.iter().zip(index..))
        .take_while(|&(&cell, next)| cell == next)
        .count();
    let (operation, operand) = match index.checked_sub(fresh) {
        Some(0) => (op::FRESH, NO_OPERAND),
        Some(skipped) => (op::SKIP, number(skipped)),
        None => (op::LITERAL, (index.into(), index_bits)),
    };
    let ascending = Step {
        operation,
        operand,
        len,
    };
    let copies = (0..done)
        .filter(|&source| cells[source] == rest[0])
        .map(|source| {
            let len = (rest.iter().zip(&cells[source..]))
                .take_while(|(cell, earlier)| cell == earlier)
                .count();
            let (operation, operand) = match done - source {
                1 => (op::LEFT, NO_OPERAND),
                distance if distance == width => (op::UP, NO_OPERAND),
                _ => (op::COPY, (source as u64, bits_for(done as u32))),
            };
            Step {
                operation,
                operand,
                len,
            }
        });
    let saving =
        |step: &Step| (step.len * index_bits.max(8) as usize) as isize - step.bits() as isize;
    copies.fold(ascending, |best, step| {
        std::cmp::max_by_key(step, best, saving)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pack::MAX_GROUP_TILES;
    use crate::pack::indices::decode_patch;

    #[test]
    fn both_forms_reach_the_last_tile_of_the_largest_group() {
        let cells = [0, MAX_GROUP_TILES - 1, 1 << 16, 5];
        let grid = Grid {
            columns: 2,
            rows: 2,
            frames: 1,
            frames_across: 1,
        };
        let (_, flat) = encode(&cells, grid, MAX_GROUP_TILES, Some(Form::Flat));
        assert_eq!(flat, [0, 0, 0, 255, 255, 15, 0, 0, 1, 5, 0, 0]);

        let mut bytes = encode_from(&cells, 2, bits_for(MAX_GROUP_TILES), 0).into_iter();
        let mut decoded = [0; 4];
        decode_patch(&mut decoded, 2, MAX_GROUP_TILES, || {
            Ok(bytes.next().unwrap())
        })
        .unwrap();
        assert_eq!((decoded, bytes.len()), (cells, 0));
    }
}
