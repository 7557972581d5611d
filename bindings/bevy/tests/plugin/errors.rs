//! Bad packets and misuse are messages that name their cause, and the game goes on.

use avian3d::prelude::*;
use bevy::prelude::*;
use bevy_snapwire::prelude::*;
use serde::{Deserialize, Serialize};

use crate::network::{Network, SERVER, ms};
use crate::sandbox::{Note, Score, Secret, Shape, Thrust, app, app_with, config, join, joined};

#[test]
fn bad_packets_are_reported_and_disturb_nothing() {
    let mut network = joined(1);
    let ball = network.spawn(Shape::Ball, [0.0, 5.0, 0.0], LinearVelocity(Vec3::X));
    for (place, from) in [(SERVER, 1), (SERVER, 9), (1, 0), (1, 9)] {
        let address = Address::Id(from);
        let junk = |first: u8| Packet {
            waited: ms(u64::MAX),
            ..Packet::new(address, vec![first; usize::from(first)])
        };
        network.world(place).resource_mut::<Packets>().incoming.extend((0..=255).map(junk));
        network.run(0.1);
        let errors = network.take::<NetError>(place);
        assert_eq!(errors.len(), 256);
        assert!(
            errors.iter().all(|error| matches!(error, NetError::BadPacket { from, .. } if *from == address))
        );
    }
    network.run(0.5);
    network.assert_in_place(1, ball, 0.03);
}

#[test]
fn a_message_or_a_field_of_another_shape_is_unreadable() {
    mod old {
        #[derive(bevy::prelude::Component, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
        pub struct Order(pub u8, pub u8);
    }
    #[derive(Component, Clone, PartialEq, Serialize, Deserialize)]
    struct Order(u8);
    #[derive(Clone, Serialize, Deserialize)]
    struct Novelty;

    let (mut server, mut client) = (app(), app());
    server.add_net_message::<Order>().add_field(Codec::<Order>::serde()).add_net_message::<Novelty>();
    client.add_net_message::<old::Order>().add_field(Codec::<old::Order>::serde());
    let mut network = join(vec![server, client], 60);
    network.world(1).write_message(ToServer::new(old::Order(1, 2)));
    network.world(SERVER).write_message(ToClients::all(Novelty));
    network.run(0.3);
    assert_eq!(network.only_error(SERVER), "Order could not be read: 1 bytes are left over");
    assert_eq!(network.only_error(1), "a message could not be read: its type is not registered on this end");

    let board = network.world(SERVER).spawn((Replicated, Order(1), Score(2))).id();
    network.run(0.3);
    assert!(network.only_error(1).starts_with("Order could not be read"));
    assert_eq!(network.replica(1, board).get(), Some(&Score(2)));
}

#[test]
fn what_cannot_be_sent_is_named() {
    let mut network = joined(1);
    let (peer, block) = (network.peer(1), network.spawn(Shape::Block, [0.0, 0.5, 0.0], Score(1)));
    network.run(0.3);
    let mut assert_error = |place, causes: &[&str], misuse: &dyn Fn(&mut World)| {
        misuse(network.world(place));
        network.run(0.3);
        let error = network.only_error(place);
        assert!(causes.iter().all(|cause| error.contains(cause)), "{error}");
    };
    assert_error(SERVER, &["Score.points", &block.to_string()], &|it| {
        _ = it.entity_mut(block).insert(Score(101))
    });
    assert_error(SERVER, &["Secret", "255"], &|it| _ = it.entity_mut(block).insert(Secret("x".repeat(300))));
    assert_error(SERVER, &["Note", "not a connected peer"], &|it| {
        _ = it.write_message(ToClients::one(block, Note(1)))
    });
    assert_error(SERVER, &["not replicated"], &|it| {
        _ = it.write_message(ToClients::all(Note(1)).about(peer))
    });
    assert_error(SERVER, &["only a client"], &|it| _ = it.write_message(ToServer::new(Note(1))));
    assert_error(1, &["only a server"], &|it| _ = it.write_message(ToClients::all(Note(1))));
    assert_error(1, &["Thrust.way"], &|it| it.insert_resource(LocalCommand(Thrust(Vec3::NAN))));
    assert_error(SERVER, &["InterestRadius", "radius"], &|it| {
        _ = it.entity_mut(peer).insert(InterestRadius(-1.0))
    });
    assert_error(SERVER, &["ControlledBy", "not a peer"], &|it| {
        it.entity_mut(peer).remove::<InterestRadius>();
        it.spawn(ControlledBy(block));
    });
    assert_eq!(network.replica(1, block).get(), Some(&Score(1)));
}

#[track_caller]
fn assert_cannot_begin(app: App, cause: &str) {
    let mut network = Network::new(vec![app], &default(), 60, 1);
    network.run(0.1);
    let error = network.only_error(SERVER);
    assert!(error.starts_with("the session cannot begin") && error.contains(cause), "{error}");
    assert_eq!(*network.world(SERVER).resource::<Role>(), Role::Offline);
}

fn with(mut app: App, change: impl FnOnce(&mut App) -> &mut App) -> App {
    change(&mut app);
    app
}

#[test]
fn a_fault_in_the_setup_keeps_the_session_from_beginning() {
    #[derive(Component, Clone, Default, PartialEq)]
    struct Level(u8);

    let level = |kind| Codec::member("number", kind, |it: &mut Level| &mut it.0);
    assert_cannot_begin(
        with(app(), |it| it.add_field(level(Kind::Integer { min: 0, max: 999 }))),
        "Level.number",
    );
    assert_cannot_begin(with(app(), |it| it.add_command(level(Kind::Bool))), "Level.number");
    assert_cannot_begin(
        with(app(), |it| it.add_command(level(Kind::Bool).controller_only())),
        "controller only",
    );
    assert_cannot_begin(with(app(), |it| it.add_field(Codec::<Shape>::serde())), "declared twice");
    assert_cannot_begin(with(app(), |it| it.add_net_message::<Note>()), "two messages");
    assert_cannot_begin(app_with(SnapwirePlugin::new_3d(config().with_tick_rate(0.0))), "tick_rate");

    let bare = || with(App::new(), |it| it.add_plugins(SnapwirePlugin::new_3d(config())));
    assert_cannot_begin(bare(), "TimePlugin");
    assert_cannot_begin(with(bare(), |it| it.add_plugins(MinimalPlugins)), "avian3d");
    assert_cannot_begin(
        with(bare(), |it| it.add_plugins((MinimalPlugins, PhysicsPlugins::new(PostUpdate)))),
        "fixed schedule",
    );
}
