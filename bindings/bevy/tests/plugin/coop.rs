//! The example's game on a bad link. `cargo test --all-features coop -- --nocapture` prints the figures.

use avian3d::prelude::*;
use bevy::prelude::*;
use bevy_snapwire::prelude::*;

use crate::accuracy::{Sightings, error_at_rest, record_truth};
use crate::bot::Bot;
use crate::game::{self, CRATES, Chat, Health, Thing};
use crate::network::{Network, SERVER, log, usual_link};

const SEEDS: std::ops::RangeInclusive<u64> = 1..=8;
const SECONDS: f32 = 16.0;

fn fields_of(entity: EntityRef) -> (Thing, Option<Health>) {
    (*entity.get().unwrap(), entity.get().cloned())
}

fn play(frame_rate: u32, seed: u64) {
    let mut apps = vec![game::app(), game::app(), game::app()];
    apps[SERVER].add_plugins(record_truth);
    for (app, bot) in apps[1..].iter_mut().zip(Bot::PAIR) {
        app.add_plugins((bot, log::<FromServer<Chat>>));
    }
    let mut network = Network::new(apps, &usual_link(), frame_rate, seed);
    let (mut sightings, mut has_door_opened) = (Sightings::default(), [false; 3]);
    network.watch(SECONDS, |network, place| {
        sightings.note::<Sleeping>(network, place, |body| body.get() == Some(&Thing::Crate));
        let world = network.world(place);
        let is_open = |(thing, at): (&Thing, &Transform)| {
            *thing == Thing::Door { is_open: true } && at.translation.x > 2.5
        };
        has_door_opened[place] |= world.query::<(&Thing, &Transform)>().iter(world).any(is_open);
    });

    let accuracy = sightings.judge(&network, 1.0);
    let position = |body: EntityRef| body.get::<Position>().unwrap().0;
    let at_rest = [1, 2].map(|client| error_at_rest::<Sleeping>(&mut network, client, position));
    let at_rest = at_rest[0].max(at_rest[1]);
    println!(
        "{frame_rate} frames a second, seed {seed}: {:.2} cm off, {:.0} at worst, {} frozen, {:.2} at rest",
        100.0 * accuracy.mean_error,
        100.0 * accuracy.worst_error,
        accuracy.frozen,
        100.0 * at_rest
    );
    assert!(accuracy.samples > CRATES as usize * frame_rate as usize, "{accuracy:?}");
    assert!(accuracy.mean_error <= 0.015 && accuracy.frozen == 0, "{accuracy:?}");
    assert!(at_rest <= 0.05);
    assert_eq!(has_door_opened, [true; 3]);

    let server = network.world(SERVER);
    let mut things = server.query_filtered::<EntityRef, With<Thing>>();
    let originals: Vec<_> = things.iter(server).map(|thing| (thing.id(), fields_of(thing))).collect();
    assert_eq!(originals.len(), CRATES as usize + 3, "the crates, the players and the door");
    let is_hurt = |(_, (_, health)): &(_, (_, Option<Health>))| health.as_ref().is_some_and(|it| it.0 < 100);
    assert!(originals.iter().any(is_hurt), "a shot has hit");
    for (client, other) in [(1, "Bob"), (2, "Ann")] {
        for (original, fields) in &originals {
            assert_eq!(fields_of(network.replica(client, *original).as_readonly()), *fields);
        }
        assert_eq!(
            network.take::<FromServer<Chat>>(client),
            [FromServer(Chat(format!("Hello from {other}")))]
        );
        let world = network.world(client);
        assert!(
            world.query_filtered::<(), (With<Predicted>, With<LocallyControlled>)>().single(world).is_ok()
        );
    }
    network.assert_no_errors();
}

#[test]
fn the_game_is_right_at_30_frames_a_second() {
    SEEDS.for_each(|seed| play(30, seed));
}

#[test]
fn the_game_is_right_at_60_frames_a_second() {
    SEEDS.for_each(|seed| play(60, seed));
}

#[test]
fn the_game_is_right_at_144_frames_a_second() {
    SEEDS.for_each(|seed| play(144, seed));
}
