//! A Bevy world as an [`Engine`].

use std::cell::RefCell;

use bevy::ecs::system::SystemState;
use bevy::prelude::*;
use snapwire::bind::{BodySource, Engine, Joint};
use snapwire::correct::{Body, Forecast};
use snapwire::{Dim, RigidBodyNetState};

use super::avian::collider_tree::update_moved_collider_aabbs;
use super::avian::dynamics::solver::solver_body::SolverBody;
use super::avian::prelude::*;
use super::body::BodyCopy;
use super::capture::WorldSource;
use super::{Space, contacts, islands, joints, sweep};
use crate::markers::{Gone, Pending, put};

type Array = <Space as Dim>::Vector;

/// What is costly to set up, and so is kept between ticks.
pub(super) struct Queries {
    spatial: SystemState<SpatialQuery<'static, 'static>>,
    awake: QueryState<Entity, With<SolverBody>>,
}

impl Queries {
    pub fn new(world: &mut World) -> Self {
        Self { spatial: SystemState::new(world), awake: world.query_filtered() }
    }
}

pub(super) struct Bodies<'a> {
    pub world: &'a mut World,
    /// A query updates its cache even to read.
    pub queries: RefCell<&'a mut Queries>,
}

impl BodySource for Bodies<'_> {
    type Dim = Space;
    type Handle = Entity;

    fn state(&self, body: Entity) -> Option<RigidBodyNetState<Space>> {
        WorldSource(self.world).state(body)
    }

    fn is_enabled(&self, body: Entity) -> bool {
        WorldSource(self.world).is_enabled(body)
    }

    fn is_ready_to_sleep(&self, body: Entity) -> bool {
        let timer = self.world.get::<SleepTimer>(body).zip(self.world.get_resource::<TimeToSleep>());
        timer.is_some_and(|(timer, needed)| timer.0 >= needed.0)
    }

    fn sweep(&self, body: Entity, from: Array, to: Array) -> Option<f32> {
        let mut queries = self.queries.borrow_mut();
        let spatial = queries.spatial.get(self.world).ok()?;
        Some(sweep::free_share(self.world, &spatial, body, from.into(), to.into()).unwrap_or(1.0))
    }

    fn report_contacts(&self, body: Entity, forecast: &mut Forecast<Space>) {
        contacts::report(self.world, body, forecast);
    }
}

impl Engine for Bodies<'_> {
    fn edit<R>(&mut self, body: Entity, edit: impl FnOnce(&mut dyn Body<Dim = Space>) -> R) -> Option<R> {
        let before = BodyCopy::read(self.world.get_entity(body).ok()?)?;
        let mut copy = before;
        let result = edit(&mut copy);
        copy.write(&before, self.world, body);
        Some(result)
    }

    // What the game itself has disabled stays so, unless it was disabled here too.
    fn set_enabled(&mut self, body: Entity, enabled: bool) {
        if enabled == self.world.get::<Pending>(body).is_none() {
            return;
        }
        for collider in contacts::colliders_of(self.world, body).collect::<Vec<_>>() {
            put(self.world, collider, (!enabled).then_some(ColliderDisabled));
        }
        put(self.world, body, (!enabled).then_some(RigidBodyDisabled));
        put(self.world, body, (!enabled).then_some(Pending));
    }

    fn remove(&mut self, body: Entity) {
        put(self.world, body, Some(Gone));
    }

    fn awake_bodies(&self) -> Option<impl Iterator<Item = Entity>> {
        Some(self.queries.borrow_mut().awake.iter(self.world).collect::<Vec<_>>().into_iter())
    }

    fn joints(&self, body: Entity) -> impl Iterator<Item = Joint<Space, Entity>> {
        joints::of(self.world, body)
    }

    fn island(&self, body: Entity) -> impl Iterator<Item = Entity> {
        islands::around(self.world, body)
    }

    fn update_queries(&mut self, _: &[Entity]) {
        let outcome = self.world.run_system_cached(update_moved_collider_aabbs::<Collider>);
        debug_assert!(outcome.is_ok(), "Avian's plugins were checked when the session began: {outcome:?}");
    }
}
