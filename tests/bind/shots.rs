//! What a player sees is what the server judges, and a message shows where its entity is drawn.

use std::collections::BTreeMap;
use std::time::Duration;

use snapwire::Message;
use snapwire::correct::Interpolation;
use snapwire::endpoint::ClientEvent;
use snapwire::link::Conditions;

use super::engine::prelude::*;
use super::game::{Game, followers};
use super::{Space, vector};

const RADIUS: f32 = 0.25;
const SPEED: f32 = 10.0;

fn link() -> Conditions {
    let millis = Duration::from_millis;
    Conditions::default().with_delay(millis(100)).with_jitter(millis(10)).with_loss(0.05)
}

#[test]
fn shots_at_a_drawn_target_hit_it() {
    for (seed, follower) in (1..).zip([followers(), followers()].concat()) {
        let mut game = Game::following(follower, &link(), 1, seed);
        let (target, peer) =
            (game.spawn("target", vector(0.0, 30.0), None), game.table.seats[0].peer.unwrap());
        let (mut rewound, mut unwound) = (BTreeMap::new(), BTreeMap::new());
        for frame in 0..1320 {
            // It flies round a circle of 20 m.
            let angle = frame as f32 / 60.0 * SPEED / 20.0;
            game.level.body(target).set_linvel(vector(angle.cos(), angle.sin()) * SPEED, true);
            game.frame_with(|server| {
                if frame >= 120 {
                    let at = |time| Vector::from(server.pose_at::<Space>(target, time).unwrap().position);
                    rewound.insert(server.tick_number(), at(server.view_time(peer).unwrap()));
                    unwound.insert(server.tick_number(), at(server.tick_time()));
                }
            });
        }
        // Each tick's command is a shot at what the tick before drew.
        let misses = |judged: &BTreeMap<u64, Vector>| -> Vec<f32> {
            let aim = |tick: u64| game.players[0].drawn.get(&(tick - 1)).map(|poses| poses["target"]);
            judged.iter().filter_map(|(&tick, at)| Some(aim(tick)?.distance(*at))).collect()
        };
        let share = |misses: &[f32]| {
            misses.iter().filter(|&&miss| miss <= RADIUS).count() as f32 / misses.len() as f32
        };
        let (rewound, unwound) = (misses(&rewound), misses(&unwound));
        let worst = rewound.iter().copied().fold(0.0, f32::max);
        println!(
            "seed {seed}: {} of {} hit, the worst {worst} m from the middle",
            share(&rewound),
            rewound.len()
        );
        assert!(rewound.len() > 1100 && share(&rewound) >= 0.99, "seed {seed}: {}", share(&rewound));
        // An error of one tick would be 17 cm.
        assert!(worst < 0.1 && share(&unwound) == 0.0, "seed {seed}: {worst}");
    }
}

#[test]
fn shots_hit_an_interpolated_character_that_dodges() {
    let (mut game, mut random) =
        (Game::following(Interpolation::new().into(), &link(), 2, 5), fastrand::Rng::with_seed(5));
    let (hero, peer) = (game.spawn("hero", vector(-100.0, 1.0), Some(1)), game.table.seats[0].peer.unwrap());
    game.settle();
    let mut judged = BTreeMap::new();
    for _ in 0..900 {
        if random.u8(..20) == 0 {
            game.players[1].input.walk = if random.bool() { 1.0 } else { -1.0 };
        }
        game.frame_with(|server| {
            let pose = server.pose_at::<Space>(hero, server.view_time(peer).unwrap()).unwrap();
            judged.insert(server.tick_number(), Vector::from(pose.position));
        });
    }
    let aim = |tick: u64| game.players[0].drawn.get(&(tick - 1)).map(|poses| poses["hero"]);
    let misses: Vec<_> = judged.iter().filter_map(|(&tick, at)| Some(aim(tick)?.distance(*at))).collect();
    let hits = misses.iter().filter(|&&miss| miss <= RADIUS).count();
    assert!(misses.len() > 800 && hits * 100 >= misses.len() * 99, "{hits} of {}", misses.len());
}

#[test]
fn a_shot_is_judged_at_the_frame_that_it_was_aimed_at() {
    let mut game = Game::following(Interpolation::new().into(), &link().with_loss(0.0), 1, 6);
    let (target, peer) = (game.spawn("target", vector(0.0, 30.0), None), game.table.seats[0].peer.unwrap());
    game.level.body(target).set_linvel(vector(SPEED, 0.0), true);
    game.settle();
    let (mut aims, mut misses) = (BTreeMap::new(), Vec::new());
    for frame in 0..100 {
        let (client, fraction) = (&mut game.table.seats[0].client, (frame % 5) as f32 / 4.0);
        let id = client.receiver().find("target").unwrap().id();
        let aim = Vector::from(game.players[0].prediction.pose_between(id, fraction).unwrap().position);
        client.set_view_fraction(fraction).unwrap();
        aims.insert(client.tick_number() + 1, aim);
        game.frame_with(|server| {
            let judged = server.pose_at::<Space>(target, server.view_time(peer).unwrap()).unwrap().position;
            misses.extend(aims.get(&server.tick_number()).map(|aim| aim.distance(judged.into())));
        });
    }
    assert!(misses.len() > 70 && misses.iter().all(|&miss| miss < 0.06), "{misses:?}");
}

#[test]
fn an_explosion_shows_where_the_shell_is_drawn() {
    for seed in 1..=4 {
        let conditions = link().with_loss(0.0);
        let mut game = Game::following(Interpolation::new().into(), &conditions, 1, seed);
        let shell = game.spawn("target", vector(0.0, 30.0), None);
        game.level.body(shell).set_linvel(vector(SPEED, 0.0), true);
        game.run(180 + seed as usize);
        let blast = game.level.body(shell).translation();
        let message = Message::from_bytes(&b"boom"[..]).unwrap().about(shell).at_playback();
        game.table.server.broadcast(&message).unwrap();
        game.despawn(shell);
        game.run(60);

        let player = &game.players[0];
        let when =
            |is_it: fn(&ClientEvent) -> bool| player.events.iter().find(|(_, event)| is_it(event)).unwrap().0;
        let tick = when(|event| matches!(event, ClientEvent::Message(_)));
        let drawn = player.drawn[&tick]["target"];
        assert!(drawn.distance(blast) < 0.12, "seed {seed}: drawn at {drawn}, and exploded at {blast}");
        assert!((tick + 1..=tick + 2).contains(&when(|event| matches!(event, ClientEvent::Removed { .. }))));
    }
}
