//! Kinds of bodies, and the ways to follow them.

use avian3d::prelude::*;
use bevy::prelude::*;
use bevy_snapwire::prelude::*;
use bevy_snapwire::snapwire::link::Conditions;

use crate::accuracy::{Sightings, record_truth};
use crate::network::{SERVER, ms};
use crate::sandbox::{Shape, app, app_with, config, join, joined};

fn ways() -> [Follow; 5] {
    [
        Follow::Predict,
        Follow::History(default()),
        Follow::Forecast(default()),
        Follow::Interpolation(default()),
        Follow::Blend,
    ]
}

#[test]
fn every_way_of_following_brings_a_thrown_block_to_rest_in_its_place() {
    for follow in ways() {
        let mut network =
            join(vec![app(), app_with(SnapwirePlugin::new_3d(config()).with_follow(follow))], 60);
        let spin = AngularVelocity(Vec3::new(1.0, 2.0, 3.0));
        let block = network.spawn(Shape::Block, [0.0, 3.0, 0.0], (LinearVelocity(Vec3::X * 3.0), spin));
        network.run(0.6);
        assert_eq!(network.replica(1, block).contains::<Predicted>(), follow == Follow::Predict);
        network.run(5.0);
        network.assert_in_place(1, block, 0.03);
        assert!(network.replica(1, block).contains::<Sleeping>(), "{follow:?}");
        network.assert_no_errors();
    }
}

#[test]
fn a_replica_changes_its_way_of_following_in_flight() {
    let mut network = joined(1);
    let ball = network.spawn(Shape::Ball, [0.0, 5.0, 0.0], LinearVelocity(Vec3::X * 4.0));
    network.run(1.0);
    for follow in ways().into_iter().chain(ways().into_iter().rev()) {
        network.replica(1, ball).insert(follow);
        network.run(1.5);
        let lead = (network.drawn(1, ball).x - network.position(ball).x) / 4.0;
        let expected = match follow {
            Follow::Predict => 0.04..0.15,
            Follow::Interpolation(_) => -0.25..-0.07,
            _ => -0.03..0.03,
        };
        assert!(expected.contains(&lead), "{follow:?} is {lead} s ahead");
        let is_kinematic = network.replica(1, ball).get() == Some(&RigidBody::Kinematic);
        assert_eq!(is_kinematic, matches!(follow, Follow::Interpolation(_)), "{follow:?}");
    }
}

#[test]
fn an_interpolated_replica_waits_for_playback_at_both_ends_of_its_life() {
    let mut client = app();
    client.add_observer(|added: On<Add, Replica>, mut commands: Commands| {
        commands.entity(added.entity).insert(Follow::Interpolation(default()));
    });
    let mut network = join(vec![app(), client], 60);
    let ball = network.spawn(Shape::Ball, [0.0, 5.0, 0.0], LinearVelocity(Vec3::X * 4.0));
    let mut was_pending = false;
    network.watch(1.0, |network, _| {
        let Some(replica) = network.find_replica(1, ball) else { return };
        let replica = network.world(1).entity(replica);
        was_pending |= replica.contains::<Pending>();
        assert_eq!(replica.contains::<ColliderDisabled>(), replica.contains::<Pending>());
    });
    assert!(was_pending && !network.replica(1, ball).contains::<Pending>());

    let end = network.position(ball);
    network.original(ball).despawn();
    let path = network.path(1, ball, 1.0);
    assert!(path.last().unwrap().distance(end) < 0.3, "{path:?} ends short of {end}");
    assert_eq!(network.find_replica(1, ball), None);
}

#[test]
fn a_replica_takes_the_servers_locks_and_kind() {
    let mut network = joined(1);
    let locks = LockedAxes::new().lock_translation_x().lock_rotation_y().lock_rotation_z();
    let block = network.spawn(Shape::Block, [0.0, 30.0, 0.0], locks);
    network.run(0.5);
    assert_eq!(network.replica(1, block).get::<LockedAxes>().map(LockedAxes::to_bits), Some(locks.to_bits()));
    network.original(block).insert((RigidBody::Kinematic, LinearVelocity::ZERO));
    network.run(1.5);
    assert_eq!(network.replica(1, block).get(), Some(&RigidBody::Kinematic));
    network.assert_in_place(1, block, 0.02);
    network.original(block).insert(RigidBody::Dynamic);
    network.run(4.0);
    assert_eq!(network.replica(1, block).get(), Some(&RigidBody::Dynamic));
    network.assert_in_place(1, block, 0.02);
}

