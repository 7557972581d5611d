//! A ball sets off, slides or stops, and its replicas add no motion of their own.

use glam::Vec3;
use snapwire::D3;

use super::Pace;
use crate::game::d3::engine::prelude::ColliderBuilder;
use crate::game::d3::{Game, lower};
use crate::game::{Corrector, PEERS, Setup, ticks};

const FORECAST: Setup = Setup { corrector: Corrector::Forecast, ..Setup::PLAIN };

fn floating_ball(setup: Setup) -> Game {
    Game::new(setup, |scene| _ = scene.add_ball("ball", Vec3::ZERO))
}

fn lead(game: &Game) -> f32 {
    game.drawn("c", "ball").x - game.position("b", "ball").x
}

fn shift_replica(game: &mut Game, by: Vec3) {
    let ball = game.body("c", "ball");
    ball.set_translation(ball.translation() + lower(by), true);
}

fn stop_and_wait_for_news(game: &mut Game) {
    game.kick("b", "ball", Vec3::ZERO);
    game.run_until(|game| game.net.entity("c", "ball").body::<D3>().unwrap().linear_velocity == [0.0; 3]);
}

#[test]
fn a_spoke_waits_for_news_over_both_links_before_it_puts_back_a_ball_that_has_set_off() {
    let mut game = floating_ball(Setup { is_star: true, delay: 0.24, rate: 60.0, ..FORECAST });
    game.run(2.0);
    PEERS.into_iter().for_each(|peer| game.kick(peer, "ball", Vec3::X * 2.0));
    for tick in 0..ticks(1.0) {
        game.step();
        assert!(lead(&game).abs() < 0.02, "{} m on tick {tick}", lead(&game));
    }
}

#[test]
fn history_does_not_throw_up_a_sliding_ball_whose_replica_has_hopped() {
    for hop in [0.01, 0.02, 0.04] {
        let mut game = Game::new(Setup { delay: 0.12, rate: 30.0, ..Setup::PLAIN }, |scene| {
            scene.add_ground();
            scene.add("ball", Vec3::Y * 0.25, ColliderBuilder::ball(0.25).friction(0.0));
        });
        game.kick("b", "ball", Vec3::X * 2.0);
        game.run(1.0);
        shift_replica(&mut game, Vec3::Y * hop);
        for tick in 0..ticks(4.0) {
            game.step();
            let height = game.drawn("c", "ball").y - 0.25;
            assert!(height < hop + 0.01, "{height} m on tick {tick}, after a hop of {hop} m");
        }
    }
}

#[test]
fn a_blended_ball_goes_no_further_once_it_hears_of_a_stop() {
    let mut game = floating_ball(Setup { corrector: Corrector::Blend, ..Setup::PLAIN });
    game.kick("b", "ball", Vec3::X * 5.0);
    game.run(2.0);
    stop_and_wait_for_news(&mut game);
    let furthest = lead(&game);
    for tick in 0..ticks(1.0) {
        game.step();
        assert!(lead(&game) < furthest + 0.01, "{} m after {furthest} m on tick {tick}", lead(&game));
    }
}

#[test]
fn a_forecast_that_is_rushing_after_its_owner_does_not_coast_past_it() {
    let mut game = floating_ball(Setup { rate: 2.0, ..FORECAST });
    game.kick("b", "ball", Vec3::X);
    game.run(2.0);
    let snapshot = |game: &Game| game.net.entity("c", "ball").state();
    let last = snapshot(&game);
    game.run_until(|game| snapshot(game) != last);
    shift_replica(&mut game, Vec3::NEG_X * 1.7);
    for tick in 0..ticks(1.5) {
        game.step();
        assert!(lead(&game) < 0.1, "{} m on tick {tick}", lead(&game));
    }
}

#[test]
fn a_forecast_that_has_overshot_a_stop_comes_back_at_a_bounded_speed() {
    let mut game = floating_ball(FORECAST);
    game.kick("b", "ball", Vec3::X);
    game.run(2.0);
    stop_and_wait_for_news(&mut game);
    shift_replica(&mut game, Vec3::X * 1.5);
    game.step();
    let mut pace = Pace::new(&game, "c", "ball");
    for _ in 0..ticks(1.0) {
        game.step();
        pace.observe(&game);
    }
    pace.assert_within(-5.1..1.0, ());
}
