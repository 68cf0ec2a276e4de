//! The plugin, and what it can be told.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use bevy_app::{App, Plugin};
use bevy_diagnostic::{DiagnosticPath, DiagnosticsStore};
use bevy_ecs::schedule::{IntoSystemSet, Schedules, SystemSet};
use memplan::{Kind, MIB, Monitor, Recorder, RecorderError, Unmapped, with_system_allocator};

use crate::budgets::{Budgets, Rule, Subject};
use crate::diagnostics::{self, Paths};
use crate::frame::{self, Recording};
use crate::schedules::Tagger;
use crate::states::TriedLabels;
use crate::{FrameArena, spans};

const NO_ALLOCATOR: &str = "`MemplanPlugin` can see nothing without this in the game's main.rs:

    #[global_allocator]
    static ALLOCATOR: memplan_bevy::Tagged<std::alloc::System> = memplan_bevy::Tagged::new(std::alloc::System);
";

/// Gives every system a tag, ends memplan's frames, makes a moment of each change of state, adds
/// diagnostics and a [`FrameArena`], and writes a capture when the app exits.
///
/// ```
/// use bevy_ecs::prelude::*;
/// use memplan_bevy::{KIB, MIB, MemplanPlugin};
///
/// #[derive(Clone, Debug, PartialEq, Eq, Hash, SystemSet)]
/// struct Physics;
///
/// fn find_paths() {}
/// fn mix_audio() {}
///
/// let plugin = MemplanPlugin::default()
///     .with_budget(find_paths, 256 * KIB)
///     .with_soft_budget(Physics, 8 * MIB)
///     .with_crate_budget("my_game", 200 * MIB)
///     .without_allocation(mix_audio);
/// ```
///
/// # Panics
///
/// When it is added, if the global allocator is not a [`Tagged`](crate::Tagged).
#[derive(Clone, Debug)]
#[must_use]
pub struct MemplanPlugin {
    rules: Vec<Rule>,
    arena_bytes: usize,
    capture: Option<PathBuf>,
}

impl Default for MemplanPlugin {
    fn default() -> Self {
        Self {
            rules: Vec::new(),
            arena_bytes: 16 * MIB,
            capture: Some("memplan.json".into()),
        }
    }
}

impl MemplanPlugin {
    /// The bytes that all tags hold at the end of a frame, `untagged` included.
    pub const USED: DiagnosticPath = DiagnosticPath::const_new("memplan/used");
    /// How many blocks were made or resized in a frame.
    pub const ALLOCATIONS: DiagnosticPath = DiagnosticPath::const_new("memplan/allocations");
    /// The bytes that a frame took of the [`FrameArena`].
    pub const FRAME_ARENA: DiagnosticPath = DiagnosticPath::const_new("memplan/frame_arena");

    /// The bytes that the tag or group of this name holds at the end of a frame. It has a
    /// diagnostic if it has a budget, or once it has held 16 KiB.
    pub fn diagnostic_of(name: &str) -> DiagnosticPath {
        let name = if name.is_empty() { "_" } else { name };
        DiagnosticPath::new(format!("memplan/tags/{}", name.replace('/', "_")))
    }

    /// Refuses a request that would take a system, or all the systems of a set together, over
    /// `bytes`. That is a fault, and outside `try_reserve` it aborts the game.
    pub fn with_budget<M>(self, systems: impl IntoSystemSet<M>, bytes: usize) -> Self {
        self.with_rule(set_of(systems), |rule| rule.hard = Some(bytes))
    }

    /// Reports the first request that takes a system, or all the systems of a set together, over
    /// `bytes`. The game goes on.
    pub fn with_soft_budget<M>(self, systems: impl IntoSystemSet<M>, bytes: usize) -> Self {
        self.with_rule(set_of(systems), |rule| rule.soft = Some(bytes))
    }

    /// Like [`with_budget`](Self::with_budget), for all the systems that a crate defines.
    pub fn with_crate_budget(self, name: &str, bytes: usize) -> Self {
        self.with_rule(crate_of(name), |rule| rule.hard = Some(bytes))
    }

