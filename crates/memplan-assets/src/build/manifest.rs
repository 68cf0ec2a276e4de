//! The TOML manifest.

use std::fs;
use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use super::BuildError;
use super::error::ensure;
use super::input::{Asset, Kind, Plan, PlannedGroup, name_of};
use crate::pack::{Form, PixelFormat};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    #[serde(default)]
    group: Vec<GroupEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[group]] table")]
struct GroupEntry {
    name: Spanned<String>,
    format: Option<PixelFormat>,
    #[serde(default)]
    image: Vec<ImageEntry>,
    #[serde(default)]
    blob: Vec<BlobEntry>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table such as { path = \"hero.png\" }"
)]
struct ImageEntry {
    path: Spanned<String>,
    name: Option<String>,
    frame: Option<Spanned<Vec<u32>>>,
    form: Option<Form>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table such as { path = \"theme.ogg\" }"
)]
struct BlobEntry {
    path: Spanned<String>,
    name: Option<String>,
    align: Option<u32>,
}

/// A manifest's text, which turns spans into places.
struct Source<'a> {
    path: &'a Path,
    line_starts: Vec<usize>,
}

/// Adds the groups of the manifest at `path` to `plan`.
pub(super) fn read(path: &Path, format: PixelFormat, plan: &mut Plan) -> Result<(), BuildError> {
    let bytes = fs::read(path).map_err(|error| BuildError::new(error).at(path.display()))?;
    // This follows a byte-order mark to UTF-16.
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let newlines = text.match_indices('\n').map(|(offset, _)| offset + 1);
    let source = Source {
        path,
        line_starts: [0].into_iter().chain(newlines).collect(),
    };
    if let Some(offset) = text.find(char::REPLACEMENT_CHARACTER).filter(|_| malformed) {
        return Err(BuildError::new("this is not UTF-8; save the file as UTF-8")
            .at(source.place(offset..offset)));
    }
    let manifest: Manifest = toml::from_str(&text).map_err(|error| {
        BuildError::new(error.message()).at(source.place(error.span().unwrap_or(0..0)))
    })?;
    ensure!(
        !manifest.group.is_empty(),
        "{}: the manifest has no groups; start one with [[group]]",
        source.place(0..0)
    );
    for group in manifest.group {
        let origin = source.place(group.name.span());
        let name = group.name.into_inner();
        let mut assets = Vec::new();
        for image in group.image {
            assets.extend(source.images(image, plan)?);
        }
        assets.extend(group.blob.into_iter().map(|blob| {
            source.asset(
                &blob.path,
                blob.name,
                Kind::Blob {
                    align: blob.align.unwrap_or(1),
                },
            )
        }));
        ensure!(
            !assets.is_empty(),
            "{origin}: group `{name}` is empty; add a [[group.image]] or a [[group.blob]]"
        );
        let format = group.format.unwrap_or(format);
        plan.groups.push(PlannedGroup {
            name,
            origin: Some(origin),
            format,
            assets,
        });
    }
    Ok(())
}

impl Source<'_> {
    fn place(&self, span: Range<usize>) -> String {
        let line = self
            .line_starts
            .partition_point(|&start| start <= span.start);
        format!("{}:{line}", self.path.display())
    }

    /// The image that an entry names, or all those in the folder that it names.
    fn images(&self, entry: ImageEntry, plan: &mut Plan) -> Result<Vec<Asset>, BuildError> {
        let size = |frame: Spanned<Vec<u32>>| match frame.get_ref()[..] {
            [width, height] => Ok((width, height)),
            _ => Err(BuildError::new("a frame is [width, height]").at(self.place(frame.span()))),
        };
        let kind = Kind::Image {
            frame: entry.frame.map(size).transpose()?,
            form: entry.form,
        };
        let asset = self.asset(&entry.path, entry.name, kind);
        if asset.path.is_dir() {
            (plan.search(&asset)).map_err(|error| error.at(self.place(entry.path.span())))
        } else {
            Ok(vec![asset])
        }
    }

    fn asset(&self, path: &Spanned<String>, name: Option<String>, kind: Kind) -> Asset {
        // A manifest means the same on every system.
        let relative = path.get_ref().replace('\\', "/");
        Asset {
            name: name.unwrap_or_else(|| name_of(Path::new(&relative))),
            path: self.path.parent().unwrap_or(Path::new("")).join(relative),
            origin: Some(self.place(path.span())),
            kind,
        }
    }
}
