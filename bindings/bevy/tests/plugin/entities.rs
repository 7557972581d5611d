//! Spawns, fields and interest.

use avian3d::prelude::*;
use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use bevy_snapwire::prelude::*;

use crate::network::{Network, SERVER};
use crate::sandbox::{Parked, Score, Secret, Shape, Target, app, join, joined};

#[test]
fn an_entity_is_replicated_for_as_long_as_it_is_marked_and_enabled() {
    let mut network = joined(1);
    let block = network.spawn(Shape::Block, [0.0, 0.5, 0.0], Score(3));
    let mut is_seen_after = |change: fn(EntityWorldMut)| {
        change(network.original(block));
        network.run(0.5);
        network.find_replica(1, block).is_some_and(|it| network.world(1).get(it) == Some(&Score(3)))
    };
    assert!(is_seen_after(|_| {}));
    assert!(!is_seen_after(|mut it| _ = it.remove::<Replicated>()));
    assert!(is_seen_after(|mut it| _ = it.insert(Replicated)));
    assert!(!is_seen_after(|mut it| _ = it.insert(Disabled)));
    assert!(is_seen_after(|mut it| _ = it.remove::<Disabled>()));
    assert!(!is_seen_after(|it| it.despawn()));
    network.assert_no_errors();
}

#[test]
fn fields_come_change_and_go_on_frames_without_a_tick_too() {
    let mut network = join(vec![app(), app()], 500);
    let board = network.world(SERVER).spawn((Replicated, Score(1))).id();
    let mut fields_after = |change: fn(EntityWorldMut)| {
        change(network.original(board));
        network.run(0.205);
        let replica = network.replica(1, board);
        (replica.get::<Score>().cloned(), replica.contains::<Parked>())
    };
    assert_eq!(fields_after(|_| {}), (Some(Score(1)), false));
    assert_eq!(fields_after(|mut it| it.get_mut::<Score>().unwrap().0 = 2), (Some(Score(2)), false));
    assert_eq!(fields_after(|mut it| _ = it.remove::<Score>().insert(Parked)), (None, true));
    assert_eq!(fields_after(|mut it| _ = it.remove::<Parked>().insert(Parked)), (None, true));
    assert_eq!(fields_after(|mut it| _ = it.remove::<Parked>().insert(Score(0))), (Some(Score(0)), false));
    network.original(board).despawn();
    network.run(0.3);
    assert_eq!(network.find_replica(1, board), None);
}

#[test]
fn a_component_is_marked_as_changed_only_when_it_has() {
    let mut network = joined(1);
    let board = network.world(SERVER).spawn((Replicated, Score(1))).id();
    network.run(0.3);
    let changed =
        |network: &mut Network| network.replica(1, board).get_ref::<Score>().unwrap().last_changed();
    let before = changed(&mut network);
    network.original(board).insert((Parked, Score(1)));
    network.run(0.3);
    assert!(network.replica(1, board).contains::<Parked>());
    assert_eq!(changed(&mut network), before);
}

#[test]
fn a_secret_goes_with_the_control() {
    let mut network = joined(2);
    let ball = network.spawn(Shape::Ball, [0.0, 5.0, 0.0], Secret("ace".into()));
    for holder in [1, 2] {
        let peer = network.peer(holder);
        network.original(ball).insert(ControlledBy(peer));
        network.run(0.5);
        for client in [1, 2] {
            let replica = network.replica(client, ball);
            let has = [
                replica.contains::<Secret>(),
                replica.contains::<LocallyControlled>(),
                replica.contains::<Predicted>(),
            ];
            assert_eq!(has, [client == holder; 3], "client {client}");
        }
    }
}

#[test]
fn an_entity_in_a_field_is_mapped_whenever_the_client_has_it() {
    let mut network = joined(1);
    // The two worlds must not happen to number their entities alike.
    network.world(1).spawn_batch((0..7).map(|_| Name::default()));
    let [first, second] = [(); 2].map(|()| network.world(SERVER).spawn_empty().id());
    network.original(first).insert((Replicated, Target(second)));
    let target_after = |network: &mut Network| {
        network.run(0.4);
        network.replica(1, first).get::<Target>().unwrap().0
    };
    assert_eq!(target_after(&mut network), Entity::PLACEHOLDER);
    network.original(second).insert((Replicated, Target(first)));
    assert_eq!(Some(target_after(&mut network)), network.find_replica(1, second));
    assert_eq!(network.replica(1, second).get::<Target>().map(|it| it.0), network.find_replica(1, first));
    assert_ne!(network.find_replica(1, second), Some(second));
    network.original(second).despawn();
    assert_eq!(target_after(&mut network), Entity::PLACEHOLDER);
}

#[test]
fn a_peer_is_sent_only_what_is_within_its_radius() {
    let mut server = app();
    server.add_systems(Update, |mut joined: MessageReader<PeerJoined>, mut commands: Commands| {
        for &PeerJoined { peer, .. } in joined.read() {
            commands.entity(peer).insert(InterestRadius(10.0));
            commands.spawn((
                Shape::Ball,
                Transform::from_xyz(50.0, 5.0, 0.0),
                Replicated,
                ControlledBy(peer),
            ));
        }
    });
    let mut network = Network::new(vec![server, app()], &crate::sandbox::steady_link(), 60, 1);
    let [home, near, far] = [0.0, 55.0, 80.0].map(|x| network.spawn(Shape::Block, [x, 0.5, 0.0], ()));
    let beacon = network.spawn(Shape::Block, [-90.0, 0.5, 0.0], AlwaysRelevant);
    let seen =
        |network: &mut Network| [home, near, far, beacon].map(|it| network.find_replica(1, it).is_some());
    network.watch(1.0, |network, _| assert_eq!(network.find_replica(1, home), None));
    assert_eq!(seen(&mut network), [false, true, false, true]);

    network.steer(1, Vec3::X * 30.0);
    network.run(1.1);
    assert_eq!(seen(&mut network), [false, false, true, true]);

    let peer = network.peer(1);
    network.original(peer).insert(Transform::default());
    network.original(beacon).remove::<AlwaysRelevant>();
    network.run(0.5);
    assert_eq!(seen(&mut network), [true, false, false, false]);
    network.original(peer).remove::<InterestRadius>();
    network.run(0.5);
    assert_eq!(seen(&mut network), [true; 4]);
    network.assert_no_errors();
}

#[test]
fn a_client_may_despawn_or_strip_its_replicas() {
    let mut network = joined(1);
    let peer = network.peer(1);
    let balls = [0.0, 2.0, 4.0, 6.0]
        .map(|z| network.spawn(Shape::Ball, [0.0, 5.0, z], (Score(1), LinearVelocity(Vec3::X))));
    for ball in [balls[0], balls[2]] {
        network.original(ball).insert(ControlledBy(peer));
    }
    network.run(0.5);
    balls[..2].iter().for_each(|&ball| network.replica(1, ball).despawn());
    balls[2..]
        .iter()
        .for_each(|&ball| _ = network.replica(1, ball).remove::<(RigidBody, Collider, Position)>());
    balls.into_iter().for_each(|ball| _ = network.original(ball).insert(Score(2)));
    network.run(0.5);
    assert_eq!(network.replica(1, balls[3]).get(), Some(&Score(2)));
    balls.into_iter().for_each(|ball| network.original(ball).despawn());
    network.run(0.5);
    assert_eq!(balls.map(|ball| network.find_replica(1, ball)), [None; 4]);
}
