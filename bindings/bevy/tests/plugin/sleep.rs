//! Avian sleeps whole islands, so a resting replica must not stop a moving one that it touches.

use avian3d::prelude::*;
use bevy::prelude::*;
use bevy_snapwire::prelude::*;

use crate::accuracy::error_at_rest;
use crate::network::{JOIN, Network};
use crate::sandbox::{Shape, joined};

/// Counts the steps that a replica sleeps through.
#[derive(Component, Default)]
struct Naps(u32);

fn count_naps(network: &mut Network, original: Entity) {
    network.replica(1, original).insert(Naps::default());
    let count =
        |sleepers: Query<&mut Naps, With<Sleeping>>| sleepers.into_iter().for_each(|mut naps| naps.0 += 1);
    network.ends[1].app.add_systems(FixedUpdate, count);
}

#[test]
fn a_resting_block_does_not_freeze_the_door_that_slides_along_it() {
    let mut network = joined(1);
    let block = network.spawn(Shape::Block, [0.0, 0.5, 0.0], ());
    let door = network.spawn(Shape::Slab, [-2.0, 0.6, 1.1], ());
    network.run(1.5);
    // On the client alone the door is thick enough to touch the block, as rounding can have it.
    let smooth = Friction::ZERO.with_combine_rule(CoefficientCombine::Min);
    network.replica(1, door).insert((Collider::cuboid(10.0, 1.0, 1.202), smooth));
    network.original(door).insert(LinearVelocity(Vec3::X));
    network.run(0.5);
    count_naps(&mut network, door);
    network.run(3.0);

    let pair = [block, door].map(|original| network.find_replica(1, original).unwrap());
    assert!(network.world(1).resource::<ContactGraph>().get(pair[0], pair[1]).unwrap().1.is_touching());
    assert!(network.original(block).contains::<Sleeping>());
    assert_eq!(network.replica(1, door).get::<Naps>().unwrap().0, 0);
    network.assert_in_place(1, door, 0.05);

    network.original(door).insert(LinearVelocity::ZERO);
    network.run(3.0);
    assert!(error_at_rest::<Sleeping>(&mut network, 1, position) < 0.05);
}

#[test]
fn a_resting_block_does_not_freeze_the_predicted_player_that_runs_into_it() {
    let mut network = joined(1);
    let peer = network.peer(1);
    let block = network.spawn(Shape::Block, [2.0, 0.5, 0.0], ());
    let player =
        network.spawn(Shape::Ball, [0.0, 0.55, 0.0], (ControlledBy(peer), LockedAxes::ROTATION_LOCKED));
    network.run(2.0);
    network.steer(1, Vec3::X);
    network.run(0.5);
    count_naps(&mut network, player);
    network.run(2.0);
    assert!(network.position(block).x > 2.2);
    assert_eq!(network.replica(1, player).get::<Naps>().unwrap().0, 0);
}

#[test]
fn a_late_joiner_gets_a_sleeping_stack_asleep_and_solid() {
    let mut network = joined(1);
    network.world(1).insert_resource(Role::Offline);
    let stack: Vec<_> = (0..12)
        .map(|it| network.spawn(Shape::Block, [(it % 4) as f32, 0.5 + (it / 4) as f32, 0.0], ()))
        .collect();
    network.run(3.0);
    network.world(1).insert_resource(JOIN);
    network.run(3.0);
    assert!(error_at_rest::<Sleeping>(&mut network, 1, position) < 0.05);

    let top = network.find_replica(1, stack[11]);
    let look =
        |query: SpatialQuery| query.cast_ray(Vec3::new(3.0, 9.0, 0.0), Dir3::NEG_Y, 20.0, true, &default());
    assert_eq!(network.world(1).run_system_cached(look).unwrap().map(|hit| hit.entity), top);
}

#[test]
fn a_sleeping_replica_that_the_client_pushes_goes_back() {
    let mut network = joined(1);
    let block = network.spawn(Shape::Block, [0.0, 0.5, 0.0], ());
    network.run(4.0);
    network.replica(1, block).insert(Position::from_xyz(0.5, 0.5, 0.0));
    network.run(3.0);
    assert!(error_at_rest::<Sleeping>(&mut network, 1, position) < 0.05);
}

#[test]
fn replays_do_not_keep_distant_replicas_awake() {
    let mut network = joined(1);
    let peer = network.peer(1);
    let player = network.spawn(Shape::Ball, [0.0, 9.0, 9.0], ControlledBy(peer));
    let block = network.spawn(Shape::Block, [0.0, 1.0, 0.0], ());
    for push in 0..40 {
        network.original(player).insert(LinearVelocity(Vec3::X * (1 + push % 2) as f32));
        network.run(0.1);
        assert!(push < 25 || network.replica(1, block).contains::<Sleeping>(), "after {push} pushes");
    }
}

fn position(body: EntityRef) -> Vec3 {
    body.get::<Position>().unwrap().0
}
