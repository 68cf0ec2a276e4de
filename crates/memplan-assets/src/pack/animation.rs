//! Animations: which frame of an image shows when.

use super::format::{Fields, STEP_BYTES};
use super::{Image, Pack, PackError, Storage};

/// A series of an image's frames, each with a duration: a tag of Aseprite, or an animated tile of
/// Tiled.
///
/// ```
/// # let bytes = include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pack/version-2.pack"));
/// # let mut memory = [core::mem::MaybeUninit::uninit(); 4096];
/// # let arena = memplan::Arena::new("assets", &mut memory);
/// # let mut pack = memplan_assets::pack::Pack::open(&bytes[..], &arena, 4)?;
/// let walk = pack.animation("hero/walk")?;
/// let first = pack.animation_step(&walk, 0)?;
/// assert_eq!((first.frame, first.milliseconds), (1, 20));
/// assert_eq!(pack.animation_frame(&walk, 19)?, 1);
/// assert_eq!(pack.animation_frame(&walk, 20)?, 2);
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Animation {
    /// The image whose frames it shows.
    pub image: Image,
    /// How many steps it has: one at the least.
    pub steps: u32,
    /// How long all of its steps take.
    pub milliseconds: u32,
    /// Whether it starts again after its last step, rather than staying there.
    pub looping: bool,
    steps_offset: u32,
}

/// One step of an [`Animation`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// The frame of the image that shows.
    pub frame: u32,
    /// How long it shows.
    pub milliseconds: u32,
}

impl Animation {
    pub(super) fn parse(image: Image, mut fields: Fields<'_>) -> Result<Self, PackError> {
        let looping = fields.u8();
        let animation = Self {
            image,
            looping: looping == 1,
            steps: fields.u16().into(),
            milliseconds: fields.u32(),
            steps_offset: fields.u32(),
        };
        let valid = looping <= 1 && animation.steps > 0;
        (valid.then_some(animation)).ok_or(PackError::Damaged("an animation's record"))
    }
}

const DAMAGED_STEP: PackError = PackError::Damaged("an animation's step");

impl<S: Storage> Pack<'_, S> {
    /// The frame that `animation` shows when it has run for this long.
    pub fn animation_frame(
        &mut self,
        animation: &Animation,
        milliseconds: u32,
    ) -> Result<u32, PackError> {
        let time = match milliseconds.checked_rem(animation.milliseconds) {
            Some(within_loop) if animation.looping => within_loop,
            _ => milliseconds,
        };
        let (mut low, mut high) = (0, animation.steps.saturating_sub(1));
        while low < high {
            let middle = low.midpoint(high);
            match self.frame_and_end(animation, middle)? {
                (_, end) if end <= time => low = middle + 1,
                _ => high = middle,
            }
        }
        Ok(self.frame_and_end(animation, low)?.0)
    }

    /// The step of `animation` that comes at `index`.
    pub fn animation_step(&mut self, animation: &Animation, index: u32) -> Result<Step, PackError> {
        if index >= animation.steps {
            return Err(PackError::OutOfRange("the step"));
        }
        let start = match index {
            0 => 0,
            _ => self.frame_and_end(animation, index - 1)?.1,
        };
        let (frame, end) = self.frame_and_end(animation, index)?;
        Ok(Step {
            frame,
            milliseconds: end.checked_sub(start).ok_or(DAMAGED_STEP)?,
        })
    }

    /// A step is stored with the time at which it ends, so that a time is found by bisection.
    fn frame_and_end(
        &mut self,
        animation: &Animation,
        index: u32,
    ) -> Result<(u32, u32), PackError> {
        let offset = u64::from(animation.steps_offset) + u64::from(index) * STEP_BYTES as u64;
        let step: [u8; STEP_BYTES] = self.cache.array(offset)?;
        let mut fields = Fields(&step);
        let (frame, end) = (fields.u16().into(), fields.u32());
        let valid = frame < animation.image.frames && end <= animation.milliseconds;
        valid.then_some((frame, end)).ok_or(DAMAGED_STEP)
    }
}