    /// Like [`with_soft_budget`](Self::with_soft_budget), for all the systems that a crate defines.
    pub fn with_crate_soft_budget(self, name: &str, bytes: usize) -> Self {
        self.with_rule(crate_of(name), |rule| rule.soft = Some(bytes))
    }

    /// Makes a system, or each system of a set, report a fault and panic if it allocates.
    ///
    /// Its first run is exempt, and so is its first after the world has gained an archetype, since
    /// Bevy then allocates for its queries.
    pub fn without_allocation<M>(self, systems: impl IntoSystemSet<M>) -> Self {
        self.with_rule(set_of(systems), |rule| rule.forbids_allocation = true)
    }

    /// Gives the [`FrameArena`] this budget, in place of 16 MiB.
    pub fn with_frame_arena(mut self, bytes: usize) -> Self {
        self.arena_bytes = bytes;
        self
    }

    /// Writes the capture to `path`, in place of `memplan.json`. `MEMPLAN_CAPTURE` overrides both.
    pub fn with_capture(mut self, path: impl Into<PathBuf>) -> Self {
        self.capture = Some(path.into());
        self
    }

    /// Writes a capture only if `MEMPLAN_CAPTURE` names one.
    pub fn without_capture(mut self) -> Self {
        self.capture = None;
        self
    }

    fn with_rule(mut self, subject: Subject, change: impl FnOnce(&mut Rule)) -> Self {
        let known = self.rules.iter().position(|it| it.subject == subject);
        let index = known.unwrap_or_else(|| {
            self.rules.push(Rule {
                subject,
                hard: None,
                soft: None,
                forbids_allocation: false,
            });
            self.rules.len() - 1
        });
        change(&mut self.rules[index]);
        self
    }

    fn start_recording(&self, map: Monitor<'static>) -> Option<Recorder> {
        let path = env::current_exe().unwrap_or_default();
        let program = path
            .file_stem()
            .map_or("game".into(), |it| it.to_string_lossy());
        match Recorder::start(program.into_owned().leak(), map) {
            Ok(recorder) => Some(self.capture.iter().fold(recorder, Recorder::or_path)),
            // The game's own recorder hears of the frames and tags just as well.
            Err(RecorderError::AlreadyRecording) => None,
            Err(error) => panic!("`MemplanPlugin` cannot record: {error}"),
        }
    }
}

fn set_of<M>(systems: impl IntoSystemSet<M>) -> Subject {
    Subject::Set(systems.into_system_set().intern())
}

/// A package's name will do.
fn crate_of(name: &str) -> Subject {
    Subject::Crate(name.replace('-', "_"))
}

impl Plugin for MemplanPlugin {
    fn build(&self, app: &mut App) {
        let is_tagged = Unmapped.rows().any(|row| row.usage.kind == Kind::Tag);
        assert!(is_tagged, "{NO_ALLOCATOR}");
        let (arena, recorder, tagger) = with_system_allocator(|| {
            let (arena, map) = FrameArena::new(self.arena_bytes)
                .unwrap_or_else(|error| panic!("`MemplanPlugin` has no frame arena: {error}"));
            let budgets = Arc::new(Budgets::new(&self.rules));
            let spans = spans::begin_building(Arc::clone(&budgets));
            (
                arena,
                self.start_recording(map),
                Tagger::new(budgets, spans),
            )
        });
        frame::add_schedules(app);
        app.insert_resource(arena)
            .insert_resource(Recording(recorder))
            .insert_resource(tagger)
            .init_resource::<TriedLabels>()
            .init_resource::<Paths>();
        diagnostics::register(&mut app.world_mut().get_resource_or_init::<DiagnosticsStore>());
    }

    /// The main app's systems wait for its first frame. The renderer has left for a thread of its
    /// own by then.
    fn finish(&self, app: &mut App) {
        with_system_allocator(|| {
            let tagger = app.world().resource::<Tagger>().clone();
            let mut sub_apps: Vec<_> = app.sub_apps_mut().sub_apps.iter_mut().collect();
            sub_apps.sort_by_cached_key(|(label, _)| format!("{label:?}"));
            for (_, sub_app) in sub_apps {
                if let Some(mut schedules) = sub_app.world_mut().get_resource_mut::<Schedules>() {
                    tagger.clone().tag_new_systems(&mut schedules);
                }
            }
        });
    }
}
