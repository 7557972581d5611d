//! Who gets a message, and when.

use avian3d::prelude::*;
use bevy::prelude::*;
use bevy_snapwire::prelude::*;

use crate::network::{Network, SERVER, usual_link};
use crate::sandbox::{Note, Point, Shape, app, app_with, config, join, joined};

fn notes(network: &mut Network, client: usize) -> Vec<u32> {
    network.take::<FromServer<Note>>(client).iter().map(|note| note.0.0).collect()
}

#[test]
fn reliable_messages_arrive_once_and_in_order_and_unreliable_ones_may_not() {
    let mut network = join(vec![app(), app()], 144);
    network.set_link(1, &usual_link().with_loss(0.3));
    for number in 0..200 {
        network.world(SERVER).write_message(ToClients::all(Note(number)));
        network.world(SERVER).write_message(ToClients::all(Note(1000)).unreliable());
        network.world(1).write_message(ToServer::new(Note(number)));
        network.world(1).write_message(ToServer::new(Note(1000)).unreliable());
        network.run(0.01);
    }
    network.run(2.0);
    let up = network.take::<FromClient<Note>>(SERVER).iter().map(|note| note.message.0).collect();
    for numbers in [notes(&mut network, 1), up] {
        let (reliable, unreliable): (Vec<u32>, _) = numbers.into_iter().partition(|&number| number < 1000);
        assert_eq!(reliable, Vec::from_iter(0..200));
        assert!((80..190).contains(&unreliable.len()));
    }
}

#[test]
fn a_message_goes_to_its_recipients_and_a_host_is_one_of_them() {
    let mut host = app();
    host.insert_resource(Role::Host);
    let mut network = join(vec![host, app(), app()], 60);
    let [own, first] = [network.world(SERVER).resource::<NetServer>().local_peer().unwrap(), network.peer(1)];
    network.world(SERVER).write_message_batch([
        ToClients::all(Note(1)),
        ToClients::one(own, Note(2)),
        ToClients::one(first, Note(3)),
        ToClients::all_but(own, Note(4)),
        ToClients::all_but(first, Note(5)),
    ]);
    network.world(SERVER).write_message(ToServer::new(Note(6)));
    network.world(1).write_message(ToServer::new(Note(7)));
    network.run(0.5);
    assert_eq!([0, 1, 2].map(|place| notes(&mut network, place)), [[1, 2, 5], [1, 3, 4], [1, 4, 5]]);
    let heard = [FromClient { peer: own, message: Note(6) }, FromClient { peer: first, message: Note(7) }];
    assert_eq!(network.take::<FromClient<Note>>(SERVER), heard);
    network.assert_no_errors();
}

#[test]
fn a_message_about_an_entity_finds_its_replica_from_its_first_tick_to_its_last() {
    #[derive(Resource, Default)]
    struct Found(usize);

    let mut client = app();
    let find = |mut points: MessageReader<FromServer<Point>>,
                replicas: Query<&Replica>,
                mut found: ResMut<Found>| {
        found.0 += points.read().filter(|point| replicas.contains(point.0.0)).count();
    };
    client.init_resource::<Found>().add_systems(Update, find);
    let mut network = join(vec![app(), client], 20);
    network.set_link(1, &usual_link().with_loss(0.2));
    for _ in 0..20 {
        let shell = network.spawn(Shape::Ball, [0.0, 5.0, 0.0], ());
        network.world(SERVER).write_message(ToClients::all(Point(shell)).about(shell));
        network.run(0.1);
        network.world(SERVER).write_message(ToClients::all(Point(shell)).about(shell));
        network.original(shell).despawn();
    }
    network.run(2.0);
    assert_eq!(network.world(1).resource::<Found>().0, 40);
    let world = network.world(1);
    assert_eq!(world.query::<&Replica>().iter(world).count(), 0);
    network.assert_no_errors();
}

#[test]
fn a_message_about_an_entity_skips_the_peers_that_do_not_see_it() {
    let mut network = joined(2);
    let (peer, far) = (network.peer(2), network.spawn(Shape::Block, [50.0, 0.5, 0.0], ()));
    network.original(peer).insert(InterestRadius(10.0));
    network.run(0.5);
    network.world(SERVER).write_message(ToClients::all(Note(1)).about(far));
    network.run(0.5);
    assert_eq!([1, 2].map(|client| notes(&mut network, client)), [vec![1], vec![]]);
    network.assert_no_errors();
}

#[test]
fn a_timed_message_comes_when_playback_reaches_it() {
    let client = app_with(SnapwirePlugin::new_3d(config()).with_follow(Follow::Interpolation(default())));
    let mut network = join(vec![app(), client], 60);
    let shell = network.spawn(Shape::Ball, [0.0, 5.0, 0.0], LinearVelocity(Vec3::X * 10.0));
    network.run(1.0);
    let (sent_at, mut heard_at) = (network.position(shell), None);
    network.world(SERVER).write_message(ToClients::all(Note(1)).at_playback());
    network.watch(1.0, |network, _| {
        if !notes(network, 1).is_empty() {
            heard_at = Some(network.drawn(1, shell));
        }
    });
    assert!(heard_at.unwrap().distance(sent_at) < 0.35, "{heard_at:?} and {sent_at}");
}

#[test]
fn a_client_can_name_only_what_is_replicated() {
    let mut network = joined(1);
    network.world(1).spawn_batch((0..7).map(|_| Name::default()));
    let [kept, withdrawn] = [0.0, 2.0].map(|z| network.spawn(Shape::Block, [0.0, 0.5, z], ()));
    network.run(0.5);
    let own = network.world(1).spawn_empty().id();
    let named = [kept, withdrawn].map(|original| network.find_replica(1, original).unwrap());
    network.world(1).write_message_batch([named[0], named[1], own].map(|it| ToServer::new(Point(it))));
    network.original(withdrawn).remove::<Replicated>();
    network.run(0.5);
    let heard: Vec<_> =
        network.take::<FromClient<Point>>(SERVER).iter().map(|point| point.message.0).collect();
    assert_eq!(heard, [kept, Entity::PLACEHOLDER, Entity::PLACEHOLDER]);
}
