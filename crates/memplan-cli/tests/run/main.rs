//! `memplan run`, on the small C programs in `programs/`.

#[cfg(can_preload)]
mod budget;
#[cfg(can_preload)]
mod children;
#[cfg(can_preload)]
mod contract;
#[cfg(can_preload)]
mod holders;
#[cfg(can_preload)]
mod outputs;
#[cfg(can_preload)]
mod process;
#[cfg(can_preload)]
mod refusals;
#[cfg(can_preload)]
mod sites;
#[cfg(can_preload)]
mod stand_in;
#[cfg(can_preload)]
mod support;
