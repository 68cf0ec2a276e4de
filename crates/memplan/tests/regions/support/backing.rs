//! The bytes under a region.

use std::mem::MaybeUninit;
use std::ops::Range;

const FENCE: usize = 64;
const PAINT: u8 = 0xA5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backing {
    /// A buffer that starts `offset` bytes past a multiple of 64.
    Bare { offset: usize },
    /// A map, in which a budget is exact in every build.
    Mapped,
}

/// A dirty buffer that checks, when it is dropped, that nothing was written around it.
pub struct Fenced {
    all: Vec<MaybeUninit<u8>>,
    inside: Range<usize>,
}

impl Fenced {
    pub fn new(len: usize, offset: usize) -> Self {
        let mut all = Vec::<MaybeUninit<u8>>::with_capacity(len + offset + 3 * FENCE);
        // SAFETY: it stays within the capacity, and the items need no initialising.
        unsafe {
            all.as_mut_ptr().write_bytes(PAINT, all.capacity());
            all.set_len(all.capacity());
        }
        let start = FENCE + all.as_ptr().addr().wrapping_neg() % FENCE + offset;
        Self {
            all,
            inside: start..start + len,
        }
    }

    pub fn bytes(&mut self) -> &mut [MaybeUninit<u8>] {
        &mut self.all[self.inside.clone()]
    }

    pub fn addresses(&self) -> Range<usize> {
        let base = self.all.as_ptr().addr();
        base + self.inside.start..base + self.inside.end
    }
}

impl Drop for Fenced {
    fn drop(&mut self) {
        let mut around = self.all[..self.inside.start]
            .iter()
            .chain(&self.all[self.inside.end..]);
        // SAFETY: the fences were painted, and never lent out.
        let is_intact = around.all(|byte| unsafe { byte.assume_init() } == PAINT);
        assert!(
            is_intact || std::thread::panicking(),
            "bytes outside the buffer were written"
        );
    }
}

/// Declares a region called `$name` in a map of its own.
macro_rules! mapped {
    ($name:ident: $type:ty = $budget:expr) => {
        $crate::support::listen();
        let spec = memplan::Spec::of::<$type>(stringify!($name), $budget).allowance(memplan::MIB);
        let plan = memplan::Plan::<1>::with_capacity("test", 2 * memplan::MIB).with(spec);
        let mut buffer = Box::new_uninit_slice(plan.bytes_needed().unwrap());
        let map = memplan::Map::over(&plan, &mut buffer).unwrap();
        #[allow(unused_mut)]
        let mut $name: $type = map.take(stringify!($name)).unwrap();
    };
}

/// Declares a region over either [`Backing`], and the `$addresses` that its blocks must keep to.
macro_rules! backed {
    ($name:ident: $type:ty = $budget:expr, $bare_len:expr, $backing:expr => $addresses:ident) => {
        $crate::support::listen();
        let spec = memplan::Spec::of::<$type>("subject", $budget).allowance(128 * memplan::KIB);
        let plan = memplan::Plan::<1>::with_capacity("test", 128 * memplan::KIB).with(spec);
        let mut buffer = match $backing {
            Backing::Bare { offset } => Fenced::new($bare_len, offset),
            Backing::Mapped => Fenced::new(plan.bytes_needed().unwrap(), 0),
        };
        let $addresses = buffer.addresses();
        let map;
        #[allow(unused_mut)]
        let mut $name: $type = match $backing {
            Backing::Bare { .. } => <$type>::new("subject", buffer.bytes()),
            Backing::Mapped => {
                map = memplan::Map::over(&plan, buffer.bytes()).unwrap();
                map.take("subject").unwrap()
            }
        };
    };
}
