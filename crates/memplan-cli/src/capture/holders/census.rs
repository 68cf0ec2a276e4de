//! Owners and what they held, decoded from flat lists of numbers.
//!
//! A list whose sum would overflow is refused, so any part of one can be added up unchecked.

use std::ops::Deref;

use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(try_from = "Vec<i64>")]
pub struct Owners(Vec<Owner>);

/// A backtrace, a tag, and the stretch between two moments in which the blocks were made.
#[derive(Debug)]
pub struct Owner {
    pub path: u32,
    pub tag: Option<u32>,
    pub moments_before: u32,
    pub allocations: u64,
    pub most_in_a_frame: u64,
}

/// What every owner held at one instant.
#[derive(Debug, Deserialize)]
pub struct Census {
    /// The frame, or for a sample of the history, the time by its clock.
    #[serde(alias = "at")]
    pub frame: u64,
    pub total: u64,
    /// In the order of the owners.
    #[serde(deserialize_with = "held")]
    pub held: Vec<Held>,
}

#[derive(Clone, Copy, Debug)]
pub struct Held {
    pub owner: u32,
    pub bytes: u64,
    pub blocks: u64,
}

impl Census {
    /// The bytes and blocks of one owner.
    pub fn of(&self, owner: u32) -> (u64, u64) {
        let found = self.held.binary_search_by_key(&owner, |it| it.owner);
        found.map_or((0, 0), |at| (self.held[at].bytes, self.held[at].blocks))
    }
}

impl Deref for Owners {
    type Target = [Owner];

    fn deref(&self) -> &[Owner] {
        &self.0
    }
}

impl TryFrom<Vec<i64>> for Owners {
    type Error = String;

    fn try_from(numbers: Vec<i64>) -> Result<Self, String> {
        let (rows, []) = numbers.as_chunks() else {
            return Err("`owners` does not have five numbers for each".into());
        };
        let (mut path, mut sums) = (0u32, [0u64; 2]);
        let mut decode = |[step, tag, moments_before, allocations, most]: [i64; 5]| {
            path = step.checked_add(path.into())?.try_into().ok()?;
            let owner = Owner {
                path,
                tag: u32::try_from(tag).ok()?.checked_sub(1),
                moments_before: moments_before.try_into().ok()?,
                allocations: allocations.try_into().ok()?,
                most_in_a_frame: most.try_into().ok()?,
            };
            add(&mut sums, [owner.allocations, owner.most_in_a_frame])?;
            Some(owner)
        };
        let owners = rows.iter().enumerate().map(|(index, &row)| {
            decode(row).ok_or_else(|| format!("owner {index} has a number out of range"))
        });
        owners.collect::<Result<_, _>>().map(Self)
    }
}

fn held<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<Held>, D::Error> {
    decode_held(&Vec::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

fn decode_held(numbers: &[u64]) -> Result<Vec<Held>, &'static str> {
    let (rows, []) = numbers.as_chunks() else {
        return Err("a census does not have three numbers for each owner");
    };
    let (mut held, mut sums) = (Vec::<Held>::with_capacity(rows.len()), [0; 2]);
    for &[step, bytes, blocks] in rows {
        let before = held.last().map(|it| it.owner);
        if before.is_some() && step == 0 {
            return Err("a census lists an owner twice");
        }
        let owner = (u32::try_from(step).ok())
            .and_then(|step| step.checked_add(before.unwrap_or(0)))
            .ok_or("a census has an owner that is not listed")?;
        add(&mut sums, [bytes, blocks]).ok_or("a census adds up to more than 64 bits hold")?;
        held.push(Held {
            owner,
            bytes,
            blocks,
        });
    }
    Ok(held)
}

fn add(sums: &mut [u64; 2], [first, second]: [u64; 2]) -> Option<()> {
    *sums = [sums[0].checked_add(first)?, sums[1].checked_add(second)?];
    Some(())
}
