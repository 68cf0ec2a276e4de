//! A device's physical slots, and the tiles in them.

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde::{Deserialize, Serialize};

#[derive(Debug, Deserialize, Serialize)]
pub struct Slot {
    pub capacity: u32,
    pub game: Option<String>,
    pub erasures: u32,
    pub groups: Vec<Group>,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Group {
    pub name: String,
    pub first: u32,
    pub count: u32,
    pub tiles: Vec<String>,
}

impl Slot {
    pub(super) fn validate(&self) -> Result<()> {
        let mut free_from = 0;
        for group in &self.groups {
            let name = &group.name;
            ensure!(
                u64::from(group.first) >= free_from,
                "group `{name}` starts before the one before it ends"
            );
            free_from = u64::from(group.first) + u64::from(group.count);
            ensure!(
                free_from <= self.capacity.into(),
                "group `{name}` ends past the slot"
            );
            ensure!(
                group.tiles.len() <= group.count as usize,
                "group `{name}` has more `tiles` than its `count`"
            );
            for (index, tile) in group.tiles.iter().enumerate() {
                validate_tile(tile).with_context(|| format!("tile {index} of group `{name}`"))?;
            }
        }
        Ok(())
    }
}

fn validate_tile(text: &str) -> Result<()> {
    let bytes = (STANDARD_NO_PAD.decode(text).ok()).context("it is not base64")?;
    let colours = bytes.first().map_or(0, |&count| usize::from(count));
    ensure!((1..=64).contains(&colours), "it has {colours} colours");
    let bits = colours.next_power_of_two().ilog2() as usize;
    let indices = (bytes.get(1 + 4 * colours..))
        .filter(|indices| indices.len() == 8 * bits)
        .context("its length does not fit its colours")?;
    let bit = |at: usize| usize::from(indices[at / 8] >> (7 - at % 8) & 1);
    let index = |pixel| (0..bits).fold(0, |high, at| high << 1 | bit(pixel * bits + at));
    ensure!(
        (0..64).all(|pixel| index(pixel) < colours),
        "a pixel's colour is not listed"
    );
    Ok(())
}