#[test]
fn a_static_body_that_is_moved_moves_its_replica() {
    let mut network = joined(1);
    let wall = network.spawn(Shape::Wall, [1.0, 2.0, 3.0], ());
    network.run(3.0);
    network.original(wall).insert(Transform::from_xyz(1.5, 2.0, 3.0));
    network.run(0.5);
    assert!(network.drawn(1, wall).distance(Vec3::new(1.5, 2.0, 3.0)) < 0.002);
}

#[test]
fn a_body_that_is_disabled_or_taken_away_stops_its_replica() {
    let mut network = joined(1);
    let balls = [0.0, 5.0].map(|z| network.spawn(Shape::Ball, [0.0, 5.0, z], LinearVelocity(Vec3::X)));
    network.run(1.0);
    network.original(balls[0]).insert(RigidBodyDisabled);
    network.original(balls[1]).remove::<RigidBody>();
    network.run(2.0);
    balls.into_iter().for_each(|ball| network.assert_in_place(1, ball, 0.02));
}

#[test]
fn a_kinematic_replica_is_not_extrapolated_through_a_wall() {
    let mut network = joined(1);
    network.world(1).spawn((
        RigidBody::Static,
        Collider::cuboid(0.1, 20.0, 20.0),
        Transform::from_xyz(11.0, 0.0, 0.0),
    ));
    let slab = network.spawn(Shape::Slab, [0.0, 5.0, 0.0], LinearVelocity(Vec3::X * 10.0));
    network.run(1.0);
    network.original(slab).insert(LinearVelocity::ZERO);
    network.set_link(1, &Conditions::default().with_delay(ms(300)));
    let furthest = network.path(1, slab, 1.0).iter().map(|at| at.x).fold(0.0, f32::max);
    assert!((10.2..10.8).contains(&furthest), "{furthest}");
}

/// How far a bouncing block is drawn from where it is, on average.
fn bouncing_error(follow: Follow) -> f32 {
    let mut apps = vec![app(), app_with(SnapwirePlugin::new_3d(config()).with_follow(follow))];
    apps[SERVER].add_plugins(record_truth);
    let mut network = join(apps, 60);
    network.spawn(Shape::Block, [0.0, 12.0, 0.0], LockedAxes::ROTATION_LOCKED);
    network.run(0.3);
    for place in [SERVER, 1] {
        network.world(place).insert_resource(Gravity(Vec3::NEG_Y * 30.0));
        network.world(place).insert_resource(DefaultRestitution(Restitution::new(0.8)));
    }
    network.run(0.3);
    let mut sightings = Sightings::default();
    network.watch(4.0, |network, place| sightings.note::<Sleeping>(network, place, |_| true));
    sightings.judge(&network, 1.0).mean_error
}

#[test]
fn correctors_know_of_contacts_and_of_a_change_of_gravity() {
    // Without the contacts a forecast is 12 cm off. With the old gravity it is 10, and history 3.
    let [forecast, history] = [Follow::Forecast(default()), Follow::History(default())].map(bouncing_error);
    assert!(forecast < 0.075 && history < 0.02, "{forecast} and {history}");
}

#[test]
fn jointed_replicas_are_drawn_together_through_a_correction() {
    let mut network = joined(1);
    let pair = [0.0, 2.0].map(|x| network.spawn(Shape::Ball, [x, 5.0, 0.0], ()));
    network.run(0.3);
    let hinge = |[a, b]: [Entity; 2]| {
        SphericalJoint::new(a, b).with_local_anchor1(Vec3::X).with_local_anchor2(-Vec3::X)
    };
    let replicas = pair.map(|original| network.find_replica(1, original).unwrap());
    network.world(SERVER).spawn(hinge(pair));
    network.world(1).spawn(hinge(replicas));
    network.run(0.3);
    network.original(pair[0]).insert(LinearVelocity(Vec3::Z * 10.0));
    let mut widest = 0.0_f32;
    network.watch(1.5, |network, _| {
        let [a, b] = replicas.map(|replica| *network.world(1).get::<Transform>(replica).unwrap());
        widest = widest.max(a.transform_point(Vec3::X).distance(b.transform_point(-Vec3::X)));
    });
    assert!(network.drawn(1, pair[1]).z > 2.0);
    // Drawn one by one, they come 20 cm apart.
    assert!(widest < 0.04, "{widest}");
}
