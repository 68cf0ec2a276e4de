//! Pools and handles through serde. No `unsafe`.
//!
//! A pool is a tuple, which no format reorders, so it can be read straight into its slots:
//! the version, the first generation, each used slot's generation, the free slots in their order
//! of reuse, a checksum of all that, and the objects in slot order.

use core::error::Error;
use core::fmt;
use core::marker::PhantomData;

use serde::de::{self, DeserializeSeed, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::table::Rebuild;
use super::{Handle, Pool};
use crate::base::fault::{Shortage, Unmet};
use crate::base::site::Call;
use crate::checks::raise;

const VERSION: u32 = 1;
const PARTS: usize = 6;

/// As the number that [`Handle::to_bits`] gives.
impl<T> Serialize for Handle<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(self.to_bits())
    }
}

impl<'de, T> Deserialize<'de> for Handle<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bits = u64::deserialize(deserializer)?;
        Self::from_bits(bits).ok_or_else(|| {
            de::Error::invalid_value(Unexpected::Unsigned(bits), &"a pool's handle, which is odd")
        })
    }
}

/// The objects, their handles, and the handles that come next. [`Pool::restore`] reads it.
impl<T: Serialize> Serialize for Pool<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let table = &self.table;
        let mut checksum = Checksum::default();
        [VERSION, table.first_generation()]
            .into_iter()
            .chain(table.generations())
            .chain(table.reuse_order())
            .for_each(|number| checksum.add(number));
        let parts = (
            VERSION,
            table.first_generation(),
            Items(|| table.generations()),
            Items(|| table.reuse_order()),
            checksum.value(),
            Items(|| self.values()),
        );
        parts.serialize(serializer)
    }
}

impl<T> Pool<'_, T> {
    /// Replaces what the pool holds with a pool that was serialised, so that its handles work here
    /// and the same ones come next. The pool keeps its own name, budget and bytes.
    ///
    /// If the save is damaged or needs more slots than there are, or an object's code panics, the
    /// pool is left empty. A checksum covers the slots, but not the objects: one that was changed
    /// into another valid object goes unnoticed.
    ///
    /// Inside a larger value, use `&mut Pool` as a `DeserializeSeed`.
    ///
    /// ```
    /// # let [mut today, mut tomorrow] = [[core::mem::MaybeUninit::uninit(); 1024]; 2];
    /// let mut scores = memplan::Pool::new("scores", &mut today);
    /// let best = scores.insert(9000);
    /// let save = serde_json::to_string(&scores)?;
    ///
    /// let mut loaded = memplan::Pool::<u32>::new("scores", &mut tomorrow);
    /// loaded.restore(&mut serde_json::Deserializer::from_str(&save))?;
    /// assert_eq!(loaded[best], 9000);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[track_caller]
    pub fn restore<'de, D: Deserializer<'de>>(&mut self, save: D) -> Result<(), BadSave<D::Error>>
    where
        T: Deserialize<'de>,
    {
        let (pool, call) = (self.name(), Call::direct());
        let Err(cause) = read(Rebuild::begin(self, 0, call), save) else {
            return Ok(());
        };
        if let Cause::Flaw(Flaw::NoRoom { shortage, .. }) = cause {
            let size = Self::SHAPE.size;
            raise::refuse(&self.table, Unmet { size, shortage }, call);
        }
        Err(BadSave { pool, cause })
    }
}

/// Calls [`Pool::restore`].
impl<'de, T: Deserialize<'de>> DeserializeSeed<'de> for &mut Pool<'_, T> {
    type Value = ();

    #[track_caller]
    fn deserialize<D: Deserializer<'de>>(self, save: D) -> Result<(), D::Error> {
        self.restore(save).map_err(|bad| match bad.cause {
            Cause::Format(error) => error,
            Cause::Flaw(_) => de::Error::custom(bad),
        })
    }
}

/// Why [`Pool::restore`] failed. It names the cause even if the format's error, `E`, keeps no text.
#[derive(Debug)]
pub struct BadSave<E> {
    pool: &'static str,
    cause: Cause<E>,
}

#[derive(Debug)]
enum Cause<E> {
    Format(E),
    Flaw(Flaw),
}

/// What is wrong with a save that its format could read.
#[derive(Clone, Copy, Debug)]
enum Flaw {
    Version(u32),
    Missing(&'static str),
    OddFirstGeneration,
    NoRoom { slot: usize, shortage: Shortage },
    NotFree(u32),
    Checksum,
    NoObject(usize),
    SpareObject,
}

impl<E> BadSave<E> {
    /// The format's own error, if that is the cause: a file that could not be read, say.
    pub fn format_error(&self) -> Option<&E> {
        match &self.cause {
            Cause::Format(error) => Some(error),
            Cause::Flaw(_) => None,
        }
    }
}

impl<E: fmt::Display> fmt::Display for BadSave<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot restore the pool `{}`: ", self.pool)?;
        match &self.cause {
            Cause::Format(error) => error.fmt(f),
            Cause::Flaw(flaw) => flaw.fmt(f),
        }
    }
}

