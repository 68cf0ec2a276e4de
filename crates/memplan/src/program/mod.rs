//! What a program has one of: its map, global heap, tags, frame count and call stack.

pub(crate) mod call_stack;
pub(crate) mod frame;
pub(crate) mod global_heap;
pub(crate) mod joined_heap;
pub(crate) mod map;
pub(crate) mod tag;
