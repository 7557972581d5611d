//! What a `Transform` holds during a tick and after it.

use avian3d::prelude::*;
use bevy::prelude::*;
use bevy_snapwire::prelude::*;

use crate::accuracy::{Sightings, record_truth};
use crate::network::{Network, SERVER, usual_link};
use crate::sandbox::{Shape, app, join, joined};

const SPEED: f32 = 6.0;

fn flying_ball(network: &mut Network) -> Entity {
    let ball = network.spawn(Shape::Ball, [0.0, 5.0, 0.0], LinearVelocity(SPEED * Vec3::X));
    network.run(1.0);
    ball
}

#[track_caller]
fn assert_even(path: &[Vec3], frame_rate: f32) {
    assert!(path.len() > 100);
    for pair in path.windows(2) {
        let speed = (pair[1].x - pair[0].x) * frame_rate;
        assert!((speed - SPEED).abs() < 0.1 * SPEED, "a frame is drawn at {speed} m/s");
    }
}

#[test]
fn a_replica_moves_evenly_between_ticks_even_with_avians_own_interpolation() {
    let mut network = join(vec![app(), app()], 144);
    let ball = flying_ball(&mut network);
    network.replica(1, ball).insert(TransformInterpolation);
    assert_even(&network.path(1, ball, 1.0), 144.0);
}

#[test]
fn a_host_draws_evenly_with_avians_interpolation() {
    let mut host = app();
    host.insert_resource(Role::Host);
    let mut network = join(vec![host], 144);
    let ball = flying_ball(&mut network);
    network.original(ball).insert(TransformInterpolation);
    network.run(0.1);
    let mut path = Vec::new();
    network
        .watch(1.0, |network, _| path.push(network.original(ball).get::<Transform>().unwrap().translation));
    assert_even(&path, 144.0);
}

#[test]
fn the_drawn_pose_never_reaches_the_rules_or_the_physics() {
    let mut client = app();
    let compare = |replicas: Query<(&Transform, &Position), With<Replica>>| {
        replicas.iter().for_each(|(transform, position)| assert_eq!(transform.translation, position.0));
    };
    client.add_systems(FixedUpdate, compare);
    let mut network = join(vec![app(), client], 144);
    let ball = flying_ball(&mut network);
    let replica = network.replica(1, ball);
    assert_ne!(replica.get::<Transform>().unwrap().translation, replica.get::<Position>().unwrap().0);
}

/// How many milliseconds of its flight a ball is drawn from where it is.
fn timing_error(frame_rate: u32, knows_arrivals: bool, seed: u64) -> f32 {
    let mut apps = vec![app(), app()];
    apps[SERVER].add_plugins(record_truth);
    let mut network = Network::new(apps, &usual_link(), frame_rate, seed);
    network.knows_arrivals = knows_arrivals;
    network.run(2.0);
    flying_ball(&mut network);
    let mut sightings = Sightings::default();
    network.watch(1.0, |network, place| sightings.note::<Sleeping>(network, place, |_| true));
    1000.0 * sightings.judge(&network, 1.0).mean_error / SPEED
}

#[test]
fn a_replica_is_drawn_at_the_servers_present() {
    for frame_rate in [30, 60, 144] {
        let worst = |knows_arrivals| {
            (1..=3).map(|seed| timing_error(frame_rate, knows_arrivals, seed)).fold(0.0, f32::max)
        };
        let [stamped, unstamped] = [true, false].map(worst);
        println!(
            "{frame_rate} frames a second: {stamped:.1} ms off, or {unstamped:.1} ms without times of arrival"
        );
        assert!(stamped < 4.0 && unstamped < 4.0 + 500.0 / frame_rate as f32);
    }
}

#[test]
fn a_teleport_is_not_drawn_on_its_way() {
    let mut network = join(vec![app(), app()], 144);
    let [marked, unmarked] = [0.0, 5.0].map(|z| network.spawn(Shape::Block, [0.0, 0.5, z], ()));
    network.run(1.0);
    let is_on_the_way = |at: &Vec3| (0.05..0.95).contains(&at.x);
    network.original(marked).insert((Transform::from_xyz(1.0, 0.5, 0.0), Teleported));
    assert!(!network.path(1, marked, 1.0).iter().any(is_on_the_way));
    network.assert_in_place(1, marked, 0.02);
    assert!(!network.original(marked).contains::<Teleported>());

    network.original(unmarked).insert(Transform::from_xyz(1.0, 0.5, 5.0));
    assert!(network.path(1, unmarked, 1.0).iter().any(is_on_the_way));
}

#[test]
fn a_replica_under_a_parent_is_drawn_in_its_place() {
    let mut network = joined(1);
    let block = network.spawn(Shape::Block, [1.0, 3.0, 2.0], ());
    network.run(0.3);
    let frame = Transform::from_xyz(10.0, 0.0, 0.0).with_rotation(Quat::from_rotation_y(1.0));
    let level = network.world(1).spawn((frame, GlobalTransform::from(frame))).id();
    network.replica(1, block).insert(ChildOf(level));
    network.run(3.0);
    let drawn = network.replica(1, block).get::<GlobalTransform>().unwrap().translation();
    assert!(drawn.distance(network.position(block)) < 0.02, "{drawn}");
    assert!(network.replica(1, block).contains::<Sleeping>());
}

#[test]
fn a_replica_without_a_body_takes_each_snapshot_until_it_gets_one() {
    let mut network = joined(1);
    let body = (RigidBody::Kinematic, Position::from_xyz(0.0, 5.0, 0.0), LinearVelocity(SPEED * Vec3::X));
    let ghost = network.world(SERVER).spawn((Replicated, body)).id();
    network.run(1.0);
    let lag = network.position(ghost).x - network.drawn(1, ghost).x;
    assert!((0.2..1.0).contains(&lag), "{lag}");
    network.replica(1, ghost).insert(RigidBody::Kinematic);
    network.run(1.0);
    network.assert_in_place(1, ghost, 0.12);
}
