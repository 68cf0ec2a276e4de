//! The bandwidth that all devices share.

/// How many bytes of compressed stream the way to the devices carries.
///
/// ```
#[doc = include_str!("../example.txt")]
/// // 300 B a second, at 60 frames a second.
/// let mut loader = Loader::new(&arena, geometry, 1, Link::new(300, 60))?;
/// devices[0].bind("dungeon", 1)?;
/// loader.start(&mut pack, &devices, &[&["cave"]])?;
/// assert_eq!(loader.poll(&mut pack, &mut devices, u32::MAX)?.sent, 5);
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Link {
    bytes_per_second: u64,
    polls_per_second: u64,
    /// The fraction of a byte left from earlier polls, in units of 1 / `polls_per_second`.
    carried: u64,
}

impl Link {
    /// A link that leaves a poll's `max_bytes` as the only limit.
    pub const UNLIMITED: Self = Self::new(u32::MAX, 1);

    /// A link for a loader that is polled `polls_per_second` times a second.
    ///
    /// # Panics
    ///
    /// If either rate is zero.
    pub const fn new(bytes_per_second: u32, polls_per_second: u32) -> Self {
        assert!(
            bytes_per_second > 0 && polls_per_second > 0,
            "a link's rates must not be zero"
        );
        Self {
            bytes_per_second: bytes_per_second as u64,
            polls_per_second: polls_per_second as u64,
            carried: 0,
        }
    }

    /// The bytes for one poll. What a poll does not use is lost, as on a wire.
    pub(super) fn tick(&mut self) -> u32 {
        let credit = self.carried + self.bytes_per_second;
        self.carried = credit % self.polls_per_second;
        (credit / self.polls_per_second) as u32
    }
}
