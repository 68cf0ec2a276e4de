//! What has happened, in ordinary collections and strings on the global heap.

use std::collections::VecDeque;
use std::fmt;

use crate::item::Item;
use crate::room::RoomKind;

/// A log that only grew would blow any budget in the end.
const LOG_LINES: usize = 100;

/// A turning point of the story.
#[derive(Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the sentences below describe each")]
pub enum Moment {
    Entered {
        depth: u16,
        kind: RoomKind,
        monsters: usize,
        health: u16,
    },
    Equipped(Item),
    SlewTheLich,
    Escaped {
        turns: u32,
        kills: u32,
    },
    Died {
        turns: u32,
        killer: &'static str,
    },
}

impl Moment {
    /// Names the current frame in the capture.
    pub fn record(&self) {
        match self {
            Self::Entered { kind, .. } => memplan::moment(format_args!("entered {}", kind.name())),
            Self::Equipped(item) => memplan::moment(format_args!("equipped {item}")),
            Self::SlewTheLich => memplan::moment("slew the lich"),
            Self::Escaped { .. } => memplan::moment("escaped"),
            Self::Died { .. } => memplan::moment("died"),
        }
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Entered {
                depth,
                kind,
                monsters,
                health,
            } => {
                let kind = kind.name();
                write!(
                    f,
                    "Room {depth}: a {kind} with {monsters} monsters. The hero has {health} health."
                )
            }
            Self::Equipped(item) => write!(f, "  The {item} is put to use."),
            Self::SlewTheLich => write!(f, "  The lich falls, and the last stairs open."),
            Self::Escaped { turns, kills } => {
                write!(f, "The hero escapes after {turns} turns and {kills} kills.")
            }
            Self::Died { turns, killer } => {
                write!(f, "The {killer} kills the hero on turn {turns}.")
            }
        }
    }
}

#[derive(Default)]
pub struct Journal {
    /// The blow-by-blow messages, oldest first.
    pub log: VecDeque<String>,
    /// The moments that have yet to be told.
    pub moments: Vec<Moment>,
}

impl Journal {
    pub fn say(&mut self, message: impl Into<String>) {
        if self.log.len() == LOG_LINES {
            self.log.pop_front();
        }
        self.log.push_back(message.into());
    }
}
