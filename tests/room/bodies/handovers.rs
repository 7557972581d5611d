//! A flying ball changes owner, or the way in which it is followed.

use glam::Vec3;
use snapwire::D3;
use snapwire::room::Following;

use super::Pace;
use crate::game::d3::{Game, lift};
use crate::game::{Corrector, DT, Helper, PEERS, Setup, for_each, ticks};

const SPEED: f32 = 10.0;

fn flying_ball(setup: Setup) -> Game {
    let mut game = Game::new(setup, |scene| {
        scene.add_ball("ball", Vec3::ZERO);
    });
    game.kick("b", "ball", Vec3::X * SPEED);
    game.run(2.0);
    game
}

/// Returns how far the last owner's ball ends from where the first owner's would have been.
fn hand_over(setup: Setup, takers: &[&'static str], seconds_between: f32) -> f32 {
    let mut game = flying_ball(setup);
    let mut expected = game.position("b", "ball");
    let mut paces = PEERS.map(|peer| Pace::new(&game, peer, "ball"));
    for (index, taker) in takers.iter().enumerate() {
        game.take(taker, "ball");
        for _ in 0..ticks(if index + 1 == takers.len() { 2.0 } else { seconds_between }) {
            game.step();
            expected.x += SPEED * DT;
            paces.iter_mut().for_each(|pace| pace.observe(&game));
        }
    }
    paces.iter().for_each(|pace| pace.assert_near(SPEED, seconds_between));
    let owner = game.owner("ball").unwrap();
    assert_eq!(Some(&owner), takers.last());
    let ball = game.body(owner, "ball");
    assert!(ball.is_dynamic() && lift(ball.linvel()).distance(Vec3::X * SPEED) < 0.1, "{}", ball.linvel());
    game.position(owner, "ball").distance(expected)
}

#[test]
fn a_flying_ball_that_changes_owner_flies_on() {
    for_each(Setup::each_way_and_helper(), |setup| {
        let lost = hand_over(setup, &["c"], 0.0);
        assert!(lost < SPEED * DT, "{lost} m");
    });
}

#[test]
fn a_flying_ball_that_is_taken_and_taken_back_flies_on() {
    for_each(Setup::each_way_and_helper(), |setup| {
        for seconds_between in [0.12, 1.0] {
            let lost = hand_over(setup, &["c", "b"], seconds_between);
            assert!(lost < 2.0 * SPEED * DT, "{lost} m after {seconds_between} s");
        }
    });
}

#[test]
fn a_replica_in_a_history_room_follows_the_snapshots_while_it_is_set_to_kinematic() {
    for helper in [Helper::RoomBinding, Helper::RoomBodies] {
        let mut game = flying_ball(Setup { helper, ..Setup::PLAIN });
        let mut pace = Pace::new(&game, "c", "ball");
        for following in [Following::Kinematic, Following::Dynamic] {
            game.net.call("c", "ball", |room, id| room.set_following(id, following)).unwrap();
            for _ in 0..ticks(2.5) {
                game.step();
                pace.observe(&game);
            }
            let behind = (game.position("b", "ball") - game.drawn("c", "ball")).x / SPEED;
            let is_played = following == Following::Kinematic;
            assert_eq!(game.body("c", "ball").is_kinematic(), is_played);
            let expected = if is_played { 0.05..0.2 } else { -DT..DT };
            assert!(expected.contains(&behind), "{helper:?}, {following:?}: {behind} s behind");
        }
        pace.assert_near(SPEED, helper);
    }
}

#[test]
fn a_ball_that_a_spoke_takes_from_the_relay_keeps_its_course_at_the_other_spoke() {
    let setup = Setup { corrector: Corrector::Forecast, is_star: true, delay: 0.2, ..Setup::PLAIN };
    let mut game = flying_ball(setup);
    game.take("a", "ball");
    game.run(1.0);
    game.take("b", "ball");
    for tick in 0..ticks(1.0) {
        game.step();
        let error = game.drawn("c", "ball").distance(game.position("b", "ball"));
        assert!(error < 0.1, "{error} m on tick {tick}");
    }
}

/// Snapshots this rare outlast the window, so the replica of a held body falls behind between them.
#[test]
fn a_ball_that_leaves_a_hand_makes_up_its_lag_gently() {
    for taker in [None, Some("a")] {
        for held_ticks in (120..150).step_by(6) {
            let mut game = flying_ball(Setup { delay: 0.2, rate: 2.0, ..Setup::PLAIN });
            game.run(1.0);
            game.grab("b", "ball");
            for _ in 0..held_ticks {
                game.step_with(|game| game.drag("b", "ball", Vec3::X * SPEED));
            }
            game.release("b", "ball");
            let mut pace = Pace::new(&game, "c", "ball");
            taker.into_iter().for_each(|peer| game.take(peer, "ball"));
            for _ in 0..ticks(2.0) {
                game.step();
                pace.observe(&game);
            }
            pace.assert_within(-0.1..2.6 * SPEED, (taker, held_ticks));
        }
    }
}

#[test]
fn a_slow_ball_that_is_taken_from_playback_does_not_dart_ahead() {
    let setup = Setup { following: Following::Kinematic, delay: 0.2, rate: 2.0, ..Setup::PLAIN };
    let mut game = Game::new(setup, |scene| _ = scene.add_ball("ball", Vec3::ZERO));
    game.kick("b", "ball", Vec3::X * 1.2);
    game.run(3.0);
    for _ in 0..3 {
        game.take("c", "ball");
        let mut pace = Pace::new(&game, "c", "ball");
        for _ in 0..ticks(1.1) {
            game.step();
            pace.observe(&game);
        }
        pace.assert_within(0.0..2.6 * 1.2, ());
        game.take("b", "ball");
        game.run(4.0);
    }
}

#[test]
fn the_last_owner_does_not_play_a_ball_on_beyond_where_the_new_one_has_stopped_it() {
    let setup = Setup { following: Following::Kinematic, delay: 0.15, rate: 60.0, ..Setup::PLAIN };
    let mut game = flying_ball(setup);
    game.take("c", "ball");
    game.run(0.2);
    game.kick("c", "ball", Vec3::ZERO);
    game.run_until(|game| game.net.entity("b", "ball").body::<D3>().unwrap().linear_velocity == [0.0; 3]);
    let furthest = game.drawn("b", "ball").x.max(game.position("c", "ball").x);
    for tick in 0..ticks(1.0) {
        game.step();
        let beyond = game.drawn("b", "ball").x - furthest;
        assert!(beyond < 0.01, "{beyond} m on tick {tick}");
    }
}

#[test]
fn a_blended_ball_that_is_grabbed_waits_for_the_hand() {
    let mut game = flying_ball(Setup { corrector: Corrector::Blend, ..Setup::PLAIN });
    game.grab("c", "ball");
    let mut pace = Pace::new(&game, "b", "ball");
    for _ in 0..ticks(1.0) {
        game.step_with(|game| game.drag("c", "ball", Vec3::X * SPEED * 0.5));
        pace.observe(&game);
    }
    pace.assert_within(-0.01..1.1 * SPEED, ());
}
