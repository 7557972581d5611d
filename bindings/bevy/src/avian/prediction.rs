//! The core's [`ClientBinding`] on a Bevy world.

use std::cell::RefCell;

use bevy::prelude::*;
use snapwire::bind::{ClientBinding, Engine, Simulation, Tick};
use snapwire::correct::{Follower, Pose};
use snapwire::endpoint::Client;
use snapwire::{EntityId, SettingError};

use super::avian::prelude::*;
use super::bodies::{Bodies, Queries};
use super::follow::{self, Followed};
use super::{Space, transforms};
use crate::client::{ReplicaBodies, Rules};
use crate::markers::{Follow, Replica, put};
use crate::settings::Settings;

pub(super) struct Predictor {
    prediction: ClientBinding<Space, Entity>,
    queries: Queries,
    followed: QueryState<(Entity, &'static Replica, &'static Followed, Option<&'static Follow>)>,
}

impl Predictor {
    pub fn boxed(world: &mut World) -> Result<Box<dyn ReplicaBodies>, SettingError> {
        let settings = world.resource::<Settings>();
        let follower = follow::follower(world, settings.follow)?;
        let prediction = ClientBinding::new(follower).with_prediction(settings.prediction);
        Ok(Box::new(Self { prediction, queries: Queries::new(world), followed: world.query() }))
    }

    /// Takes up what the game has changed since the last tick: a replica's [`Follow`], or the gravity.
    fn update_correctors(&mut self, world: &mut World, client: &mut Client) {
        let (settings, gravity) = (world.resource::<Settings>(), world.resource::<Gravity>());
        let (mut changed, mut made_dynamic) = (Vec::new(), Vec::new());
        for (replica, &Replica { id, .. }, followed, own) in self.followed.iter(world) {
            // The core asks whether to predict a resting body only once that is woken.
            let is_newly_predicted = own == Some(&Follow::Predict) && !self.prediction.is_predicted(id);
            let Some(follower) = self.prediction.replicas_mut().follower_mut(id) else { continue };
            let choice = follow::choice(own, settings);
            if choice != followed.0
                && let Ok(chosen) = follow::follower(world, choice)
            {
                *follower = chosen;
                changed.push((replica, choice));
                // Interpolation made it kinematic, which not every corrector undoes.
                let is_dynamic =
                    client.entity(id).and_then(|it| it.body::<Space>()).is_some_and(|it| !it.kinematic);
                if is_dynamic && matches!(followed.0, Follow::Interpolation(_)) {
                    made_dynamic.push(replica);
                }
            }
            follow::set_gravity(follower, gravity);
            if is_newly_predicted || choice != followed.0 {
                client.receiver_mut().wake(id);
            }
        }
        changed.into_iter().for_each(|(replica, choice)| put(world, replica, Some(Followed(choice))));
        let mut bodies = Bodies { world, queries: RefCell::new(&mut self.queries) };
        made_dynamic
            .into_iter()
            .for_each(|replica| _ = bodies.edit(replica, |body| body.set_kinematic(false)));
    }
}

impl ReplicaBodies for Predictor {
    fn step(&mut self, world: &mut World, client: &mut Client, rules: &mut Rules) {
        self.update_correctors(world, client);
        let bodies = Bodies { world, queries: RefCell::new(&mut self.queries) };
        self.prediction.step(client, &mut Game { bodies, rules });
    }

    fn draw(&self, world: &mut World, fraction: f32) {
        let binding = self.prediction.replicas();
        for (id, pose) in self.prediction.poses(fraction) {
            binding.handle(id).into_iter().for_each(|replica| transforms::draw(world, replica, pose));
        }
    }

    fn show_latest(&self, world: &mut World, replica: Entity, entity: snapwire::Entity) {
        if let Some(state) = entity.body::<Space>() {
            transforms::draw(world, replica, Pose::new(state.position, state.rotation));
        }
    }

    fn follows(&self, id: EntityId) -> bool {
        self.prediction.replicas().handle(id).is_some()
    }
}

struct Game<'a> {
    bodies: Bodies<'a>,
    rules: &'a mut Rules,
}

impl<'a> Simulation for Game<'a> {
    type Engine = Bodies<'a>;

    fn engine(&mut self) -> &mut Bodies<'a> {
        &mut self.bodies
    }

    // The replica exists already, and is offered again on each tick until the game has given it a body.
    fn create(&mut self, entity: snapwire::Entity) -> Option<Entity> {
        let (world, replica) = (&mut *self.bodies.world, self.rules.replica(entity.id())?);
        world.get::<RigidBody>(replica)?;
        let choice = follow::choice(world.get(replica), world.resource());
        put(world, replica, Some(Followed(choice)));
        Some(replica)
    }

    fn follower(&mut self, entity: snapwire::Entity) -> Option<Follower<Space>> {
        let world = &*self.bodies.world;
        follow::follower(world, world.get::<Followed>(self.rules.replica(entity.id())?)?.0).ok()
    }

    fn is_predicted(&self, entity: snapwire::Entity, is_controlled: bool) -> bool {
        let world = &*self.bodies.world;
        match self.rules.replica(entity.id()).and_then(|replica| world.get::<Follow>(replica)) {
            Some(&own) => own == Follow::Predict,
            None => is_controlled || world.resource::<Settings>().follow == Follow::Predict,
        }
    }

    fn step(&mut self, tick: &mut Tick<Space, Entity>) {
        let outcome = self.bodies.world.run_system_cached(transforms::restore);
        debug_assert!(outcome.is_ok(), "it only has queries: {outcome:?}");
        self.rules.step(self.bodies.world, tick);
    }
}