impl<E: Error> Error for BadSave<E> {}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Version(version) => write!(
                f,
                "the save has version {version}, and this program reads version {VERSION}"
            ),
            Self::Missing(part) => write!(f, "the save ends before its {part}"),
            Self::OddFirstGeneration => f.write_str("the save's first generation is odd"),
            Self::NoRoom { slot, .. } => {
                write!(
                    f,
                    "the save uses slot {slot}, for which the pool has no room"
                )
            }
            Self::NotFree(slot) => {
                write!(
                    f,
                    "the save reuses slot {slot}, which is not free or comes twice"
                )
            }
            Self::Checksum => f.write_str("the save's slots do not match their checksum"),
            Self::NoObject(slot) => write!(f, "the save has no object for slot {slot}"),
            Self::SpareObject => f.write_str("the save has more objects than occupied slots"),
        }
    }
}

/// A CRC-32 of numbers, each in little-endian order.
#[derive(Default)]
struct Checksum(crc32fast::Hasher);

impl Checksum {
    fn add(&mut self, number: u32) {
        self.0.update(&number.to_le_bytes());
    }

    fn value(self) -> u32 {
        self.0.finalize()
    }
}

/// Writes a sequence of what its function iterates over.
struct Items<F>(F);

impl<I: ExactSizeIterator<Item: Serialize>, F: Fn() -> I> Serialize for Items<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

fn read<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    rebuild: Rebuild<'_, '_, T>,
    save: D,
) -> Result<(), Cause<D::Error>> {
    let mut reader = Reader {
        rebuild,
        flaw: None,
    };
    // A format may find fault after the visitor has returned, so the rebuild ends only here.
    let outcome = save.deserialize_tuple(PARTS, &mut reader);
    if let Some(flaw) = reader.flaw {
        return Err(Cause::Flaw(flaw));
    }
    reader.rebuild.finish(outcome.map_err(Cause::Format)?);
    Ok(())
}

struct Reader<'a, 'm, T> {
    rebuild: Rebuild<'a, 'm, T>,
    /// Kept here because a format may drop the text of an error.
    flaw: Option<Flaw>,
}

fn reject<E: de::Error>(found: &mut Option<Flaw>, flaw: Flaw) -> E {
    E::custom(found.get_or_insert(flaw))
}

impl<'de, 'a, 'm, T> Reader<'a, 'm, T> {
    fn require<E: de::Error>(&mut self, holds: bool, flaw: Flaw) -> Result<(), E> {
        holds
            .then_some(())
            .ok_or_else(|| reject(&mut self.flaw, flaw))
    }

    fn number<A: SeqAccess<'de>>(
        &mut self,
        parts: &mut A,
        name: &'static str,
    ) -> Result<u32, A::Error> {
        (parts.next_element()?).ok_or_else(|| reject(&mut self.flaw, Flaw::Missing(name)))
    }

    fn sequence<A: SeqAccess<'de>, Item: Deserialize<'de>>(
        &mut self,
        parts: &mut A,
        name: &'static str,
        mut take: impl FnMut(&mut Rebuild<'a, 'm, T>, Item) -> Result<(), Flaw>,
    ) -> Result<(), A::Error> {
        let each = Each {
            name,
            take: |item| take(&mut self.rebuild, item),
            flaw: &mut self.flaw,
            items: PhantomData,
        };
        let is_there = parts.next_element_seed(each)?.is_some();
        self.require(is_there, Flaw::Missing(name))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for &mut Reader<'_, '_, T> {
    /// The first generation.
    type Value = u32;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a saved pool")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<u32, A::Error> {
        let version = self.number(&mut parts, "version")?;
        self.require(version == VERSION, Flaw::Version(version))?;
        let first_generation = self.number(&mut parts, "first generation")?;
        self.require(first_generation.is_multiple_of(2), Flaw::OddFirstGeneration)?;
        let (mut checksum, mut slot) = (Checksum::default(), 0);
        checksum.add(version);
        checksum.add(first_generation);

        self.sequence(&mut parts, "generations", |rebuild, generation| {
            checksum.add(generation);
            (rebuild.push_slot(generation)).map_err(|shortage| Flaw::NoRoom { slot, shortage })?;
            slot += 1;
            Ok(())
        })?;
        self.sequence(&mut parts, "free slots", |rebuild, slot| {
            checksum.add(slot);
            (rebuild.push_free(slot).then_some(())).ok_or(Flaw::NotFree(slot))
        })?;
        let saved = self.number(&mut parts, "checksum")?;
        self.require(saved == checksum.value(), Flaw::Checksum)?;

        self.sequence(&mut parts, "objects", |rebuild, value| {
            let slot = rebuild.waiting_slot().ok_or(Flaw::SpareObject)?;
            (rebuild.push_object(value))
                .map_err(|Unmet { shortage, .. }| Flaw::NoRoom { slot, shortage })
        })?;
        match self.rebuild.waiting_slot() {
            Some(slot) => Err(reject(&mut self.flaw, Flaw::NoObject(slot))),
            None => Ok(first_generation),
        }
    }
}

/// Reads a sequence, and hands each item to `take` as it comes.
struct Each<'a, Item, F> {
    name: &'static str,
    take: F,
    flaw: &'a mut Option<Flaw>,
    items: PhantomData<Item>,
}

impl<'de, Item, F> DeserializeSeed<'de> for Each<'_, Item, F>
where
    Self: Visitor<'de, Value = ()>,
{
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de, Item, F> Visitor<'de> for Each<'_, Item, F>
where
    Item: Deserialize<'de>,
    F: FnMut(Item) -> Result<(), Flaw>,
{
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a list of a pool's {}", self.name)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            (self.take)(item).map_err(|flaw| reject(self.flaw, flaw))?;
        }
        Ok(())
    }
}
