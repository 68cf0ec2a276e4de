//! A system that runs under its tag.
//!
//! A system's span is bound to a subscriber when the system is made, which may be before this plugin
//! is added, and says nothing of its sets. So the systems of a schedule are wrapped instead.

use std::any::TypeId;

use bevy_ecs::archetype::ArchetypeGeneration;
use bevy_ecs::change_detection::{CheckChangeTicks, Tick};
use bevy_ecs::schedule::{InternedSystemSet, SystemSet, SystemWithAccess};
use bevy_ecs::system::{RunSystemError, System, SystemAccess, SystemStateFlags};
use bevy_ecs::world::unsafe_world_cell::UnsafeWorldCell;
use bevy_ecs::world::{DeferredWorld, World};
use bevy_utils::prelude::DebugName;
use memplan::{RuntimeTag, assert_no_allocation, with_system_allocator};
use tracing::dispatcher::{self, Dispatch};
use tracing::{Span, info_span};

pub(crate) struct TaggedSystem {
    system: SystemWithAccess,
    tag: RuntimeTag,
    /// Gives tags to the spans of what the system makes: queries, observers and other systems.
    spans: Dispatch,
    can_add_systems: bool,
    ban: Option<Ban>,
}

/// What a system that must not allocate needs, so as not to be blamed for Bevy's allocations.
struct Ban {
    /// Its queries make room for each archetype that is newer than this.
    archetypes: Option<ArchetypeGeneration>,
    /// A logger makes room when a thread first enters a span, so this is entered before the system's.
    span: Span,
}

/// How a wrapped system is recognised. Bevy has asked a system for its sets before it is wrapped.
#[derive(Clone, Debug, PartialEq, Eq, Hash, SystemSet)]
struct Wrapped;

impl TaggedSystem {
    pub(crate) fn new(
        system: SystemWithAccess,
        (tag, forbids_allocation): (RuntimeTag, bool),
        spans: Dispatch,
    ) -> Self {
        let ban = forbids_allocation.then(|| Ban {
            archetypes: None,
            span: info_span!(target: "bevy_ecs::system::function_system", parent: None, "memplan"),
        });
        Self {
            system,
            tag,
            spans,
            can_add_systems: false,
            ban,
        }
    }

    pub(crate) fn wraps(system: &SystemWithAccess) -> bool {
        system.default_system_sets().contains(&Wrapped.intern())
    }
}

impl Ban {
    fn applies_in(&mut self, world: UnsafeWorldCell<'_>) -> bool {
        with_system_allocator(|| drop(self.span.enter()));
        let archetypes = world.archetypes().generation();
        self.archetypes.replace(archetypes) == Some(archetypes)
    }
}

impl System for TaggedSystem {
    type In = ();
    type Out = ();

    fn initialize(&mut self, world: &mut World) -> SystemAccess {
        let _entered = (dispatcher::set_default(&self.spans), self.tag.enter());
        let access = self.system.initialize(world);
        self.can_add_systems = access.is_exclusive() || self.system.has_deferred();
        access
    }

    unsafe fn run_unsafe(
        &mut self,
        (): (),
        world: UnsafeWorldCell<'_>,
    ) -> Result<(), RunSystemError> {
        let _spans = (self.can_add_systems).then(|| dispatcher::set_default(&self.spans));
        let is_banned = self.ban.as_mut().is_some_and(|ban| ban.applies_in(world));
        let _tag = self.tag.enter();
        // SAFETY: the caller's promise holds for the inner system, whose access this one reported.
        let mut run = || unsafe { self.system.run_unsafe((), world) };
        if is_banned {
            assert_no_allocation(run)
        } else {
            run()
        }
    }

    fn apply_deferred(&mut self, world: &mut World) {
        let _spans = (self.can_add_systems).then(|| dispatcher::set_default(&self.spans));
        self.tag.scope(|| self.system.apply_deferred(world));
    }

    fn queue_deferred(&mut self, world: DeferredWorld<'_>) {
        self.tag.scope(|| self.system.queue_deferred(world));
    }

    fn default_system_sets(&self) -> Vec<InternedSystemSet> {
        let mut sets = self.system.default_system_sets();
        sets.push(Wrapped.intern());
        sets
    }

    fn name(&self) -> DebugName {
        self.system.name()
    }

    fn system_type(&self) -> TypeId {
        self.system.system_type()
    }

    fn flags(&self) -> SystemStateFlags {
        self.system.flags()
    }

    #[cfg(feature = "hotpatching")]
    fn refresh_hotpatch(&mut self) {
        self.system.refresh_hotpatch();
    }

    fn check_change_tick(&mut self, check: CheckChangeTicks) {
        self.system.check_change_tick(check);
    }

    fn get_last_run(&self) -> Tick {
        self.system.get_last_run()
    }

    fn set_last_run(&mut self, last_run: Tick) {
        self.system.set_last_run(last_run);
    }
}
