//! The result of a match, as JSON or as a table. The field names are the command's JSON output, and a figure
//! without samples is `None`.

use serde::Serialize;

use crate::sim::metrics::{Spread, figure};
use crate::sim::queue::Queueing;

#[derive(Debug, Serialize)]
pub struct MatchSummary {
    pub scene: String,
    pub players: Players,
    pub game: Game,
    /// Only with a bottleneck.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<Queueing>,
}

/// The figures that have targets. The lag and the rates are those of the client that fared worst.
#[derive(Debug, Serialize)]
pub struct Players {
    pub input_lag_ms: Option<f32>,
    pub own_error_m: Option<f32>,
    pub hit_error_m: Option<f32>,
    pub missed_commands: Option<f32>,
    pub messages_lost: Option<u32>,
    pub up_packets_per_second: f64,
    pub up_bytes_per_second: f64,
    pub down_packets_per_second: f64,
}

/// What kind of match those figures come from, and what else it cost.
#[derive(Debug, Serialize)]
pub struct Game {
    pub hits: u64,
    pub goals: usize,
    /// By the client that heard of the fewest.
    pub goals_heard: u32,
    pub messages: u32,
    pub speed_m_per_s: Spread,
    pub hit_error_m: Spread,
    pub others_error_m: Spread,
    pub ball_error_m: Spread,
    pub steps_per_tick: Option<f32>,
    pub down_bytes_per_second: f64,
}

impl MatchSummary {
    /// A heading row and a row per figure.
    pub fn rows(&self) -> Vec<Vec<String>> {
        let Self { players, game, .. } = self;
        let hundredths = |value: Option<f32>| figure(value.map(|value| value * 100.0));
        let mut cells = vec![
            ("scene", self.scene.clone()),
            ("input lag (ms)", figure(players.input_lag_ms)),
            ("own car error (cm)", hundredths(players.own_error_m)),
            ("error after a hit (cm)", hundredths(players.hit_error_m)),
            ("missed commands (%)", hundredths(players.missed_commands)),
            ("messages lost", players.messages_lost.map_or("-".to_owned(), |count| count.to_string())),
            ("up, packets/s", format!("{:.1}", players.up_packets_per_second)),
            ("up, bytes/s", format!("{:.0}", players.up_bytes_per_second)),
            ("down, packets/s", format!("{:.1}", players.down_packets_per_second)),
            ("down, bytes/s", format!("{:.0}", game.down_bytes_per_second)),
            ("other cars' error (cm)", hundredths(game.others_error_m.mean)),
            ("ball error (cm)", hundredths(game.ball_error_m.mean)),
            ("steps per tick", figure(game.steps_per_tick)),
            ("car speed, mean (m/s)", figure(game.speed_m_per_s.mean)),
            ("hits", game.hits.to_string()),
            ("goals", game.goals.to_string()),
            ("messages", game.messages.to_string()),
        ];
        cells.extend(self.queue.iter().flat_map(Queueing::cells));
        cells.into_iter().map(|(label, value)| vec![label.to_owned(), value]).collect()
    }
}
