//! Packs: groups of compressed tiles, the images made from them, and blobs.
