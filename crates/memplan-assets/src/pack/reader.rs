//! An open pack: its directory, streams and blobs.

pub(super) mod numbers;

use core::cmp::Ordering;
use core::fmt;

use memplan::Arena;

use super::cache::{Cache, CacheStats};
use super::format::{
    ANIMATION_BYTES, BLOB_BYTES, COUNT_BYTES, FIRST_VERSION, Fields, GROUP_BYTES, HEADER_BYTES,
    IMAGE_BYTES, MAGIC, VERSION,
};
use super::{Animation, Blob, Group, Image, Name, PackError, Storage};

/// Every record starts with the offset of its name.
const NAME_FIELD: usize = 4;

/// A pack, read through a block cache of a fixed size.
///
/// ```
#[doc = include_str!("example.txt")]
/// let wall = pack.image("wall")?;
/// assert_eq!(wall.group, pack.group("cave")?);
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
pub struct Pack<'m, S> {
    pub(super) cache: Cache<'m, S>,
    groups: Table,
    images: Table,
    blobs: Table,
    animations: Table,
}

/// Records of one kind, sorted by name.
#[derive(Clone, Copy)]
struct Table {
    kind: &'static str,
    start: u32,
    count: u32,
    record_bytes: u32,
}

impl Table {
    fn end(self) -> u32 {
        self.start + self.count * self.record_bytes
    }

    fn offset(self, index: u32) -> Result<u64, PackError> {
        (index < self.count)
            .then(|| (self.start + index * self.record_bytes).into())
            .ok_or(PackError::NotFound(self.kind))
    }
}

impl<'m, S: Storage> Pack<'m, S> {
    /// Opens the pack in `storage`, with a cache of `cache_blocks` blocks (one at the least) that
    /// take 528 B of `arena` each. Only the first block is read and checked here.
    pub fn open(
        mut storage: S,
        arena: &'m Arena<'_>,
        cache_blocks: usize,
    ) -> Result<Self, PackError> {
        if storage.size()? < HEADER_BYTES as u64 {
            return Err(PackError::NotAPack);
        }
        let mut header = [0; HEADER_BYTES];
        storage.read_at(0, &mut header)?;
        let mut fields = Fields(&header);
        if fields.bytes() != MAGIC {
            return Err(PackError::NotAPack);
        }
        let version = fields.u16();
        if !(FIRST_VERSION..=VERSION).contains(&version) {
            return Err(PackError::Version(version));
        }
        let (group_count, image_count, blob_count) = (fields.u16(), fields.u16(), fields.u16());
        let mut cache = Cache::new(storage, fields.u32(), arena, cache_blocks)?;
        cache.scan(0, HEADER_BYTES, |_| ())?;
        let (header_bytes, animation_count) = match version {
            FIRST_VERSION => (HEADER_BYTES, 0),
            _ => (
                HEADER_BYTES + COUNT_BYTES,
                u16::from_le_bytes(cache.array(HEADER_BYTES as u64)?),
            ),
        };
        let table = |kind, start, count: u16, record_bytes: usize| Table {
            kind,
            start,
            count: count.into(),
            record_bytes: record_bytes as u32,
        };
        let groups = table("group", header_bytes as u32, group_count, GROUP_BYTES);
        let images = table("image", groups.end(), image_count, IMAGE_BYTES);
        let blobs = table("blob", images.end(), blob_count, BLOB_BYTES);
        let animations = table("animation", blobs.end(), animation_count, ANIMATION_BYTES);
        cache.bound(0, animations.end().into())?;
        Ok(Self {
            cache,
            groups,
            images,
            blobs,
            animations,
        })
    }

    /// The group with this name.
    pub fn group(&mut self, name: &str) -> Result<Group, PackError> {
        let index = self.find(self.groups, name)?;
        self.read_group(index)
    }

    /// The image with this name.
    pub fn image(&mut self, name: &str) -> Result<Image, PackError> {
        let index = self.find(self.images, name)?;
        Ok(self.image_at(index)?.1)
    }

    /// The blob with this name.
    pub fn blob(&mut self, name: &str) -> Result<Blob, PackError> {
        let index = self.find(self.blobs, name)?;
        Ok(self.blob_at(index)?.1)
    }

    /// The animation with this name.
    pub fn animation(&mut self, name: &str) -> Result<Animation, PackError> {
        let index = self.find(self.animations, name)?;
        Ok(self.animation_at(index)?.1)
    }

    /// How many groups there are.
    pub fn group_count(&self) -> u32 {
        self.groups.count
    }

    /// How many images there are.
    pub fn image_count(&self) -> u32 {
        self.images.count
    }

    /// How many blobs there are.
    pub fn blob_count(&self) -> u32 {
        self.blobs.count
    }

    /// How many animations there are.
    pub fn animation_count(&self) -> u32 {
        self.animations.count
    }

    /// The group that comes at `index` in the order of their names.
    pub fn group_at(&mut self, index: u32) -> Result<(Name, Group), PackError> {
        Ok((self.name(self.groups, index)?, self.read_group(index)?))
    }

