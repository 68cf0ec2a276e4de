//! The index's records, as bytes. `docs/slots.md` gives the same layout as a table.

use crate::pack::GroupId;
use crate::slots::{Geometry, Label};

pub const RECORD: usize = 64;
pub const VERSION: u16 = 1;
const MAGIC: &[u8; 4] = b"MPSL";
const LABEL_AT: usize = 31;
const CRC_AT: usize = 60;

pub type Bytes = [u8; RECORD];

/// What the index knows of a physical slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SlotState {
    /// The game, and its virtual slot.
    pub owner: Option<(Label, u8)>,
    pub groups: u8,
    /// Whether the bytes after the last group may have been written.
    pub torn: bool,
    pub erasures: u32,
    /// The number of the last launch that used the slot.
    pub launch: u32,
}

/// What the index knows of a whole group.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub id: GroupId,
    pub name: Label,
    pub tiles: u32,
    pub key_colour: Option<u16>,
    pub crc: u32,
}

/// The start of an erase block of tiles, of which the index's idle half holds a copy.
#[derive(Clone, Copy, Debug)]
pub struct Rescue {
    pub offset: u32,
    pub len: u32,
    pub crc: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Record {
    Slot(u8, SlotState),
    Group(u8, Entry),
    Rescue(Rescue),
}

impl Record {
    pub fn encode(&self, sequence: u64) -> Bytes {
        let bytes = match *self {
            Self::Slot(slot, state) => {
                let (game, number) = state.owner.unzip();
                let flags = [
                    b'S',
                    slot,
                    game.is_some().into(),
                    number.unwrap_or(0),
                    state.groups,
                    state.torn.into(),
                ];
                labelled(
                    game,
                    &[
                        &flags,
                        &state.erasures.to_le_bytes(),
                        &state.launch.to_le_bytes(),
                    ],
                )
            }
            Self::Group(slot, entry) => labelled(
                Some(entry.name),
                &[
                    &[b'G', slot, entry.key_colour.is_some().into()],
                    &entry.key_colour.unwrap_or(0).to_le_bytes(),
                    &entry.tiles.to_le_bytes(),
                    &entry.crc.to_le_bytes(),
                    &entry.id.to_bytes(),
                ],
            ),
            Self::Rescue(Rescue { offset, len, crc }) => joined(&[
                b"R",
                &offset.to_le_bytes(),
                &len.to_le_bytes(),
                &crc.to_le_bytes(),
            ]),
        };
        sealed(bytes, &sequence.to_le_bytes())
    }

    pub fn decode(bytes: &Bytes, sequence: u64) -> Option<Self> {
        if sealed(*bytes, &sequence.to_le_bytes()) != *bytes {
            return None;
        }
        let word = |at| u32::from_le_bytes(field(bytes, at));
        let text = bytes[LABEL_AT + 1..CRC_AT].get(..bytes[LABEL_AT].into())?;
        let name = Label::new(str::from_utf8(text).ok()?);
        Some(match bytes[0] {
            b'S' => Self::Slot(
                bytes[1],
                SlotState {
                    owner: (bytes[2] != 0).then_some((name, bytes[3])),
                    groups: bytes[4],
                    torn: bytes[5] != 0,
                    erasures: word(6),
                    launch: word(10),
                },
            ),
            b'G' => Self::Group(
                bytes[1],
                Entry {
                    key_colour: (bytes[2] != 0).then_some(u16::from_le_bytes(field(bytes, 3))),
                    tiles: word(5),
                    crc: word(9),
                    id: GroupId::from_bytes(field(bytes, 13)),
                    name,
                },
            ),
            b'R' => Self::Rescue(Rescue {
                offset: word(1),
                len: word(5),
                crc: word(9),
            }),
            _ => return None,
        })
    }
}

pub fn header(sequence: u64, geometry: &Geometry, stride: u32, erase_size: u32) -> Bytes {
    let bytes = joined(&[
        MAGIC,
        &VERSION.to_le_bytes(),
        &sequence.to_le_bytes(),
        &stride.to_le_bytes(),
        &erase_size.to_le_bytes(),
        &geometry.bytes(1).to_le_bytes(),
        &geometry.tiles_per_slot.to_le_bytes(),
        &geometry.group_padding.to_le_bytes(),
        &[geometry.groups_per_slot, geometry.slots, geometry.banks],
    ]);
    sealed(bytes, &[])
}

/// The version and sequence number of a whole header.
pub fn read_header(bytes: &Bytes) -> Option<(u16, u64)> {
    (bytes.starts_with(MAGIC) && sealed(*bytes, &[]) == *bytes).then(|| {
        (
            u16::from_le_bytes(field(bytes, 4)),
            u64::from_le_bytes(field(bytes, 6)),
        )
    })
}

fn joined(fields: &[&[u8]]) -> Bytes {
    let (mut bytes, mut at) = ([0; RECORD], 0);
    for field in fields {
        bytes[at..at + field.len()].copy_from_slice(field);
        at += field.len();
    }
    bytes
}

fn labelled(label: Option<Label>, fields: &[&[u8]]) -> Bytes {
    let mut bytes = joined(fields);
    let text = label.as_ref().map_or("", Label::as_str);
    bytes[LABEL_AT] = text.len() as u8;
    bytes[LABEL_AT + 1..][..text.len()].copy_from_slice(text.as_bytes());
    bytes
}

fn sealed(mut bytes: Bytes, salt: &[u8]) -> Bytes {
    let mut crc = crc32fast::Hasher::new();
    crc.update(salt);
    crc.update(&bytes[..CRC_AT]);
    bytes[CRC_AT..].copy_from_slice(&crc.finalize().to_le_bytes());
    bytes
}

fn field<const N: usize>(bytes: &Bytes, at: usize) -> [u8; N] {
    core::array::from_fn(|i| bytes[at + i])
}
