//! The header, and real C programs against both libraries, checked or not as this test is built.

#[cfg(all(target_os = "linux", target_env = "gnu", not(lean_tests)))]
mod assets;
mod header;
#[cfg(all(target_os = "linux", target_env = "gnu", feature = "backtraces"))]
mod holders;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod program;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod programs;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod unfinished;
