//! Builds packs, and reads them back.

mod damage;
mod drawing;
mod exercise;
mod fixture;
mod groups;
mod manifests;
mod pngs;
mod storage;
mod support;
mod unpacking;
