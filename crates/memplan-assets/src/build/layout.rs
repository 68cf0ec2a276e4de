//! Laying packed groups out as a file.

use std::collections::BTreeMap;

use super::error::ensure;
use super::group::PackedGroup;
use super::names::Names;
use super::sheet::Timeline;
use super::{BuildError, Built, GroupSummary};
use crate::pack::format::{
    ANIMATION_BYTES, BLOB_BYTES, FIRST_VERSION, GROUP_BYTES, IMAGE_BYTES, MAGIC, VERSION,
    block_checksum,
};
use crate::pack::{BLOCK_BYTES, Form};

const RECORD_BYTES: [usize; 4] = [GROUP_BYTES, IMAGE_BYTES, BLOB_BYTES, ANIMATION_BYTES];

/// The fields of each table's records, without the offsets of their names. A map keeps them in the
/// order of those names.
type Tables<'a> = [BTreeMap<&'a str, Vec<u8>>; 4];

pub(super) fn lay_out(mut groups: Vec<PackedGroup<'_>>) -> Result<Built, BuildError> {
    groups.sort_by_key(|group| &group.source.label.name);
    let names = names(&groups);
    let mut pack = vec![
        0;
        names_offset(&names)
            + names
                .iter()
                .flatten()
                .map(|label| 1 + label.name.len())
                .sum::<usize>()
    ];
    let mut tables = Tables::default();
    for (number, group) in groups.iter().enumerate() {
        append_group(&mut pack, &mut tables, number as u16, group);
    }
    let [_, images, _, animations] = &mut tables;
    let numbers: BTreeMap<_, _> = images.keys().copied().zip(0..=u16::MAX).collect();
    for image in groups.iter().flat_map(|group| &group.source.images) {
        for (label, timeline) in &image.animations {
            let fields = append_steps(&mut pack, numbers[image.label.name.as_str()], timeline);
            animations.insert(&label.name, fields);
        }
    }
    let directory = directory(&names, &tables, pack.len() as u32);
    pack[..directory.len()].copy_from_slice(&directory);

    let blocks = (0..).zip(pack.chunks(BLOCK_BYTES));
    let checksums: Vec<u8> = blocks
        .flat_map(|(number, block)| block_checksum(number, block))
        .collect();
    pack.extend(checksums);
    ensure!(
        u32::try_from(pack.len()).is_ok(),
        "the pack would take 4 GiB or more; split it"
    );
    Ok(Built {
        bytes: pack,
        groups: groups.iter().map(summarise).collect(),
        names,
    })
}

fn names(packed: &[PackedGroup<'_>]) -> Names {
    let mut names = Names::default();
    let [groups, images, blobs, animations] = &mut names;
    for group in packed.iter().map(|group| group.source) {
        groups.push(group.label.clone());
        blobs.extend(group.blobs.iter().map(|blob| blob.label.clone()));
        for image in &group.images {
            images.push(image.label.clone());
            animations.extend(image.animations.iter().map(|(label, _)| label.clone()));
        }
    }
    for labels in &mut names {
        labels.sort_by(|one, other| one.name.cmp(&other.name));
    }
    names
}

/// The size of the header and the tables.
fn names_offset(names: &Names) -> usize {
    let tables = names.iter().zip(RECORD_BYTES);
    header(names, 0).len()
        + tables
            .map(|(labels, bytes)| labels.len() * bytes)
            .sum::<usize>()
}

/// Appends a group's data to the pack, and its records to the tables.
fn append_group<'a>(
    pack: &mut Vec<u8>,
    [groups, images, blobs, _]: &mut Tables<'a>,
    number: u16,
    group: &PackedGroup<'a>,
) {
    let mut append = |bytes: &[u8], align: u32| {
        let offset = pack.len().next_multiple_of(align as usize);
        pack.resize(offset, 0);
        pack.extend(bytes);
        offset as u32
    };
    for image in &group.images {
        let start = match image.form {
            Form::Pinned => image.first_tile,
            Form::Flat | Form::Compressed => append(&image.data, 1),
        };
        let (width, height) = image.source.frame;
        let mut fields = [&number.to_le_bytes()[..], &[image.form as u8]].concat();
        for field in [width, height, image.grid.frames, image.grid.frames_across] {
            fields.extend((field as u16).to_le_bytes());
        }
        fields.extend(start.to_le_bytes());
        images.insert(&image.source.label.name, fields);
    }
    let fields = [
        &group.id.to_bytes()[..],
        &[group.source.format as u8, group.key_colour.is_some().into()],
        &group.key_colour.unwrap_or(0).to_le_bytes(),
        &group.tiles.to_le_bytes(),
        &append(&group.stream, 1).to_le_bytes(),
        &(group.stream.len() as u32).to_le_bytes(),
    ];
    groups.insert(&group.source.label.name, fields.concat());
    for blob in &group.source.blobs {
        let fields = [
            &number.to_le_bytes()[..],
            &[blob.align.ilog2() as u8],
            &append(&blob.bytes, blob.align).to_le_bytes(),
            &(blob.bytes.len() as u32).to_le_bytes(),
        ];
        blobs.insert(&blob.label.name, fields.concat());
    }
}

/// Appends an animation's steps to the pack, and gives its record.
fn append_steps(pack: &mut Vec<u8>, image: u16, timeline: &Timeline) -> Vec<u8> {
    let offset = pack.len() as u32;
    let mut end = 0u32;
    for step in &timeline.steps {
        end += step.milliseconds;
        pack.extend((step.frame as u16).to_le_bytes());
        pack.extend(end.to_le_bytes());
    }
    let fields = [
        &image.to_le_bytes()[..],
        &[timeline.looping.into()],
        &(timeline.steps.len() as u16).to_le_bytes(),
        &end.to_le_bytes(),
        &offset.to_le_bytes(),
    ];
    fields.concat()
}

fn header(names: &Names, body_len: u32) -> Vec<u8> {
    let [groups, images, blobs, animations] = names
        .each_ref()
        .map(|labels| (labels.len() as u16).to_le_bytes());
    let (version, more) = match animations {
        [0, 0] => (FIRST_VERSION, &[][..]),
        _ => (VERSION, &animations[..]),
    };
    [
        &MAGIC[..],
        &version.to_le_bytes(),
        &groups,
        &images,
        &blobs,
        &body_len.to_le_bytes(),
        more,
    ]
    .concat()
}

/// The header, the tables and the names.
fn directory(names: &Names, tables: &Tables<'_>, body_len: u32) -> Vec<u8> {
    let mut out = header(names, body_len);
    let mut name_offset = names_offset(names);
    for (name, fields) in tables.iter().flatten() {
        out.extend((name_offset as u32).to_le_bytes());
        out.extend(fields);
        name_offset += 1 + name.len();
    }
    for (name, _) in tables.iter().flatten() {
        out.push(name.len() as u8);
        out.extend(name.as_bytes());
    }
    out
}

fn summarise(group: &PackedGroup<'_>) -> GroupSummary {
    let source = group.source;
    GroupSummary {
        name: source.label.name.clone(),
        id: group.id,
        format: source.format,
        tiles: group.tiles,
        images: source
            .images
            .iter()
            .map(|image| image.label.name.clone())
            .collect(),
        blobs: source
            .blobs
            .iter()
            .map(|blob| blob.label.name.clone())
            .collect(),
        stream_bytes: group.stream.len(),
        index_bytes: group.images.iter().map(|image| image.data.len()).sum(),
        blob_bytes: source.blobs.iter().map(|blob| blob.bytes.len()).sum(),
    }
}
