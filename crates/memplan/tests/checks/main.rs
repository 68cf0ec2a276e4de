//! What a checked build catches. In a release build there is nothing to test.

#![cfg(any(debug_assertions, feature = "checked"))]

mod harness;
mod owners;
mod planted;
mod subjects;
mod survival;
mod wording;
