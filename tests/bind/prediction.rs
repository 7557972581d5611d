//! A player's own entities answer at once, and end up where the server has them.

use std::time::Duration;

use snapwire::bind::{ClientBinding, PredictionSettings};
use snapwire::correct::{Follower, Mover};
use snapwire::endpoint::ClientEvent;
use snapwire::link::Conditions;
use snapwire::{Interest, Timestamp};

use super::engine::prelude::*;
use super::game::{Game, Input, KEYS, WALKING_SPEED, followers};
use super::vector;
use crate::network::DT;

fn link(millis: u64, loss: f32) -> Conditions {
    let jitter = Duration::from_millis(millis.min(10));
    Conditions::default().with_delay(Duration::from_millis(millis)).with_jitter(jitter).with_loss(loss)
}

fn worst(errors: &[f32]) -> f32 {
    errors.iter().copied().fold(0.0, f32::max)
}

fn mean(errors: &[f32]) -> f32 {
    errors.iter().sum::<f32>() / errors.len() as f32
}

fn longest_step(path: &[Vector]) -> f32 {
    path.windows(2).map(|pair| pair[0].distance(pair[1])).fold(0.0, f32::max)
}

/// Changes a player's mind a few times a second, on its way to the far side of the step or of the ramp.
fn wander(game: &mut Game, frame: usize, random: &mut fastrand::Rng) {
    let player = &mut game.players[0];
    let x = player.drawn.values().last().map_or(0.0, |poses| poses["hero"].x);
    let goal = if (frame / 240).is_multiple_of(2) { 10.0 } else { 0.0 };
    player.input.jump = random.u8(..60) == 0;
    if random.u8(..10) == 0 {
        player.input.walk = (goal - x).signum() * (1.5 * random.f32() - 0.25).clamp(0.0, 1.0);
    }
}

#[test]
fn a_character_answers_on_the_tick_of_its_command() {
    let mut game = Game::new(&link(100, 0.0), 1, 1);
    game.spawn("hero", vector(-5.0, 1.0), Some(0));
    game.settle();
    game.run(1);
    game.players[0].input.walk = -1.0;
    game.run(30);
    let path = game.players[0].path("hero");
    assert!((path[0].x - path[1].x - WALKING_SPEED * DT).abs() < 1e-3, "{path:?}");
    assert!(worst(&game.errors(0, "hero")) < 0.005);
    assert_eq!(game.players[0].share_replayed(), 0.0);
}

#[test]
fn a_character_that_is_alone_seldom_replays() {
    for (seed, (millis, loss)) in (1..).zip([(0, 0.0), (60, 0.05), (60, 0.05), (100, 0.05), (200, 0.1)]) {
        let (mut game, mut random) =
            (Game::new(&link(millis, loss), 1, seed), fastrand::Rng::with_seed(seed));
        // It begins between two steps of the profile, so the client never has its exact position.
        game.spawn("hero", vector(5.000_47, 1.5), Some(0));
        game.settle();
        for frame in 0..1200 {
            wander(&mut game, frame, &mut random);
            game.run(1);
        }
        let (share, error) = (game.players[0].share_replayed(), mean(&game.errors(0, "hero")));
        println!("{millis} ms, {loss} lost: replays on {share} of ticks, and is {error} m off");
        assert!(share < 0.05 && error < 0.005, "seed {seed}: {share} replayed, {error} m off");
        assert!(game.players[0].path("hero").iter().any(|at| at.x > 6.0), "it never reached the ramp");
    }
}

