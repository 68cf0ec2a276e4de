//! Builds packs, and reads them back.

mod aseprite;
mod damage;
mod drawing;
mod exercise;
mod fixture;
mod folders;
mod groups;
mod manifests;
mod names;
mod pngs;
mod sheets;
mod storage;
mod support;
mod tmx;
mod unpacking;
