//! Pools for rollback, lockstep and saved games.

#[macro_use]
#[path = "../regions/support/mod.rs"]
#[allow(unused, reason = "the regions' tests use the rest")]
mod support;

mod copies;
mod saves;
