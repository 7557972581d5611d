//! A flying ball changes owner, or the way in which it is followed.

use glam::Vec3;
use snapwire::room::Following;

use super::Pace;
use crate::game::d3::{Game, lift};
use crate::game::{DT, Helper, PEERS, Setup, for_each, ticks};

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
