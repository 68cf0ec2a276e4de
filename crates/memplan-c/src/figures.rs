//! The figures of what is not a region of a map.

/// The figures of a tag, the call stack or an offset allocator, in bytes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Figures {
    /// The most it may use, or `UINT64_MAX` for a tag with no hard budget.
    pub budget: u64,
    /// What it uses now.
    pub used: u64,
    /// The most it has used.
    pub peak: u64,
    /// How many requests it has refused, or for the call stack, how many faults it has raised.
    pub failures: u64,
    /// Room for later versions, which reads as zero.
    pub spare: [u64; 4],
}

impl From<memplan::Usage<'_>> for Figures {
    fn from(usage: memplan::Usage<'_>) -> Self {
        Self {
            budget: usage.budget,
            used: usage.used,
            peak: usage.peak,
            failures: usage.failures,
            spare: [0; 4],
        }
    }
}
