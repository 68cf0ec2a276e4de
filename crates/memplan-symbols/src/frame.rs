//! What naming an address gives.

/// One function at a return address. Inlining puts several at the same address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// Demangled, without a hash or parameters.
    pub function: Option<String>,
    /// A short path that does not depend on where the sources were checked out.
    pub file: Option<String>,
    /// The line of the call.
    pub line: Option<u32>,
    /// The crate, the library or the program.
    pub package: Option<String>,
    /// Whose code it is.
    pub role: Role,
}

/// Whose code a frame is. The site of a backtrace is its innermost `User` frame.
///
/// They are ordered by their distance from the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    /// The user's own.
    User,
    /// The user's, but it only passes a size on.
    Wrapper,
    /// Another crate or library.
    Dependency,
    /// The standard library, the C or C++ runtime, or memplan.
    System,
}

impl Role {
    /// The word that a capture has for it.
    pub fn as_str(self) -> &'static str {
        match self {
            Role::User => "user",
            Role::Wrapper => "wrapper",
            Role::Dependency => "dependency",
            Role::System => "system",
        }
    }
}
