//! Makes a moment of each state that is entered.
//!
//! The plugin cannot know the game's types of state. But Bevy tries to run the schedule
//! `OnEnter(state)` for each, and remembers the labels that had no schedule.

use std::collections::HashSet;

use bevy_ecs::resource::Resource;
use bevy_ecs::schedule::graph::DiGraph;
use bevy_ecs::schedule::{
    FlattenedDependencies, InternedScheduleLabel, NodeId, Schedule, ScheduleBuildError,
    ScheduleBuildPass, ScheduleGraph, Schedules, SystemKey, SystemSetKey,
};
use bevy_ecs::system::{IntoSystem, System};
use bevy_ecs::world::World;
use bevy_platform::hash::FixedHasher;
use indexmap::IndexSet;

const MARKER: &str = concat!(module_path!(), "::mark_entry");

/// The labels that have been tried without a schedule, and dealt with.
#[derive(Default, Resource)]
pub(crate) struct TriedLabels(HashSet<InternedScheduleLabel>);

impl TriedLabels {
    /// Marks the states that have just been entered for the first time and have no schedule. Each
    /// gets one, to be marked by from now on.
    pub(crate) fn mark_new_states(&mut self, schedules: &mut Schedules) {
        let labels = schedules.get_empty_labels().into_iter();
        let labels = labels.filter(|&label| self.0.insert(label));
        let mut moments: Vec<_> = labels.filter_map(|it| Some((moment_of(it)?, it))).collect();
        moments.sort_by(|a, b| a.0.cmp(&b.0));
        for (moment, label) in moments {
            memplan::moment(moment);
            mark_if_entry(schedules.entry(label));
        }
    }
}

/// If `schedule` is a state's `OnEnter`, has it start with a moment.
pub(crate) fn mark_if_entry(schedule: &mut Schedule) {
    let is_marked = |schedule: &Schedule| {
        let built = schedule.systems().into_iter().flatten().map(|it| it.1);
        let mut systems = built.chain(schedule.graph().systems.iter().map(|it| it.1));
        systems.any(|it| &*it.name() == MARKER)
    };
    if let Some(moment) = moment_of(schedule.label()).filter(|_| !is_marked(schedule)) {
        let marker = IntoSystem::into_system(move || memplan::moment(&moment));
        schedule.add_systems(marker.with_name(MARKER));
        schedule.add_build_pass(MarkerFirst);
    }
}

fn moment_of(label: InternedScheduleLabel) -> Option<String> {
    let label = format!("{label:?}");
    let state = label.strip_prefix("OnEnter(")?.strip_suffix(')')?;
    Some(format!("entered {state}"))
}

/// Runs the marker before the other systems, so that what they load comes after the moment.
#[derive(Debug)]
struct MarkerFirst;

impl ScheduleBuildPass for MarkerFirst {
    type EdgeOptions = Self;

    fn add_dependency(&mut self, _: NodeId, _: NodeId, _: Option<&Self>) {}

    fn collapse_set(
        &mut self,
        _: SystemSetKey,
        _: &IndexSet<SystemKey, FixedHasher>,
        _: &DiGraph<NodeId>,
    ) -> impl Iterator<Item = (NodeId, NodeId)> {
        std::iter::empty()
    }

    fn build(
        &mut self,
        _: &mut World,
        graph: &mut ScheduleGraph,
        mut order: FlattenedDependencies<'_>,
    ) -> Result<(), ScheduleBuildError> {
        let is_marker = |&key: &_| {
            graph
                .systems
                .get(key)
                .is_some_and(|it| &*it.name() == MARKER)
        };
        let (markers, others): (Vec<_>, Vec<_>) = order.graph().nodes().partition(is_marker);
        for marker in markers {
            others.iter().for_each(|&it| order.add_edge(marker, it));
        }
        Ok(())
    }
}
