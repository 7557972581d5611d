//! One body's figures over time. `run.js` reads the columns in the order in which they are written here.

use serde::Serialize;

use crate::sim::motion::Pose;
use crate::sim::observe::{Predicted, Seen, Truth};

/// Every figure is kept in thousandths.
const SCALE: f32 = 1000.0;

/// Only the frames in which something changed, as differences column by column, which compresses well.
#[derive(Default, Serialize)]
pub struct Track {
    frames: Vec<usize>,
    columns: Vec<Vec<i64>>,
    #[serde(skip)]
    latest: Vec<i32>,
}

impl Track {
    pub fn push_truth(&mut self, frame: usize, truth: Option<&Truth>) {
        let Truth { motion, owner } = truth.copied().unwrap_or_default();
        let rest = [truth.is_some().into(), motion.is_moving().into(), owner as f32];
        self.push(frame, motion.pose, &[&rest]);
    }

    pub fn push_seen(&mut self, frame: usize, seen: Option<&Seen>) {
        let Seen { motion, correction, .. } = seen.copied().unwrap_or_default();
        let flags = [seen.is_some(), motion.asleep, correction.is_some()].map(f32::from);
        let correction = correction.unwrap_or_default();
        let stall = correction.stall.unwrap_or_default();
        let vectors = [motion.velocity, correction.received, correction.target].map(|v| v.to_array());
        let figures =
            [correction.velocity_change, correction.impact, stall.similarity, stall.progress, stall.seconds];
        self.push(frame, motion.pose, &[&flags, vectors.as_flattened(), &figures]);
    }

    pub fn push_predicted(&mut self, frame: usize, seen: Option<&Seen>) {
        let Seen { motion, prediction, .. } = seen.copied().unwrap_or_default();
        let Predicted { confirmed, .. } = prediction.unwrap_or_default();
        let flags = [seen.is_some().into()];
        let vectors = [motion.velocity, confirmed.position].map(|v| v.to_array());
        self.push(frame, motion.pose, &[&flags, vectors.as_flattened(), &confirmed.rotation.to_array()]);
    }

    fn push(&mut self, frame: usize, pose: Pose, rest: &[&[f32]]) {
        let (position, rotation) = (pose.position.to_array(), pose.rotation.to_array());
        let values = position.iter().chain(&rotation).chain(rest.iter().copied().flatten());
        let row: Vec<i32> = values.map(|value| (value * SCALE).round() as i32).collect();
        if row == self.latest {
            return;
        }
        self.latest.resize(row.len(), 0);
        self.columns.resize(row.len(), Vec::new());
        for ((column, &value), &before) in self.columns.iter_mut().zip(&row).zip(&self.latest) {
            column.push(i64::from(value) - i64::from(before));
        }
        self.frames.push(frame);
        self.latest = row;
    }
}