    /// The image that comes at `index` in the order of their names.
    pub fn image_at(&mut self, index: u32) -> Result<(Name, Image), PackError> {
        let image = self.read_image(index)?;
        Ok((self.name(self.images, index)?, image))
    }

    /// The blob that comes at `index` in the order of their names.
    pub fn blob_at(&mut self, index: u32) -> Result<(Name, Blob), PackError> {
        let record: [u8; BLOB_BYTES] = self.cache.array(self.blobs.offset(index)?)?;
        let mut fields = Fields(&record[NAME_FIELD..]);
        let blob = Blob::parse(self.owner(fields.u16())?, fields)?;
        self.cache.bound(blob.offset.into(), blob.len.into())?;
        Ok((self.name(self.blobs, index)?, blob))
    }

    /// The animation that comes at `index` in the order of their names.
    pub fn animation_at(&mut self, index: u32) -> Result<(Name, Animation), PackError> {
        let record: [u8; ANIMATION_BYTES] = self.cache.array(self.animations.offset(index)?)?;
        let mut fields = Fields(&record[NAME_FIELD..]);
        let image = fields.u16().into();
        if image >= self.images.count {
            return Err(PackError::Damaged("an image's number"));
        }
        let animation = Animation::parse(self.read_image(image)?, fields)?;
        Ok((self.name(self.animations, index)?, animation))
    }

    /// Fills `out` with a group's compressed tile stream from `offset` on.
    pub fn read_stream(
        &mut self,
        group: &Group,
        offset: u32,
        out: &mut [u8],
    ) -> Result<(), PackError> {
        self.read_within(group.stream_offset, group.stream_bytes, offset, out)
    }

    /// Fills `out` with a blob's bytes from `offset` on.
    pub fn read_blob(&mut self, blob: &Blob, offset: u32, out: &mut [u8]) -> Result<(), PackError> {
        self.read_within(blob.offset, blob.len, offset, out)
    }

    /// Checks every block against its checksum now, rather than when it is first needed.
    pub fn verify(&mut self) -> Result<(), PackError> {
        let len = self.cache.body_len as usize;
        self.cache.scan(0, len, |_| ())
    }

    /// The cache's hits and misses since the pack was opened.
    pub fn cache_stats(&self) -> CacheStats {
        self.cache.stats
    }

    fn read_within(
        &mut self,
        start: u32,
        len: u32,
        offset: u32,
        out: &mut [u8],
    ) -> Result<(), PackError> {
        if u64::from(offset) + out.len() as u64 > len.into() {
            return Err(PackError::OutOfRange("the span to read"));
        }
        self.cache.read(u64::from(start) + u64::from(offset), out)
    }

    fn read_group(&mut self, index: u32) -> Result<Group, PackError> {
        let record: [u8; GROUP_BYTES] = self.cache.array(self.groups.offset(index)?)?;
        let group = Group::parse(Fields(&record[NAME_FIELD..]))?;
        (self.cache).bound(group.stream_offset.into(), group.stream_bytes.into())?;
        Ok(group)
    }

    fn read_image(&mut self, index: u32) -> Result<Image, PackError> {
        let record: [u8; IMAGE_BYTES] = self.cache.array(self.images.offset(index)?)?;
        let mut fields = Fields(&record[NAME_FIELD..]);
        Image::parse(self.owner(fields.u16())?, fields)
    }

    fn owner(&mut self, index: u16) -> Result<Group, PackError> {
        if u32::from(index) >= self.groups.count {
            return Err(PackError::Damaged("a group's number"));
        }
        self.read_group(index.into())
    }

    fn name(&mut self, table: Table, index: u32) -> Result<Name, PackError> {
        let offset = u64::from(u32::from_le_bytes(self.cache.array(table.offset(index)?)?));
        let [len] = self.cache.array(offset)?;
        Name::read(len, |text| self.cache.read(offset + 1, text))
    }

    fn find(&mut self, table: Table, name: &str) -> Result<u32, PackError> {
        let (mut low, mut high) = (0, table.count);
        while low < high {
            let middle = low.midpoint(high);
            match name.cmp(&self.name(table, middle)?) {
                Ordering::Less => high = middle,
                Ordering::Equal => return Ok(middle),
                Ordering::Greater => low = middle + 1,
            }
        }
        Err(PackError::NotFound(table.kind))
    }
}

impl<'a> Pack<'_, &'a [u8]> {
    /// A blob where it lies in the pack, checked and at its alignment, without a copy.
    pub fn blob_in_place(&mut self, blob: &Blob) -> Result<&'a [u8], PackError> {
        (self.cache).scan(blob.offset.into(), blob.len as usize, |_| ())?;
        let bytes = &self.cache.storage[blob.offset as usize..][..blob.len as usize];
        let aligned = bytes.as_ptr().addr().is_multiple_of(blob.align as usize);
        (aligned.then_some(bytes)).ok_or(PackError::Misaligned { align: blob.align })
    }
}

impl<S> fmt::Debug for Pack<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pack")
            .field("groups", &self.groups.count)
            .field("images", &self.images.count)
            .field("blobs", &self.blobs.count)
            .field("animations", &self.animations.count)
            .finish_non_exhaustive()
    }
}
