//! Compares what clients draw with where the server's bodies are at that very moment.

use std::collections::BTreeMap;

use bevy::prelude::*;
use bevy_snapwire::prelude::*;
use bevy_snapwire::snapwire::Timestamp;

use crate::network::{Network, SERVER};

const TICK_RATE: f32 = 60.0;
/// In metres a second.
const MOVING: f32 = 0.1;
/// A body that has moved for this many ticks is known to move, even after a few lost packets.
const TICKS_TO_HEAR: u64 = 20;
/// Avian lets a body sleep below 0.15 m/s, so only a faster one can be called frozen.
const CLEARLY_MOVING: f32 = 0.3;

/// On a server, where each entity was after each tick.
#[derive(Resource, Default)]
struct Truth(BTreeMap<(Entity, u64), Vec3>);

impl Truth {
    fn speed(&self, entity: Entity, tick: u64) -> Option<f32> {
        Some(self.0.get(&(entity, tick))?.distance(*self.0.get(&(entity, tick + 1))?) * TICK_RATE)
    }
}

pub fn record_truth(app: &mut App) {
    let record = |tick: Res<NetTick>,
                  bodies: Query<(Entity, &Transform), With<Replicated>>,
                  mut truth: ResMut<Truth>| {
        truth
            .0
            .extend(bodies.iter().map(|(entity, transform)| ((entity, tick.number), transform.translation)));
    };
    app.init_resource::<Truth>().add_systems(FixedLast, record.run_if(is_server));
}

/// One replica on one frame of a client's.
struct Sighting {
    original: Entity,
    time: Timestamp,
    position: Vec3,
    is_asleep: bool,
    is_measured: bool,
}

#[derive(Default)]
pub struct Sightings(Vec<Sighting>);

#[derive(Debug)]
pub struct Accuracy {
    /// In metres, over the sightings of measured bodies that moved.
    pub mean_error: f32,
    pub worst_error: f32,
    pub samples: usize,
    /// The sightings of any replica that slept, though its original had been moving for a while.
    pub frozen: usize,
}

impl Sightings {
    /// `Sleeping` is that of the dimension's Avian.
    pub fn note<Sleeping: Component>(
        &mut self,
        network: &mut Network,
        place: usize,
        is_measured: impl Fn(EntityRef) -> bool,
    ) {
        let (time, world) = (network.now, network.world(place));
        for (entity, replica, transform) in world.query::<(EntityRef, &Replica, &Transform)>().iter(world) {
            self.0.push(Sighting {
                original: replica.server_entity(),
                time,
                position: transform.translation,
                is_asleep: entity.contains::<Sleeping>(),
                is_measured: is_measured(entity),
            });
        }
    }

    pub fn judge(&self, network: &Network, metre: f32) -> Accuracy {
        let server = &network.ends[SERVER];
        let truth = server.app.world().resource::<Truth>();
        let (mut errors, mut frozen) = (Vec::new(), 0);
        for &Sighting { original, time, position, is_asleep, is_measured } in &self.0 {
            // The server's first tick is number 1, on its first frame.
            let ticks = 1.0 + time.since(server.started).as_secs_f32() * TICK_RATE;
            let tick = ticks as u64;
            if is_measured && truth.speed(original, tick).is_some_and(|speed| speed > MOVING * metre) {
                let [before, after] = [tick, tick + 1].map(|tick| truth.0[&(original, tick)]);
                errors.push(position.distance(before.lerp(after, ticks.fract())) / metre);
            }
            let moves =
                |tick| truth.speed(original, tick).is_some_and(|speed| speed > CLEARLY_MOVING * metre);
            frozen += usize::from(is_asleep && (tick.saturating_sub(TICKS_TO_HEAR)..=tick).all(moves));
        }
        Accuracy {
            mean_error: errors.iter().sum::<f32>() / errors.len() as f32,
            worst_error: errors.iter().copied().fold(0.0, f32::max),
            samples: errors.len(),
            frozen,
        }
    }
}

/// Checks that a client has every body of the server's and no other, all asleep. Returns the largest error, of
/// what is drawn or of what is simulated, in metres.
pub fn error_at_rest<Sleeping: Component>(
    network: &mut Network,
    client: usize,
    simulated: fn(EntityRef) -> Vec3,
) -> f32 {
    let server = network.world(SERVER);
    let mut bodies = server.query_filtered::<EntityRef, With<Replicated>>();
    let originals: Vec<_> = bodies.iter(server).map(|body| (body.id(), simulated(body))).collect();
    let world = network.world(client);
    assert_eq!(world.query::<&Replica>().iter(world).count(), originals.len());
    let error = |(original, place): (Entity, Vec3)| {
        let replica = network.replica(client, original);
        assert!(replica.contains::<Sleeping>(), "the replica of {original} is awake");
        let drawn = replica.get::<Transform>().unwrap().translation;
        drawn.distance(place).max(simulated(replica.as_readonly()).distance(place))
    };
    originals.into_iter().map(error).fold(0.0, f32::max)
}
