//! The holders of two games' peaks, as memplan and heaptrack see them.
