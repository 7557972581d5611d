//! Rule 2: a drawn body does not go back, beyond its owner, or much faster than its owner.

use std::collections::BTreeMap;

use glam::Vec3;

use super::game::Game;
use super::handovers::{Handover, Handovers};
use crate::game::{DT, TIMEOUT, ticks};
use crate::rules::seeds::{between, blind_time, for_each_seed, has_age_limit, within_age_limit};

/// No delay excuses anything here, as every snapshot foretells the rest of the flight.
#[test]
fn a_steady_flight_goes_on_through_every_change_of_owner_and_parent() {
    const BODIES: [&str; 2] = ["crate", "cart"];
    for_each_seed(|setup, random| {
        let setup = within_age_limit(setup);
        let mut game = Game::new(setup, |scene| {
            scene.add_ball("crate", Vec3::Y);
            scene.add_ball("cart", Vec3::ZERO);
        });
        let velocity = Vec3::X * between(random, 1.0, 10.0);
        BODIES.into_iter().for_each(|name| game.kick("b", name, velocity));
        game.run(2.0 + blind_time(&setup));
        let kinds = if has_age_limit(&setup) { &Handover::ANNOUNCED[..] } else { &Handover::ALL };
        let mut handovers = Handovers::new(kinds, random);
        let mut last = BTreeMap::new();
        for tick in 0..ticks(7.0) {
            if let Some(owner) = game.owner("crate").filter(|_| random.u32(..ticks(1.5)) == 0) {
                match game.net.entity(owner, "crate").attachment() {
                    Some(_) => game.detach(owner, "crate"),
                    None => game.attach(owner, "crate", "cart"),
                }
            }
            handovers.step(&mut game, &BODIES, Some(velocity));
            for (peer, name) in game.peers().into_iter().flat_map(|peer| BODIES.map(|name| (peer, name))) {
                let x = game.drawn(peer, name).x;
                let Some(before) = last.insert((peer, name), x) else { continue };
                // A body that has a delay to make up may go twice as fast, and one that has to lose it may wait.
                // The crate's seat also moves by that much, as its owner flies it past such a cart.
                let allowed = if name == "cart" { -0.1..2.6 } else { -1.1..3.6 };
                let pace = (x - before) / (velocity.x * DT);
                assert!(
                    allowed.contains(&pace),
                    "{name} went at {pace} times its speed at {peer} on tick {tick}"
                );
            }
        }
    });
}

#[test]
fn a_body_that_starts_stops_and_teleports_overshoots_only_by_what_no_peer_can_know() {
    const LANE: f32 = 20.0;
    for_each_seed(|setup, random| {
        let mut game = Game::new(setup, |scene| {
            scene.add_ball("ball", Vec3::ZERO);
        });
        let speed = between(random, 1.0, 6.0);
        let mut handovers = Handovers::new(&Handover::ALL, random);
        let (mut velocity, mut furthest) = (Vec3::ZERO, 0.0_f32);
        for tick in 0..ticks(6.0) {
            if random.u32(..ticks(0.8)) == 0 {
                velocity = Vec3::X * speed - velocity;
            }
            if let Some(owner) = game.owner("ball") {
                game.kick(owner, "ball", velocity);
                if random.u32(..ticks(3.0)) == 0 {
                    game.teleport(owner, "ball", Vec3::Y * LANE);
                }
            }
            handovers.step(&mut game, &["ball"], Some(velocity));
            let owners = game.peers().into_iter().filter(|peer| game.net.entity(peer, "ball").is_mine());
            furthest = owners.map(|peer| game.position(peer, "ball").x).fold(furthest, f32::max);
            // A replica that extrapolates goes on until it hears of a stop, which after a crash is the takeover.
            // Playback guesses for 100 ms at most, but a peer that hands a body over starts in the present.
            let unheard = blind_time(&setup) + if handovers.has_crashed { TIMEOUT } else { 0.0 };
            let allowed = 0.05 + speed * if setup.is_played() { 0.1 + DT } else { unheard };
            for peer in game.peers() {
                let drawn = game.drawn(peer, "ball");
                let beyond = drawn.x - furthest;
                assert!(
                    beyond < allowed,
                    "{beyond} m beyond, of {allowed} allowed, at {peer} on tick {tick}"
                );
                let off_lane = drawn.y - (drawn.y / LANE).round() * LANE;
                assert!(drawn.x > -0.05 && off_lane.abs() < 0.05, "{drawn} at {peer} on tick {tick}");
            }
        }
    });
}
