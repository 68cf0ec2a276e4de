//! Finds the systems that have been added to schedules, and wraps them before they first run.

use std::any::TypeId;
use std::collections::{HashMap, HashSet};
use std::mem;
use std::sync::Arc;

use bevy_ecs::resource::Resource;
use bevy_ecs::schedule::{
    ApplyDeferred, InternedScheduleLabel, InternedSystemSet, NodeId, ScheduleGraph, Schedules,
    SystemKey, SystemWithAccess,
};
use bevy_ecs::system::System;
use tracing::Dispatch;

use crate::budgets::Budgets;
use crate::states;
use crate::system::TaggedSystem;

/// How the names of the plugin's own systems start. They have no tags.
pub(crate) const OWN_SYSTEMS: &str = concat!(env!("CARGO_CRATE_NAME"), "::");

#[derive(Clone, Resource)]
pub(crate) struct Tagger {
    pub(crate) budgets: Arc<Budgets>,
    pub(crate) spans: Dispatch,
    /// How many systems each schedule had when it was last looked at, while it waits for its first run.
    waiting: HashMap<InternedScheduleLabel, usize>,
}

impl Tagger {
    pub(crate) fn new(budgets: Arc<Budgets>, spans: Dispatch) -> Self {
        Self {
            budgets,
            spans,
            waiting: HashMap::new(),
        }
    }

    pub(crate) fn tag_new_systems(&mut self, schedules: &mut Schedules) {
        let is_new = |(label, len): &_| self.waiting.get(label) != Some(len);
        let changed = schedules.iter().filter(|(_, it)| it.is_changed());
        let changed = changed.map(|(_, it)| (it.label(), it.graph().systems.len()));
        let mut labels: Vec<_> = changed.filter(is_new).map(|(label, _)| label).collect();
        // Namesakes are numbered in this order, which must be the same in every run.
        labels.sort_by_cached_key(|label| format!("{label:?}"));
        for label in labels {
            if let Some(schedule) = schedules.get_mut(label) {
                states::mark_if_entry(schedule);
                self.tag_graph(schedule.graph_mut());
                self.waiting.insert(label, schedule.graph().systems.len());
            }
        }
    }

    fn tag_graph(&self, graph: &mut ScheduleGraph) {
        let members: HashMap<_, _> = (self.budgets.sets())
            .map(|set| (set, systems_in(graph, set)))
            .collect();
        let keys: Vec<_> = graph.systems.iter().map(|(key, ..)| key).collect();
        for key in keys {
            let Some(slot) = graph.systems.get_mut(key).filter(|it| needs_tag(it)) else {
                continue;
            };
            let is_in = |set| members[&set].contains(&key);
            let tag = self.budgets.tag_system(&slot.name(), is_in);
            let system = mem::replace(slot, SystemWithAccess::new(Box::new(ApplyDeferred)));
            let tagged = TaggedSystem::new(system, tag, self.spans.clone());
            *slot = SystemWithAccess::new(Box::new(tagged));
        }
    }
}

fn needs_tag(system: &SystemWithAccess) -> bool {
    // Soundness rests on the first of these. Bevy asks a system for its access only once, and a
    // wrapper starts with none, so one that has been asked and has any must stay as it is.
    system.access().is_none()
        && system.system_type() != TypeId::of::<ApplyDeferred>()
        && !system.name().starts_with(OWN_SYSTEMS)
        && !TaggedSystem::wraps(system)
}

/// `ScheduleGraph::systems_in_set` works only once the schedule has been built, which is too late.
fn systems_in(graph: &ScheduleGraph, set: InternedSystemSet) -> HashSet<SystemKey> {
    let mut open = Vec::from_iter(graph.system_sets.get_key(set).map(NodeId::Set));
    let mut seen = HashSet::new();
    while let Some(node) = open.pop() {
        if seen.insert(node) {
            open.extend(graph.hierarchy().graph().neighbors(node));
        }
    }
    seen.iter().filter_map(NodeId::as_system).collect()
}