#[test]
fn a_shove_is_replayed_and_its_jump_is_hidden() {
    let mut game = Game::new(&link(80, 0.0), 1, 2);
    let puck = game.spawn("puck", vector(-50.0, 0.3), Some(0));
    game.settle();
    game.level.body(puck).set_linvel(vector(-3.0, 0.0), true);
    game.run(60);
    let (player, errors) = (&game.players[0], game.errors(0, "puck"));
    let replays: Vec<_> = player.replays.iter().filter(|&&ticks| ticks > 0).collect();
    assert!((1..=3).contains(&replays.len()) && (10..=20).contains(replays[0]), "{replays:?}");
    let jump = worst(&errors);
    assert!(jump > 0.5 && longest_step(&player.path("puck")) < jump / 2.0, "{:?}", player.path("puck"));
    assert!(errors[errors.len() - 1] < 0.005, "{errors:?}");
}

#[test]
fn a_replay_is_no_longer_than_its_limit() {
    let mut game = Game::new(&link(200, 0.0), 1, 3);
    let settings = PredictionSettings::default().with_max_replay(5);
    game.players[0].prediction = ClientBinding::new(Follower::blend()).with_prediction(settings);
    game.spawn("hero", vector(-50.0, 1.0), Some(0));
    game.settle();
    game.level.is_stunned = true;
    game.players[0].input.walk = -1.0;
    game.run(60);
    game.level.is_stunned = false;
    game.run(60);
    game.players[0].input.walk = 0.0;
    game.run(180);
    assert_eq!(game.players[0].replays.iter().max(), Some(&5));
    // A replay that was cut short is not repeated with each snapshot, but once in a round trip.
    assert!(game.players[0].share_replayed() < 0.05, "{:?}", game.players[0].replays);
    assert!(game.errors(0, "hero").last().unwrap() < &0.005);
}

#[test]
fn fields_are_predicted_and_restored() {
    let mut game = Game::new(&link(80, 0.05), 1, 4);
    let puck = game.spawn("puck", vector(-100.0, 0.3), Some(0));
    game.settle();
    let fuel = |game: &Game| {
        let client = &game.table.seats[0].client;
        let id = client.receiver().find("puck").unwrap().id();
        game.players[0].prediction.fields(client, id).unwrap().get(KEYS.fuel).unwrap()
    };
    game.players[0].input.walk = 0.5;
    game.run(4);
    assert!(fuel(&game) < 99.9 && game.table.server.field(puck, KEYS.fuel) == Some(100.0));

    // A field that only the server sets is no reason to replay.
    game.players[0].replays.clear();
    for score in 0..40 {
        game.frame_with(|server| server.set_field(puck, KEYS.score, score).unwrap());
    }
    assert!(game.players[0].share_replayed() < 0.1, "{:?}", game.players[0].replays);

    // The tank runs dry sooner than predicted, and so the thrust ends.
    game.table.server.set_field(puck, KEYS.fuel, 0.5).unwrap();
    game.run(60);
    assert_eq!(fuel(&game), 0.0);
    assert!(game.errors(0, "puck").last().unwrap() < &0.01);
}

#[test]
fn the_unsetting_of_a_field_is_predicted() {
    let mut game = Game::new(&link(80, 0.0), 1, 4);
    let puck = game.spawn("puck with a drop tank", vector(-100.0, 0.3), Some(0));
    game.settle();
    let fuel = |game: &Game| {
        let client = &game.table.seats[0].client;
        let id = client.receiver().find("puck with a drop tank").unwrap().id();
        [
            game.players[0].prediction.fields(client, id).unwrap().get(KEYS.fuel),
            game.table.server.field(puck, KEYS.fuel),
        ]
    };
    game.players[0].input.jump = true;
    game.run(2);
    assert_eq!(fuel(&game), [None, Some(100.0)]);
    game.run(60);
    assert_eq!(fuel(&game), [None, None]);
    assert_eq!(game.players[0].share_replayed(), 0.0);
}

