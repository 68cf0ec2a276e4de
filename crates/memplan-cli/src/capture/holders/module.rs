//! An executable or a library, and what its path alone says of its code.

use std::path::Path;

use memplan_symbols::{package_of_module, role_of_module};
use serde::Deserialize;

use super::Role;

#[derive(Debug, Deserialize)]
#[serde(from = "Stored")]
pub struct Module {
    pub path: String,
    /// In hexadecimal.
    pub build_id: Option<String>,
    pub is_program: bool,
    /// For its places that have no frames.
    pub role: Role,
    pub package: Option<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "a module")]
struct Stored {
    path: String,
    build_id: Option<String>,
    #[serde(default)]
    program: bool,
}

impl From<Stored> for Module {
    fn from(stored: Stored) -> Self {
        let path = Path::new(&stored.path);
        Self {
            role: role_of_module(path, stored.program).into(),
            package: package_of_module(path),
            path: stored.path,
            build_id: stored.build_id,
            is_program: stored.program,
        }
    }
}

impl From<memplan_symbols::Role> for Role {
    fn from(role: memplan_symbols::Role) -> Self {
        match role {
            memplan_symbols::Role::User => Self::User,
            memplan_symbols::Role::Wrapper => Self::Wrapper,
            memplan_symbols::Role::Dependency => Self::Dependency,
            memplan_symbols::Role::System => Self::System,
        }
    }
}
