//! The offset allocators, which need no graphics driver.

mod heap;
mod regions;
mod reports;
mod ring;
mod shadow;
mod stack;
