//! Compiles small programs, takes their real backtraces, and names those.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod debug_files;
mod project;
mod roles;