#[test]
fn an_entity_keeps_its_fields_when_its_prediction_begins_after_a_replay_was_cut_short() {
    let mut game = Game::new(&link(200, 0.0), 1, 3);
    let settings = PredictionSettings::default().with_max_replay(5);
    game.players[0].prediction = ClientBinding::new(Follower::blend()).with_prediction(settings);
    game.players[0].level.also_predicted.push("crate");
    game.spawn("hero", vector(-50.0, 1.0), Some(0));
    game.settle();
    game.level.is_stunned = true;
    game.players[0].input.walk = -1.0;
    for number in 0..60 {
        let id = game.spawn(&format!("crate {number}"), vector(20.0 + number as f32, 0.3), None);
        game.table.server.set_field(id, KEYS.score, 7).unwrap();
        game.run(1);
        let (client, prediction) = (&game.table.seats[0].client, &game.players[0].prediction);
        for entity in client.receiver().entities().filter(|it| it.name().starts_with("crate")) {
            assert_eq!(prediction.fields(client, entity.id()).unwrap().get(KEYS.score), Some(7));
        }
    }
    assert!(game.players[0].replays.contains(&5));
}

#[test]
fn a_body_follows_with_the_corrector_that_the_game_chose_from_its_first_tick() {
    let mut game = Game::new(&link(50, 0.0), 1, 5);
    game.settle();
    game.spawn("crate", vector(-30.0, 50.0), None);
    game.spawn("slow crate", vector(-40.0, 50.0), None);
    game.run(60);
    let [usual, slow] = ["crate", "slow crate"].map(|name| game.players[0].path(name));
    assert!(slow.len() < usual.len(), "it waits for playback");
    assert!(slow.windows(2).all(|pair| pair[1].y <= pair[0].y), "it never jumps back: {slow:?}");
    assert!(slow.last().unwrap().y > usual.last().unwrap().y + 0.5, "it is drawn in the past");
}

#[test]
fn a_character_that_the_server_holds_still_is_brought_back() {
    let mut game = Game::new(&link(50, 0.05), 1, 5);
    game.spawn("hero", vector(-50.0, 1.0), Some(0));
    game.settle();
    game.level.is_stunned = true;
    game.players[0].input.walk = -1.0;
    game.run(180);
    // It is only ever as far out as the commands that the server has yet to turn down take it.
    let errors = game.errors(0, "hero");
    assert!(worst(&errors[100..]) < WALKING_SPEED * 0.35, "{errors:?}");
    game.players[0].input.walk = 0.0;
    game.run(90);
    assert!(game.errors(0, "hero").last().unwrap() < &0.005);
}

#[test]
fn replays_do_not_move_the_bodies_that_are_not_predicted() {
    for follower in followers() {
        let paths = [false, true].map(|is_stunned| {
            let mut game = Game::following(follower.clone(), &link(60, 0.0), 1, 6);
            game.spawn("hero", vector(-50.0, 1.0), Some(0));
            let target = game.spawn("target", vector(0.0, 10.0), None);
            game.level.body(target).set_linvel(vector(3.0, 0.0), true);
            game.settle();
            let debris = RigidBodyBuilder::dynamic().translation(vector(50.0, 100.0));
            let debris = game.players[0].level.world.insert(debris, ColliderBuilder::ball(0.1)).0;
            game.level.is_stunned = is_stunned;
            game.players[0].input.walk = -1.0;
            game.run(120);
            assert_eq!(game.players[0].share_replayed() > 0.2, is_stunned);
            (game.players[0].path("target"), game.players[0].level.world.bodies[debris].translation())
        });
        let [(calm, calm_debris), (replayed, replayed_debris)] = paths;
        assert!(calm.iter().zip(&replayed).all(|(calm, replayed)| calm.distance(*replayed) < 0.005));
        assert!(calm_debris.distance(replayed_debris) < 1e-3 && calm_debris.y < 90.0);
    }
}

