//! An owner's and a replica's world, which both load the same level.

use std::time::Duration;

use snapwire::EntityId;
use snapwire::bind::{StreamBinding, capture};
use snapwire::correct::{CorrectionOutcome, Follower};

use super::engine::prelude::*;
use super::{Space, to_pose};
use crate::rules::network::{Network, TICK, Trial};

enum Following {
    Bound(Box<StreamBinding<Space, RigidBodyHandle>>),
    /// A follower for each body, which sees nothing else of the world.
    Bare(Vec<(Follower<Space>, CorrectionOutcome)>),
}

pub struct Run {
    pub owner: PhysicsWorld,
    pub replica: PhysicsWorld,
    /// The same in both worlds.
    pub bodies: Vec<RigidBodyHandle>,
    pub network: Network,
    pub is_paused: bool,
    ids: Vec<EntityId>,
    following: Following,
}

impl Run {
    /// `level` builds a world, and gives the bodies to send.
    pub fn new(
        trial: &Trial,
        is_bound: bool,
        level: impl Fn(&mut PhysicsWorld) -> Vec<RigidBodyHandle>,
    ) -> Self {
        let [mut owner, mut replica] = [(); 2].map(|()| PhysicsWorld::new());
        let bodies = level(&mut owner);
        assert_eq!(level(&mut replica), bodies);
        let mut network = Network::new(trial);
        let ids = (0..bodies.len()).map(|index| network.sender.spawn(&index.to_string()).unwrap()).collect();
        let follower = trial.corrector.follower(owner.gravity.into());
        let following = match is_bound {
            true => Following::Bound(Box::new(StreamBinding::new(follower))),
            false => Following::Bare(vec![(follower, CorrectionOutcome::None); bodies.len()]),
        };
        Self { owner, replica, bodies, network, is_paused: false, ids, following }
    }

    pub fn owned(&mut self, index: usize) -> &mut RigidBody {
        &mut self.owner.bodies[self.bodies[index]]
    }

    pub fn teleport(&mut self, index: usize, by: Vector) {
        let position = self.owned(index).translation() + by;
        self.owned(index).set_translation(position, true);
        self.network.sender.teleport(self.ids[index]).unwrap();
    }

    fn replica_id(&self, index: usize) -> Option<EntityId> {
        Some(self.network.receiver.find(&index.to_string())?.id())
    }

    pub fn drawn(&self, index: usize) -> Option<Pose> {
        let id = self.replica_id(index)?;
        Some(to_pose(match &self.following {
            Following::Bound(binding) => binding.pose(id)?,
            Following::Bare(followers) => followers[index].0.pose(&self.replica.bodies[self.bodies[index]]),
        }))
    }

    pub fn has_snapped(&self, index: usize) -> bool {
        Some(CorrectionOutcome::Snap)
            == match &self.following {
                Following::Bound(binding) => self.replica_id(index).and_then(|id| binding.outcome(id)),
                Following::Bare(followers) => Some(followers[index].1),
            }
    }

    /// The largest distance from a drawn body to its owner.
    pub fn error(&self) -> f32 {
        let error = |index: usize| {
            let truth = self.owner.bodies[self.bodies[index]].translation();
            self.drawn(index).map_or(f32::INFINITY, |drawn| drawn.translation.distance(truth))
        };
        (0..self.bodies.len()).map(error).fold(0.0, f32::max)
    }

    /// The age in seconds of the latest snapshot of a body.
    pub fn staleness(&self, index: usize) -> f32 {
        let entity = self.network.receiver.find(&index.to_string());
        entity.map_or(0.0, |entity| self.network.now.since(entity.captured_at()).as_secs_f32())
    }

    pub fn idle(&mut self, ticks: u32) {
        (0..ticks).for_each(|_| self.step());
    }

    pub fn step(&mut self) {
        self.step_with(|_| {});
    }

    /// `game` acts on each world just before its step.
    pub fn step_with(&mut self, game: impl Fn(&mut PhysicsWorld)) {
        let Self { owner, replica, bodies, network, .. } = self;
        for (&id, &body) in self.ids.iter().zip(&*bodies) {
            network.sender.set_state(id, network.now, capture(owner, body).unwrap()).unwrap();
        }
        network.exchange();
        let dt = if self.is_paused { Duration::ZERO } else { TICK };
        match &mut self.following {
            Following::Bound(binding) => {
                binding.correct(&mut network.receiver, replica, network.now, dt, |_, entity| {
                    Some(bodies[entity.name().parse::<usize>().ok()?])
                })
            }
            Following::Bare(followers) => {
                for (entity, context) in network.receiver.tick(network.now, dt) {
                    let (Ok(index), Some(state)) = (entity.name().parse::<usize>(), entity.body()) else {
                        continue;
                    };
                    let (follower, outcome) = &mut followers[index];
                    *outcome = follower.correct(&mut replica.bodies[bodies[index]], &state, &context);
                }
            }
        }
        for world in [&mut *owner, &mut *replica].into_iter().filter(|_| !self.is_paused) {
            game(world);
            world.step();
        }
        if let Following::Bound(binding) = &mut self.following {
            binding.finish_step(replica);
        }
        network.now += TICK;
    }
}
