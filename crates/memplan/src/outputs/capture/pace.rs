//! How often the capture of a run that is going on is written.

use core::time::Duration;
use std::path::Path;
use std::time::Instant;

use super::watcher::is_watched;

const FIRST: Duration = Duration::from_millis(100);
const USUAL: Duration = Duration::from_secs(1);
/// Between two snapshots pass at least this many times as long as one takes.
const REST: u32 = 50;
const REST_WHEN_WATCHED: u32 = 4;
/// A watcher needs a moment to lock each new file.
const WATCHER_LAG: Duration = Duration::from_secs(3);

/// Times the snapshots of one run: the first few quickly, and then one a second if they are cheap.
pub struct Pace {
    interval: Duration,
    /// When the last began or ended, and how long it took.
    last: Instant,
    cost: Duration,
    last_look: Instant,
    last_watched: Option<Instant>,
}

impl Pace {
    /// One whose first snapshot has just been written.
    #[allow(clippy::new_without_default, reason = "nothing would call it")]
    pub fn new() -> Self {
        let now = Instant::now();
        Self {
            interval: FIRST,
            last: now,
            cost: Duration::ZERO,
            last_look: now,
            last_watched: None,
        }
    }

    /// If a snapshot is due, whether `memplan watch` is waiting for it. Call `end` once it is written.
    pub fn begin(&mut self, path: &Path) -> Option<bool> {
        let now = Instant::now();
        if now - self.last < self.interval || now - self.last_look < FIRST {
            return None;
        }
        self.last_look = now;
        if is_watched(path) {
            self.last_watched = Some(now);
        }
        let is_watched = self.last_watched.is_some_and(|it| now - it < WATCHER_LAG);
        let rest = if is_watched { REST_WHEN_WATCHED } else { REST };
        (now - self.last >= self.cost * rest).then(|| {
            self.last = now;
            is_watched
        })
    }

    /// The snapshot has been written.
    pub fn end(&mut self) {
        (self.cost, self.last) = (self.last.elapsed(), Instant::now());
        self.interval = USUAL.min(self.interval * 2);
    }
}
