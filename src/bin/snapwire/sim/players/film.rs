//! A match as the report shows it: a view for each player.

use super::timeline::{Drawn, Moment, Picture};
use crate::sim::layout::Layout;
use crate::sim::observe::{Predicted, Seen, Truth};
use crate::sim::report::Report;
use crate::sim::scene::cars::{PLAYERS, body_of, team_of};
use crate::sim::setup::Setup;

/// The colours of bodies: each team's, and then the ball's.
const SIDES: [&str; 3] = ["players 1 and 3", "players 2 and 4", "the ball"];

pub struct Film {
    pub report: Report,
    /// What each player has on the screen, which stays there while the client runs no tick.
    screens: Vec<Vec<Option<Seen>>>,
}

impl Film {
    /// An empty one, if a report was asked for.
    pub fn start(setup: &Setup, title: String, layout: &Layout) -> Option<Self> {
        let report = setup.start_players_report(title, layout, SIDES.map(String::from).into());
        report.map(|mut report| {
            (1..=PLAYERS).for_each(|number| report.add_view(format!("player {number}"), None));
            Self { report, screens: vec![vec![None; layout.bodies.len()]; PLAYERS] }
        })
    }

    pub fn observe(&mut self, Moment { outcome, pictures, bytes_so_far }: &Moment) {
        for (screen, picture) in self.screens.iter_mut().zip(pictures) {
            let Some(Picture { bodies, replayed_ticks, .. }) = picture else {
                let predictions = screen.iter_mut().flatten().filter_map(|seen| seen.prediction.as_mut());
                predictions.for_each(|prediction| prediction.replayed_ticks = 0);
                continue;
            };
            let seen = |Drawn { motion, confirmed }| Seen {
                motion,
                correction: None,
                prediction: Some(Predicted { confirmed, replayed_ticks: *replayed_ticks }),
            };
            *screen = bodies.iter().map(|drawn| drawn.map(seen)).collect();
        }
        let side_of =
            |body| (0..PLAYERS).find(|&seat| body_of(seat) == body).map_or(SIDES.len() - 1, team_of);
        let bodies = outcome.bodies.iter().enumerate();
        let truth: Vec<_> =
            bodies.map(|(body, &motion)| Some(Truth { motion, owner: side_of(body) })).collect();
        self.report.observe(outcome.tick as u32, &truth, &self.screens, *bytes_so_far);
    }
}