#[test]
fn a_character_rides_a_predicted_lift_through_replays() {
    let mut game = Game::new(&link(80, 0.05), 1, 7);
    game.players[0].level.also_predicted.push("lift");
    let (lift, puck) =
        (game.spawn("lift", vector(-20.0, 3.0), None), game.spawn("puck", vector(-100.0, 0.3), Some(0)));
    game.run(2);
    let above = game.level.body(lift).translation() + vector(0.0, 1.1);
    game.spawn("hero", above, Some(0));
    game.settle();
    for frame in 0..300 {
        // The puck's mismatches have the rider restored and replayed too.
        game.level.body(puck).set_linvel(vector(if frame / 20 % 2 == 0 { 1.0 } else { -1.0 }, 0.0), true);
        game.run(1);
    }
    assert!(game.players[0].replays.iter().filter(|&&ticks| ticks > 0).count() > 10);
    assert!(game.players[0].path("hero").iter().all(|at| at.y > 2.5));
    assert!(worst(&game.errors(0, "hero")) < 0.01, "{:?}", game.errors(0, "hero"));
}

#[test]
fn a_predicted_crate_is_pushed_at_once() {
    let mut game = Game::new(&link(100, 0.05), 1, 8);
    game.players[0].level.also_predicted.push("crate");
    game.spawn("puck", vector(-50.0, 0.3), Some(0));
    game.spawn("crate", vector(-52.0, 0.3), None);
    game.settle();
    game.run(120);
    game.players[0].input.walk = -0.5;
    game.run(90);
    assert!(game.players[0].path("crate").last().unwrap().x < -54.0);
    assert!(worst(&game.errors(0, "crate")) < 0.03, "{:?}", game.errors(0, "crate"));
}

#[test]
fn a_teleport_is_not_drawn_on_its_way() {
    let mut game = Game::new(&link(60, 0.0), 1, 9);
    let (hero, puck) =
        (game.spawn("hero", vector(-50.0, 1.0), Some(0)), game.spawn("puck", vector(-60.0, 0.3), Some(0)));
    game.settle();
    let above = game.level.heroes[&hero].pose().translation + vector(1.0, 0.0);
    game.level.heroes.get_mut(&hero).unwrap().set_position(above.into());
    game.level.body(puck).set_translation(vector(-59.0, 0.3), true);
    [hero, puck].into_iter().for_each(|id| game.table.server.teleport(id).unwrap());
    game.run(40);
    for name in ["hero", "puck"] {
        assert!(longest_step(&game.players[0].path(name)) > 0.99, "{name}");
    }
}

#[test]
fn control_passes_from_one_player_to_another() {
    for follower in followers() {
        let mut game = Game::following(follower, &link(60, 0.05), 2, 10);
        let puck = game.spawn("puck", vector(-50.0, 0.3), Some(0));
        game.settle();
        game.players[0].input.walk = -0.5;
        game.run(30);
        game.table.server.set_controller(puck, game.table.seats[1].peer).unwrap();
        game.run(60);
        for seat in 0..2 {
            let id = game.table.seats[seat].client.receiver().find("puck").unwrap().id();
            assert_eq!(game.players[seat].prediction.is_predicted(id), seat == 1);
            assert!(
                longest_step(&game.players[seat].path("puck")) < 0.7,
                "{:?}",
                game.players[seat].path("puck")
            );
        }
        assert!(game.errors(1, "puck").last().unwrap() < &0.01);

        game.despawn(puck);
        game.run(60);
        for player in &game.players {
            assert!(player.level.world.bodies.is_empty() && player.prediction.poses(1.0).count() == 0);
            assert!(player.events.iter().any(|(_, event)| matches!(event, ClientEvent::Removed { .. })));
        }
    }
}

#[test]
fn forwarded_commands_predict_another_player() {
    let (mut game, mut random) = (Game::new(&link(40, 0.05), 2, 11), fastrand::Rng::with_seed(11));
    game.players[0].level.also_predicted.push("hero");
    game.spawn("hero", vector(-100.0, 1.0), Some(1));
    game.settle();
    for frame in 0..300 {
        game.players[1].input =
            Input { walk: if frame / 100 == 1 { -1.0 } else { 1.0 }, jump: frame > 280 && random.bool() };
        game.run(1);
    }
    // Between its changes of mind, a player is where it will be.
    let errors = game.errors(0, "hero");
    assert!(worst(&errors[50..95]) < 0.01 && worst(&errors[150..195]) < 0.01, "{errors:?}");
}

