//! A replica's recent values, to read them at the time that it draws.

use std::time::Duration;

use super::kind::Kind;
use super::rows::Rows;
use super::scale::wrap_angle;
use super::schema::{Declaration, Schema};
use super::set::FieldSet;
use super::value::Value;
use super::values::Row;
use crate::state::context::Cadence;
use crate::state::time::Timestamp;

/// How far back values are kept, and in how many rows at most.
const MEMORY: Duration = Duration::from_secs(1);
const MAX_ROWS: usize = 64;
/// A longer gap than this many intervals is no run of lost packets, but a value that had not changed.
const LONGEST_GAP: f32 = 3.5;

/// Where a stream's playback is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Playback {
    pub time: Timestamp,
    /// The usual time between two updates, in seconds.
    pub interval: f32,
}

impl Playback {
    /// Where the default settings of interpolation put it.
    pub fn behind(now: Timestamp, cadence: Cadence) -> Self {
        let delay =
            Duration::try_from_secs_f32(cadence.lateness + Cadence::JITTER_MARGIN * cadence.deviation);
        Self { time: now - delay.unwrap_or_default().min(MEMORY), interval: cadence.interval }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Timeline {
    pub schema: Schema,
    /// Each differs from the one before, and is later.
    rows: Rows<Timestamp>,
}

impl Timeline {
    pub fn new(schema: Schema) -> Self {
        Self { rows: Rows::new(&schema), schema }
    }

    #[inline]
    pub fn latest(&self) -> Row<'_> {
        self.rows.len().checked_sub(1).map_or(Row::default(), |last| self.rows.row(last))
    }

    pub fn changed_at(&self) -> Option<Timestamp> {
        self.rows.labels().last().copied()
    }

    /// Takes the values as of a time, and returns the fields that have changed.
    pub fn record(&mut self, time: Timestamp, row: Row) -> FieldSet {
        let changed = self.latest().differences(row, &self.schema);
        if changed.is_empty() {
            return changed;
        }
        if self.changed_at().is_some_and(|last| last >= time) {
            // The sender's clock has stopped, or was set back.
            self.rows.remove(self.rows.labels().partition_point(|&at| at < time)..self.rows.len());
        }
        if self.rows.is_full() {
            let expired = self.rows.labels().partition_point(|&at| at <= time - MEMORY).saturating_sub(1);
            let excess = if self.rows.len() >= MAX_ROWS { MAX_ROWS / 4 } else { 0 };
            self.rows.remove(0..expired.max(excess));
        }
        self.rows.push(time, row);
        changed
    }

    /// A field's value at a time. Before the oldest row and after the latest, it is theirs.
    pub fn value_at(&self, field: &Declaration, Playback { time, interval }: Playback) -> Option<Value<'_>> {
        let times = self.rows.labels();
        let next = times.partition_point(|&at| at <= time);
        if next == times.len() {
            return self.latest().value(field);
        }
        let before = self.rows.row(next.saturating_sub(1)).value(field)?;
        let Some(after) = self.rows.row(next).value(field).filter(|_| next > 0) else { return Some(before) };
        let (gap, interval) = (times[next].since(times[next - 1]).as_secs_f64(), f64::from(interval));
        let ramp = if gap > f64::from(LONGEST_GAP) * interval { interval } else { gap };
        let share = (1.0 - times[next].since(time).as_secs_f64() / ramp).max(0.0);
        Some(mix(field.kind(), before, after, share))
    }

    pub fn bytes_held(&self) -> usize {
        size_of::<Self>() + self.rows.bytes_held()
    }
}

/// Whatever is not a float, an angle or a vector keeps its value until the next.
fn mix<'a>(kind: Kind, from: Value<'a>, to: Value, share: f64) -> Value<'a> {
    let between = |from: f64, to: f64| from + (to - from) * share;
    match (from, to) {
        (Value::Float(from), Value::Float(to)) if matches!(kind, Kind::Angle { .. }) => {
            Value::Float(wrap_angle(from + wrap_angle(to - from) * share))
        }
        (Value::Float(from), Value::Float(to)) => Value::Float(between(from, to)),
        (Value::Vector2(from), Value::Vector2(to)) => {
            Value::Vector2([0, 1].map(|it| between(from[it], to[it])))
        }
        (Value::Vector3(from), Value::Vector3(to)) => {
            Value::Vector3([0, 1, 2].map(|it| between(from[it], to[it])))
        }
        _ => from,
    }
}
