//! Joining, leaving and changing roles.

use bevy::prelude::*;
use bevy_snapwire::prelude::*;
use bevy_snapwire::snapwire::link::Conditions;

use crate::network::{JOIN, Network, SERVER};
use crate::sandbox::{Note, Score, Shape, app, app_with, config, join, joined, steady_link};

fn departures(network: &mut Network, client: usize) -> Vec<DisconnectReason> {
    network.take::<Disconnected>(client).into_iter().map(|it| it.reason).collect()
}

#[track_caller]
fn assert_offline(network: &mut Network, client: usize) {
    let world = network.world(client);
    assert_eq!(*world.resource::<Role>(), Role::Offline);
    assert!(!world.contains_resource::<Connection>());
    assert_eq!(world.query::<&Replica>().iter(world).count(), 0);
}

#[track_caller]
fn assert_left(network: &mut Network, peer: Entity, reason: DisconnectReason, controlled: Entity) {
    let left = network.take::<PeerLeft>(SERVER);
    assert!(
        matches!(&left[..], [it] if it.peer == peer && it.reason == reason && it.controlled == [controlled]),
        "{left:?}"
    );
    assert!(network.world(SERVER).get_entity(peer).is_err());
    assert!(!network.original(controlled).contains::<ControlledBy>());
}

fn seat(network: &mut Network) -> (Entity, Entity) {
    let peer = network.peer(1);
    let player = network.spawn(Shape::Ball, [0.0, 5.0, 0.0], (ControlledBy(peer), Score(4)));
    network.run(0.5);
    assert!(network.replica(1, player).contains::<Predicted>());
    (peer, player)
}

#[test]
fn a_client_leaves_after_its_last_words_and_joins_again() {
    let mut network = joined(1);
    for _ in 0..2 {
        let (peer, player) = seat(&mut network);
        assert_eq!(network.take::<Connected>(1).len(), 1);
        assert_eq!(network.take::<PeerJoined>(SERVER).iter().map(|it| it.peer).collect::<Vec<_>>(), [peer]);
        assert!(network.world(1).resource::<Connection>().stats.round_trip.is_some());
        assert!(network.world(SERVER).resource::<NetServer>().stats(peer).unwrap().round_trip.is_some());

        let leave = |mut notes: MessageWriter<ToServer<Note>>, mut role: ResMut<Role>| {
            notes.write(ToServer::new(Note(1)));
            *role = Role::Offline;
        };
        network.world(1).run_system_cached(leave).unwrap();
        network.run(0.5);
        assert_offline(&mut network, 1);
        assert_eq!(departures(&mut network, 1), [DisconnectReason::ClosedLocally]);
        assert_eq!(network.take::<FromClient<Note>>(SERVER), [FromClient { peer, message: Note(1) }]);
        assert_left(&mut network, peer, DisconnectReason::ClosedByPeer, player);

        network.world(1).insert_resource(JOIN);
        network.run(1.0);
        assert_eq!(network.replica(1, player).get(), Some(&Score(4)));
        assert!(!network.replica(1, player).contains::<LocallyControlled>());
        network.original(player).despawn();
    }
}

#[test]
fn a_lost_peer_is_a_message_on_both_ends_and_the_client_can_retry() {
    let mut client = app();
    client.add_systems(Update, |mut ends: MessageReader<Disconnected>, mut role: ResMut<Role>| {
        ends.read().for_each(|_| *role = JOIN);
    });
    let mut network = join(vec![app(), client], 60);
    let (peer, player) = seat(&mut network);
    network.set_link(1, &Conditions::default().with_loss(1.0));
    network.run(5.5);
    assert_eq!(departures(&mut network, 1), [DisconnectReason::TimedOut]);
    assert_left(&mut network, peer, DisconnectReason::TimedOut, player);
    assert_eq!(network.find_replica(1, player), None);

    network.set_link(1, &steady_link());
    network.run(1.5);
    assert_eq!(network.replica(1, player).get(), Some(&Score(4)));
}