#[test]
fn a_character_that_is_not_predicted_follows() {
    for follower in followers() {
        let mut game = Game::following(follower, &link(60, 0.05), 2, 12);
        let hero = game.spawn("hero", vector(-50.0, 1.0), Some(1));
        game.settle();
        game.players[1].input.walk = -1.0;
        game.run(60);
        // The player that loses it goes on drawing it from where it was.
        game.table.server.set_controller(hero, None).unwrap();
        game.run(120);
        for seat in 0..2 {
            let path = game.players[seat].path("hero");
            assert!(
                longest_step(&path) < 0.4 && path[0].distance(path[path.len() - 1]) > 3.5,
                "{seat}: {path:?}"
            );
            assert!(game.errors(seat, "hero").last().unwrap() < &0.03);
        }
        assert_eq!(game.players[0].share_replayed(), 0.0);
    }
}

#[test]
fn what_has_a_parent_is_drawn_with_it() {
    let mut game = Game::new(&link(60, 0.0), 1, 13);
    let (puck, hat) =
        (game.spawn("puck", vector(-50.0, 0.3), Some(0)), game.spawn("target", vector(-50.0, 2.0), None));
    let hero = game.spawn("hero", vector(-30.0, 1.0), None);
    game.table.server.set_parent(hat, Some(puck)).unwrap();
    game.table.server.set_parent(hero, Some(puck)).unwrap();
    game.settle();
    for name in ["target", "hero"] {
        game.run(1);
        let (drawn, truth) = (game.players[0].path(name)[0], game.truth.values().last().unwrap()[name]);
        assert!(drawn.distance(truth) < 0.03, "{name} is at {truth}, and is drawn at {drawn}");
    }
    game.players[0].input.walk = -0.5;
    for _ in 0..60 {
        let (velocity, place) = (game.level.body(puck).linvel(), game.level.body(puck).translation());
        game.level.body(hat).set_translation(place + vector(0.0, 1.7), true);
        game.level.body(hat).set_linvel(velocity, true);
        game.run(1);
    }
    let drawn = game.players[0].drawn.values().last().unwrap();
    assert!(
        drawn["puck"].x < -53.0 && (drawn["puck"] + vector(0.0, 1.7)).distance(drawn["target"]) < 0.03,
        "{drawn:?}"
    );
}

#[test]
fn a_client_that_stalls_catches_up() {
    let mut game = Game::new(&link(60, 0.05), 1, 14);
    game.spawn("hero", vector(-50.0, 1.0), Some(0));
    game.settle();
    game.players[0].input.walk = -1.0;
    game.run(30);
    game.table.seats[0].is_frozen = true;
    game.run(60);
    game.table.seats[0].is_frozen = false;
    game.run(120);
    let errors = game.errors(0, "hero");
    assert!(worst(&errors[errors.len() - 30..]) < 0.005, "{errors:?}");
    assert!(game.players[0].replays.iter().all(|&ticks| ticks <= 48) && game.players[0].replays.len() < 170);
}

