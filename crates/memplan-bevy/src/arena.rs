//! Memory that lasts for one frame.

use std::ops::{Deref, DerefMut};

use bevy_ecs::resource::Resource;
use memplan::{Map, MapError, Monitor, Plan, SharedArena, Spec};

/// An arena that is emptied at the end of every frame. Systems share it through `Res`, so they still
/// run in parallel.
///
/// Its `keep` verbs give a [`Kept`](crate::Kept) handle, which a component or a resource can hold.
/// `get` reads one without a lock, and gives `None` once the frame has ended.
///
/// ```
/// use bevy_ecs::prelude::*;
/// use memplan_bevy::{FrameArena, Kept};
///
/// #[derive(Component)]
/// struct Route(Kept<[u32]>);
///
/// fn plan(arena: Res<FrameArena>, mut routes: Query<&mut Route>) {
///     for mut route in &mut routes {
///         route.0 = arena.keep_iter(1..4);
///     }
/// }
///
/// fn walk(arena: Res<FrameArena>, routes: Query<&Route>) {
///     for steps in routes.iter().filter_map(|route| arena.get(route.0)) {
///         assert_eq!(steps, [1, 2, 3]);
///     }
/// }
/// ```
#[derive(Debug, Resource)]
pub struct FrameArena(SharedArena<'static>);

impl FrameArena {
    /// One in a map of its own, which is how a capture comes to have it. The map is never freed.
    pub(crate) fn new(bytes: usize) -> Result<(Self, Monitor<'static>), MapError> {
        let plan = Plan::new("Bevy", bytes).with(Spec::of::<SharedArena>("frame", bytes));
        let map = Box::leak(Box::new(Map::from_os(&plan)?));
        Ok((Self(map.take("frame")?), map.monitor()))
    }
}

impl Deref for FrameArena {
    type Target = SharedArena<'static>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for FrameArena {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