#[test]
fn despawning_a_peer_sends_it_away_after_the_reason() {
    let mut network = joined(1);
    let (peer, player) = seat(&mut network);
    network.world(SERVER).write_message(ToClients::one(peer, Note(1)));
    network.original(peer).despawn();
    network.run(0.5);
    assert_eq!(network.take::<FromServer<Note>>(1), [FromServer(Note(1))]);
    assert_eq!(departures(&mut network, 1), [DisconnectReason::ClosedByPeer]);
    assert_offline(&mut network, 1);
    assert_left(&mut network, peer, DisconnectReason::ClosedLocally, player);
}

#[test]
fn a_server_stops_with_a_goodbye_and_starts_again_with_its_world() {
    let mut network = joined(1);
    let (peer, player) = seat(&mut network);
    network.world(SERVER).write_message(ToClients::all(Note(1)));
    network.world(SERVER).insert_resource(Role::Host);
    network.run(0.5);
    assert_eq!(network.take::<FromServer<Note>>(1), [FromServer(Note(1))]);
    assert_eq!(departures(&mut network, 1), [DisconnectReason::ClosedByPeer]);
    assert_left(&mut network, peer, DisconnectReason::ClosedLocally, player);

    network.world(1).insert_resource(JOIN);
    network.run(1.0);
    assert_eq!(network.replica(1, player).get(), Some(&Score(4)));
}

#[test]
fn a_hosts_player_is_a_peer_like_any_other() {
    let mut host = app();
    host.insert_resource(Role::Host);
    let mut network = join(vec![host, app()], 60);
    let peer = network.take::<PeerJoined>(SERVER)[0].peer;
    assert_eq!(network.original(peer).get::<Peer>().unwrap().address(), None);
    let player = network.spawn(Shape::Ball, [0.0, 5.0, 0.0], ControlledBy(peer));
    network.steer(SERVER, Vec3::X);
    network.run(1.0);
    assert!(network.original(player).contains::<LocallyControlled>() && network.position(player).x > 0.9);
    assert!(!network.replica(1, player).contains::<LocallyControlled>());
    network.assert_in_place(1, player, 0.05);

    network.original(peer).despawn();
    network.run(0.1);
    assert_left(&mut network, peer, DisconnectReason::ClosedLocally, player);
    assert!(!network.original(player).contains::<LocallyControlled>());
}

#[test]
fn the_fixed_schedules_run_once_a_tick_with_or_without_a_session() {
    #[derive(Resource, Default)]
    struct Steps(u32);

    let mut network = joined(1);
    for end in &mut network.ends {
        end.app.init_resource::<Steps>().add_systems(FixedUpdate, |mut steps: ResMut<Steps>| steps.0 += 1);
    }
    for role in [None, Some(Role::Offline)] {
        role.into_iter().for_each(|role| network.world(SERVER).insert_resource(role));
        network.run(2.0);
        for place in [SERVER, 1] {
            let steps = std::mem::take(&mut network.world(place).resource_mut::<Steps>().0);
            assert!((116..=124).contains(&steps), "{steps} on app {place}");
        }
    }
}

#[test]
fn a_client_that_differs_is_refused_with_the_reason() {
    #[derive(Component, Clone, Default, PartialEq)]
    struct Mana(f32);

    let mut richer = app();
    richer.add_field(Codec::member("left", Kind::Float { step: 1.0 }, |it: &mut Mana| &mut it.0));
    let slower = app_with(SnapwirePlugin::new_3d(config().with_tick_rate(30.0)));
    let mut network = join(vec![app(), richer, slower], 60);
    for (client, cause) in [(1, "Mana.left"), (2, "tick rate")] {
        let reasons = departures(&mut network, client);
        assert!(
            matches!(&reasons[..], [DisconnectReason::Refused(reason)] if reason.contains(cause)),
            "{reasons:?}"
        );
        assert_offline(&mut network, client);
    }
}