#[test]
fn whatever_happens_a_prediction_ends_where_the_server_does() {
    let seeds = std::env::var("SNAPWIRE_SEEDS").map_or(3, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let outage = Timestamp::from_millis(random.i64(8000..12_000));
        let conditions = link(random.u64(..250), 0.3 * random.f32())
            .with_duplication(0.1)
            .with_reordering(0.1, Duration::from_millis(80))
            .with_outage(outage, Duration::from_millis(random.u64(..2500)));
        let mut game = Game::following(random.choice(followers()).unwrap(), &conditions, 2, seed);
        let mut living = Vec::new();
        for frame in 0..720 {
            let (seat, chosen) = (random.usize(..2), random.choice(living.clone()));
            let player = &mut game.players[seat];
            match (random.u8(..120), chosen) {
                (..8, _) => player.input = Input { walk: 2.0 * random.f32() - 1.0, jump: random.bool() },
                (8..11, _) if living.len() < 5 => {
                    let name = format!("{}{frame}", random.choice(["hero", "puck", "crate"]).unwrap());
                    let at = vector(-30.0 - 150.0 * random.f32(), 1.0);
                    living.push(game.spawn(&name, at, random.bool().then_some(seat)));
                }
                (11, Some(id)) => {
                    living.retain(|&other| other != id);
                    game.despawn(id);
                }
                (12..14, Some(id)) => {
                    game.table.server.set_controller(id, game.table.seats[seat].peer).unwrap()
                }
                (14, Some(id)) if game.level.bodies.contains_key(&id) => {
                    game.level.body(id).set_linvel(vector(0.0, 4.0), true);
                }
                (15, _) => player.level.also_predicted = random.choose_multiple(["hero", "puck", "crate"], 1),
                (16, _) => game.level.is_stunned ^= true,
                _ => {}
            }
            game.run(1);
        }
        game.players.iter_mut().for_each(|player| player.input = Input::default());
        for _ in 0..420 {
            let pucks = game.level.bodies.values().filter(|(name, _)| name.starts_with("puck"));
            for (_, body) in pucks.cloned().collect::<Vec<_>>() {
                let body = &mut game.level.world.bodies[body];
                body.set_linvel(vector(0.0, body.linvel().y), false);
            }
            game.run(1);
        }
        let truth = game.truth.values().last().unwrap();
        for player in &game.players {
            let drawn = player.drawn.values().last().unwrap();
            assert!(drawn.keys().eq(truth.keys()), "seed {seed}: {drawn:?} and {truth:?}");
            for (name, at) in truth.iter().filter(|(_, at)| at.y > -1.0) {
                assert!(
                    drawn[name].distance(*at) < 0.05,
                    "seed {seed}: {name} is at {at}, not {}",
                    drawn[name]
                );
            }
            assert!(player.replays.iter().all(|&ticks| ticks <= 48));
        }
    }
}

#[test]
fn a_secret_count_is_exact_for_its_holder_and_no_mismatch_for_others() {
    let mut game = Game::new(&link(60, 0.0), 2, 15);
    game.players[1].level.also_predicted.push("puck");
    let puck = game.spawn("puck", vector(-100.0, 0.3), Some(0));
    game.players[0].input.walk = 0.1;
    game.settle();
    let wear = game.table.server.field(puck, KEYS.wear).unwrap();
    game.table.server.set_field(puck, KEYS.wear, wear + 1).unwrap();
    game.run(120);
    assert!(game.players[1].share_replayed() < 0.05, "{:?}", game.players[1].replays);

    game.players[0].input.walk = 0.0;
    game.run(30);
    let client = &game.table.seats[0].client;
    let fields = game.players[0].prediction.fields(client, client.receiver().find("puck").unwrap().id());
    assert_eq!(fields.unwrap().get(KEYS.wear), game.table.server.field(puck, KEYS.wear));
}

#[test]
fn a_player_sees_its_own_entity_outside_its_interest() {
    let mut game = Game::new(&link(20, 0.0), 1, 16);
    let interest = Interest::new([100.0, 0.0], 5.0);
    game.table.server.set_interest(game.table.seats[0].peer.unwrap(), Some(interest)).unwrap();
    let hero = game.spawn("hero", vector(-50.0, 1.0), Some(0));
    game.run(30);
    assert!(game.table.seats[0].client.receiver().find("hero").is_some());
    game.table.server.set_controller(hero, None).unwrap();
    game.run(30);
    assert!(game.table.seats[0].client.receiver().find("hero").is_none());
}
