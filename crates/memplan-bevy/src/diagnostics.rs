//! The figures, as Bevy's diagnostics.

use std::collections::HashMap;

use bevy_diagnostic::{Diagnostic, DiagnosticMeasurement, DiagnosticPath, DiagnosticsStore};
use bevy_ecs::resource::Resource;
use bevy_platform::hash::FixedHasher;
use bevy_platform::time::Instant;
use memplan::{KIB, Kind, Unmapped, Usage};

use crate::MemplanPlugin;

/// A log lists every diagnostic, so a tag has none until it has held this much, or has a budget.
const LEAST_PEAK: u64 = 16 * KIB as u64;

/// The paths of the tags' and groups' diagnostics, by the address of the name.
#[derive(Default, Resource)]
pub(crate) struct Paths(HashMap<usize, DiagnosticPath, FixedHasher>);

pub(crate) fn register(store: &mut DiagnosticsStore) {
    store.add(Diagnostic::new(MemplanPlugin::USED).with_suffix(" B"));
    store.add(Diagnostic::new(MemplanPlugin::FRAME_ARENA).with_suffix(" B"));
    store.add(Diagnostic::new(MemplanPlugin::ALLOCATIONS));
}

impl Paths {
    /// Adds the measurements of the frame that has just ended.
    pub(crate) fn measure(&mut self, store: &mut DiagnosticsStore, in_arena: Option<u64>) {
        let time = Instant::now();
        let add = |store: &mut DiagnosticsStore, path: &DiagnosticPath, value: u64| {
            if let Some(diagnostic) = store.get_mut(path).filter(|it| it.is_enabled) {
                let value = value as f64;
                diagnostic.add_measurement(DiagnosticMeasurement { time, value });
            }
        };
        let (mut used, mut allocations) = (0, 0);
        for usage in Unmapped.rows().map(|row| row.usage) {
            let Some(made) = usage.last_frame_allocations else {
                continue;
            };
            if usage.kind == Kind::Tag {
                (used, allocations) = (used + usage.used, allocations + made);
            }
            let has_budget = usage.budget != Usage::NO_BUDGET || usage.soft_budget.is_some();
            if has_budget || usage.peak >= LEAST_PEAK {
                let path = self.0.entry(usage.name.as_ptr().addr());
                let path = path.or_insert_with(|| register_tag(store, usage.name));
                add(store, path, usage.used);
            }
        }
        add(store, &MemplanPlugin::USED, used);
        add(store, &MemplanPlugin::ALLOCATIONS, allocations);
        if let Some(bytes) = in_arena {
            add(store, &MemplanPlugin::FRAME_ARENA, bytes);
        }
    }
}

fn register_tag(store: &mut DiagnosticsStore, name: &str) -> DiagnosticPath {
    let path = MemplanPlugin::diagnostic_of(name);
    store.add(Diagnostic::new(path.clone()).with_suffix(" B"));
    path
}
