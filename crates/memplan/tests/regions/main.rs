//! What every region promises, and what each adds.

#[macro_use]
mod support;

mod arena;
mod boxes;
mod collections;
mod conformance;
mod faults;
mod heap;
mod limits;
mod listing;
mod pool;
mod resizing;
mod shared_handles;
mod shared_heap;
mod stack;
mod threads;
mod user_code;
