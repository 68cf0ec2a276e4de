//! Follows a capture's file while a game rewrites it, and serves the inspector for it.

mod follower;
mod server;

pub use self::follower::Follower;
pub use self::server::Server;
