//! Four players' car soccer, on a server and clients that predict the cars and the ball.
//!
//! `protocol`, `soccer`, `server` and `player` are the game, as a user of the library would write it. `session` puts
//! it on simulated links, and the rest measures it.

mod film;
mod hits;
mod input_lag;
mod mail;
mod meter;
mod player;
mod protocol;
mod server;
mod session;
mod soccer;
mod summary;
mod timeline;

use anyhow::Result;
use fastrand::Rng;

use self::film::Film;
use self::meter::MatchMeter;
use self::session::{Guest, Session};
use self::summary::{Game, MatchSummary, Players};
use self::timeline::Moment;
use super::layout::Layout;
use super::names::name_of;
use super::report::Report;
use super::scene::SceneName;
use super::scene::cars::Lineup;
use super::setup::Setup;
use super::time::TICK_RATE;

pub fn run(setup: &Setup, forwards_commands: bool) -> Result<(MatchSummary, Option<Report>)> {
    let Lineup { layout, drivers, .. } = Lineup::of_match(Rng::with_seed(setup.seed));
    let scene = name_of(&SceneName::Cars);
    let mut session = Session::new(setup, &layout, drivers, forwards_commands)?;
    let mut meter = MatchMeter::default();
    let mut film = Film::start(setup, format!("snapwire: {scene}"), &layout);
    let mut observe = |moment: Moment| {
        meter.observe(&moment);
        film.iter_mut().for_each(|film| film.observe(&moment));
    };
    for _ in 0..setup.ticks() {
        session.run_frame()?;
        std::iter::from_fn(|| session.timeline.pop_complete()).for_each(&mut observe);
    }
    std::iter::from_fn(|| session.timeline.pop()).for_each(observe);
    Ok((summarise(scene, setup, &layout, session, &meter)?, film.map(|film| film.report)))
}

fn summarise(
    scene: String,
    setup: &Setup,
    layout: &Layout,
    mut session: Session,
    meter: &MatchMeter,
) -> Result<MatchSummary> {
    // These come first, as the session has to go on for its last messages.
    let seconds = f64::from(setup.ticks()) / f64::from(TICK_RATE);
    let highest_rate =
        |count: fn(&Guest) -> u64| session.guests.iter().map(count).max().unwrap_or(0) as f64 / seconds;
    let up_packets_per_second = highest_rate(|guest| guest.up.stats().sent);
    let up_bytes_per_second = highest_rate(|guest| guest.up.stats().bytes_sent);
    let down_packets_per_second = highest_rate(|guest| guest.down.stats().sent);
    let down_bytes_per_second = highest_rate(|guest| guest.down.stats().bytes_sent);
    let queue = setup.has_bottleneck().then(|| session.queue.figures());
    let lags = session.guests.iter().enumerate().map(|(seat, guest)| guest.player.lag.added_ms(layout, seat));
    let input_lag_ms = lags.collect::<Option<Vec<_>>>().and_then(|lags| lags.into_iter().reduce(f32::max));

    let messages = session.deliver_messages()?;
    let hit_errors = meter.hit_errors();
    let players = Players {
        input_lag_ms,
        own_error_m: meter.own_error.spread().mean,
        hit_error_m: hit_errors.spread().mean,
        missed_commands: meter.missed_commands.spread().mean,
        messages_lost: (messages.sent > 0).then_some(messages.missing + messages.repeated_or_overtaken),
        up_packets_per_second,
        up_bytes_per_second,
        down_packets_per_second,
    };
    let game = Game {
        hits: hit_errors.count(),
        goals: meter.goals.len(),
        goals_heard: session.guests.iter().map(|guest| guest.player.goals_heard).min().unwrap_or(0),
        messages: messages.sent,
        speed_m_per_s: meter.speed.spread(),
        hit_error_m: hit_errors.spread(),
        others_error_m: meter.others_error.spread(),
        ball_error_m: meter.ball_error.spread(),
        steps_per_tick: meter.steps_per_tick.spread().mean,
        down_bytes_per_second,
    };
    Ok(MatchSummary { scene, players, game, queue })
}
