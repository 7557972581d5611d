//! Reads the owner's motion from its snapshots.

use super::Space;
use super::engine::math::Vector;
use crate::state::MoverNetState;

/// For how many seconds the poses have to bear a velocity out before it is believed. That is several ticks, so
/// a shove or a step up is not taken for a run.
const PROOF_TIME: f32 = 0.09;
/// The share of a running estimate that is kept from one snapshot to the next.
const MEMORY: f32 = 0.8;
/// How many recent snapshots must have misled before sent velocities are ignored. One may be chance.
const DOUBT_LIMIT: f32 = 1.2;
/// The send interval that is assumed until a shorter one is seen, in seconds.
const LONGEST_INTERVAL: f32 = 0.5;

/// A state of the owner, with what the states before it add.
#[derive(Clone, Copy, Debug)]
pub struct Snapshot {
    pub state: MoverNetState<Space>,
    /// The time of capture, on the replica's clock.
    pub time: f64,
    /// The time since the previous snapshot.
    pub gap: f32,
    /// The usual gap while the owner moves.
    pub interval: f32,
    /// How many gaps that is the mean of.
    gaps: u8,
    /// The velocity without the ground's, as far as the poses bear it out.
    pub pace: Vector,
    /// Whether the state repeats although it claims to move, as when the owner's game is paused.
    pub is_frozen: bool,
    /// The mean velocity since the previous snapshot, without the ground's.
    mean: Option<Vector>,
    /// For how long the poses have borne out the sent velocity.
    held: f32,
    /// How often lately the poses foretold the motion better than the sent velocity did.
    doubt: f32,
}

impl Snapshot {
    pub fn first(state: MoverNetState<Space>, time: f64) -> Self {
        let snapshot = Self {
            state,
            time,
            gap: 0.0,
            interval: LONGEST_INTERVAL,
            gaps: 0,
            pace: Vector::ZERO,
            is_frozen: false,
            mean: None,
            held: 0.0,
            doubt: 0.0,
        };
        Self { pace: snapshot.own_velocity(), ..snapshot }
    }

    /// The snapshot that follows this one. Differences below `noise` are no evidence.
    pub fn next(&self, state: MoverNetState<Space>, time: f64, noise: f32) -> Self {
        let next = Self::first(state, time);
        let gap = (time - self.time) as f32;
        let carried = (self.ground_velocity() + next.ground_velocity()) / 2.0;
        let mean = (next.position() - self.position()) / gap - carried;
        if !(gap > 0.0 && mean.is_finite()) {
            return next;
        }
        let sent = next.own_velocity();
        let misled = self.mean.is_some_and(|before| {
            2.0 * before.distance(mean) + noise / gap < self.own_velocity().distance(mean)
        });
        let doubt = self.doubt * MEMORY + f32::from(misled);
        let held_before =
            if sent.distance(self.own_velocity()) < sent.length() / 4.0 { self.held } else { 0.0 };
        let held = held_before + gap * mean.dot(sent) / sent.length_squared().max(f32::MIN_POSITIVE);
        let held = if held > 0.0 { held.min(PROOF_TIME) } else { 0.0 };
        let lasting = common(mean, self.mean.unwrap_or(mean));
        let pace = if !next.has_velocities() {
            mean
        } else if doubt > DOUBT_LIMIT {
            lasting
        } else if held >= PROOF_TIME {
            sent
        } else {
            common(sent, lasting)
        };
        // The gap after a rest says nothing about the send rate.
        let gaps = self.gaps.saturating_add(u8::from(!self.is_at_rest()));
        let weight = if self.is_at_rest() { 0.0 } else { f32::from(gaps).recip().max(1.0 - MEMORY) };
        let interval = self.interval + (gap.min(LONGEST_INTERVAL) - self.interval) * weight;
        let is_frozen = state == self.state && next.velocity() != Vector::ZERO;
        Self { gap, interval, gaps, pace, is_frozen, mean: Some(mean), held, doubt, ..next }
    }

    pub fn position(&self) -> Vector {
        self.state.position.into()
    }

    pub fn fall_velocity(&self) -> Vector {
        self.state.fall_velocity.into()
    }

    pub fn air_velocity(&self) -> Vector {
        self.state.air_velocity.into()
    }

    pub fn velocity(&self) -> Vector {
        self.state.velocity.map_or(self.fall_velocity() + self.air_velocity(), Vector::from)
    }

    /// It is also true at the very top of a jump, so the scenery has to confirm it.
    pub fn seems_grounded(&self) -> bool {
        self.fall_velocity() == Vector::ZERO
    }

    pub fn ground_velocity(&self) -> Vector {
        if self.seems_grounded() && self.state.velocity.is_some() {
            self.air_velocity()
        } else {
            Vector::ZERO
        }
    }

    pub fn own_velocity(&self) -> Vector {
        self.velocity() - self.ground_velocity()
    }

    pub fn is_at_rest(&self) -> bool {
        self.seems_grounded() && self.velocity() == Vector::ZERO && self.air_velocity() == Vector::ZERO
    }

    /// It is false for a stream that sends only poses.
    pub fn has_velocities(&self) -> bool {
        self.state.velocity.is_some() || self.velocity() != Vector::ZERO
    }
}

/// As much of `velocity` as `other` has too.
fn common(velocity: Vector, other: Vector) -> Vector {
    let way = velocity.normalize_or_zero();
    way * other.dot(way).max(0.0).min(velocity.length())
}
