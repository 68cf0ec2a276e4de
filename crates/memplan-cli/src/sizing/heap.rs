//! What a heap needs beyond its live bytes.

/// The budget for a heap that reached `high_water`.
///
/// A heap's bins and caches depend on its size, so a resized one leaves different holes. One block
/// placed differently counts for more in a small heap, so that gets a quarter more, and a large one
/// a sixteenth.
pub fn from_high_water(high_water: u64) -> u64 {
    let slack = (high_water / 4).min(16 << 10).max(high_water / 16);
    high_water.saturating_add(slack)
}

/// The budget for a heap of which only the peak is known.
///
/// Measured footprints are 1.01 to 1.15 times the peak; this allows 1.25.
pub(super) fn from_peak(peak: u64) -> u64 {
    let blocks = with_holes(peak);
    blocks.saturating_add(memplan_engine::heap::tables_for(blocks))
}

/// Like [`from_peak`], for GPU memory, whose tables lie elsewhere.
pub(super) fn with_holes(peak: u64) -> u64 {
    peak.saturating_add(peak.div_ceil(4))
}
