//! Laying packed groups out as a file.

use super::error::ensure;
use super::group::PackedGroup;
use super::{BuildError, Built, GroupSummary};
use crate::pack::format::{
    BLOB_BYTES, GROUP_BYTES, HEADER_BYTES, IMAGE_BYTES, MAGIC, VERSION, block_checksum,
};
use crate::pack::{BLOCK_BYTES, Form};

/// A record of the directory, without the offset of its name.
struct Record<'a> {
    name: &'a str,
    fields: Vec<u8>,
}

pub(super) fn lay_out(mut groups: Vec<PackedGroup<'_>>) -> Result<Built, BuildError> {
    groups.sort_by_key(|group| &group.source.label.name);
    let summaries: Vec<_> = groups.iter().map(summarise).collect();
    let directory_len = |group: &GroupSummary| {
        let names = [&group.name]
            .into_iter()
            .chain(&group.images)
            .chain(&group.blobs);
        let records =
            GROUP_BYTES + group.images.len() * IMAGE_BYTES + group.blobs.len() * BLOB_BYTES;
        records + names.map(|name| 1 + name.len()).sum::<usize>()
    };
    let mut pack = vec![0; HEADER_BYTES + summaries.iter().map(directory_len).sum::<usize>()];
    let mut tables = [Vec::new(), Vec::new(), Vec::new()];
    for (number, group) in groups.iter().enumerate() {
        append_group(&mut pack, &mut tables, number as u16, group);
    }
    let directory = directory(tables, pack.len() as u32);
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
        groups: summaries,
    })
}

/// Appends a group's data to the pack, and its records to the tables.
fn append_group<'a>(
    pack: &mut Vec<u8>,
    [groups, images, blobs]: &mut [Vec<Record<'a>>; 3],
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
        images.push(Record {
            name: &image.source.label.name,
            fields,
        });
    }
    let fields = [
        &group.id.to_bytes()[..],
        &[group.source.format as u8, group.key_colour.is_some().into()],
        &group.key_colour.unwrap_or(0).to_le_bytes(),
        &group.tiles.to_le_bytes(),
        &append(&group.stream, 1).to_le_bytes(),
        &(group.stream.len() as u32).to_le_bytes(),
    ];
    groups.push(Record {
        name: &group.source.label.name,
        fields: fields.concat(),
    });
    for blob in &group.source.blobs {
        let fields = [
            &number.to_le_bytes()[..],
            &[blob.align.ilog2() as u8],
            &append(&blob.bytes, blob.align).to_le_bytes(),
            &(blob.bytes.len() as u32).to_le_bytes(),
        ];
        blobs.push(Record {
            name: &blob.label.name,
            fields: fields.concat(),
        });
    }
}

/// The header, the three tables and the names.
fn directory(mut tables: [Vec<Record<'_>>; 3], body_len: u32) -> Vec<u8> {
    let mut out = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
    let mut name_offset = HEADER_BYTES;
    for (table, record_bytes) in tables
        .iter_mut()
        .zip([GROUP_BYTES, IMAGE_BYTES, BLOB_BYTES])
    {
        table.sort_by_key(|record| record.name);
        out.extend((table.len() as u16).to_le_bytes());
        name_offset += table.len() * record_bytes;
    }
    out.extend(body_len.to_le_bytes());
    for record in tables.iter().flatten() {
        out.extend((name_offset as u32).to_le_bytes());
        out.extend(&record.fields);
        name_offset += 1 + record.name.len();
    }
    for record in tables.iter().flatten() {
        out.push(record.name.len() as u8);
        out.extend(record.name.as_bytes());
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
