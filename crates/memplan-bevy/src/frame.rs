//! What the plugin does between the game's schedules.

use bevy_app::{App, AppExit, MainScheduleOrder, PreStartup, RunFixedMainLoop};
use bevy_diagnostic::DiagnosticsStore;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel, SingleThreadedExecutor};
use memplan::{Recorder, Region, with_system_allocator};

use crate::diagnostics::Paths;
use crate::schedules::Tagger;
use crate::states::TriedLabels;
use crate::{FrameArena, spans};

/// Runs before any of the game's systems, and after each time that states may have changed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, ScheduleLabel)]
struct MemplanScan;

#[derive(Clone, Debug, PartialEq, Eq, Hash, ScheduleLabel)]
struct MemplanEndFrame;

/// `None` once the capture has been written, or if the game has a recorder of its own.
#[derive(Resource)]
pub(crate) struct Recording(pub(crate) Option<Recorder>);

pub(crate) fn add_schedules(app: &mut App) {
    let mut order = (app.world_mut().get_resource_mut::<MainScheduleOrder>())
        .expect("`MemplanPlugin` needs Bevy's main schedule: start from `App::new()`");
    let place =
        |labels: &[InternedScheduleLabel], wanted| labels.iter().position(|&it| it == wanted);
    let MainScheduleOrder {
        labels,
        startup_labels,
    } = &mut *order;
    // Bevy puts its change of state before each of these, whichever plugin is added first.
    let after_states = place(startup_labels, PreStartup.intern()).map_or(0, |index| index + 1);
    startup_labels.insert(after_states, MemplanScan.intern());
    let after_states = place(labels, RunFixedMainLoop.intern()).unwrap_or(labels.len());
    labels.insert(after_states, MemplanScan.intern());
    startup_labels.insert(0, MemplanScan.intern());
    labels.insert(0, MemplanScan.intern());
    labels.push(MemplanEndFrame.intern());

    // On the app's own thread, which is the one that built it.
    let [mut first, mut last] = [MemplanScan.intern(), MemplanEndFrame.intern()].map(Schedule::new);
    (first.set_executor(SingleThreadedExecutor::new())).add_systems(scan);
    (last.set_executor(SingleThreadedExecutor::new())).add_systems((end_frame, end_run).chain());
    app.add_schedule(first).add_schedule(last);
}

fn scan(
    mut schedules: ResMut<Schedules>,
    mut tagger: ResMut<Tagger>,
    mut tried: ResMut<TriedLabels>,
) {
    with_system_allocator(|| {
        spans::end_building();
        tried.mark_new_states(&mut schedules);
        tagger.tag_new_systems(&mut schedules);
    });
}

fn end_frame(
    arena: Option<ResMut<FrameArena>>,
    store: Option<ResMut<DiagnosticsStore>>,
    mut paths: ResMut<Paths>,
) {
    let in_arena = arena.map(|mut arena| {
        let used = arena.usage().used;
        arena.reset();
        used
    });
    memplan::end_frame();
    if let Some(mut store) = store {
        with_system_allocator(|| paths.measure(&mut store, in_arena));
    }
}

/// Writes the capture while the world still holds its memory.
fn end_run(
    mut exits: MessageReader<AppExit>,
    mut recording: ResMut<Recording>,
    tagger: Res<Tagger>,
) {
    if exits.read().count() == 0 {
        return;
    }
    with_system_allocator(|| {
        for subject in tagger.budgets.unmatched() {
            eprintln!("memplan: no system came under what was asked of {subject}");
        }
        match recording.0.take().map(|recorder| recorder.finish(&[])) {
            Some(Ok(Some(path))) => eprintln!("memplan: wrote {}", path.display()),
            Some(Err(error)) => eprintln!("memplan: {error}"),
            Some(Ok(None)) | None => {}
        }
    });
}
