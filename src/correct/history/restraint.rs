//! Keeps the replay from feeding on its own output, where joints, springs or tyres hold a body.
//!
//! Such a body answers a correction over many steps, and a replay would take that answer for the owner's motion.
//! So it gets one correction at a time, and the next only from a snapshot that is newer than the answer. That
//! converges if both ends feel the same forces. If they don't, the body follows plain arcs for a while.

use glam::Vec3;

use crate::correct::kinematics::Kinematics;
use crate::correct::offset::Offset;

/// In seconds: how long forces are remembered, how long an answer takes, and for how long a difference in velocity
/// counts as one of position.
const MEMORY: f32 = 0.3;
const ANSWER_TIME: f64 = 0.1;
const VELOCITY_TIME: f32 = 0.1;
/// The most that one snapshot or move counts for.
const WEIGHT: f32 = 0.3;
/// A body is held if the engine does more than let it fall or carry it for this share of the time. One bounce is less.
const HELD: f32 = 0.7;
/// A correction is too large to wait above this many deadzones, plus this many for each second of its age.
const URGENT: f32 = 2.0;
const URGENT_PER_SECOND: f32 = 40.0;
/// A correction has failed if the next is more than this share of it. After so many failures it is given up.
const PROGRESS: f32 = 0.8;
const FAILURES: u8 = 4;
/// The seconds of arcs after an urgent correction, and after giving up.
const ARCS_IF_URGENT: f64 = 0.7;
const ARCS_IF_FAILED: f64 = 2.0;
/// A body is pinned if the engine takes back this share of its moves. It is then given only a part of each.
const PINNED: f32 = 0.7;
const PINNED_SHARE: f32 = 0.25;

/// Two guesses at where the owner is, and where the replica is.
#[derive(Clone, Copy, Debug)]
pub(super) struct Guesses {
    pub replay: Kinematics,
    pub arc: Kinematics,
    pub replica: Kinematics,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Restraint {
    /// The share of recent time in which the engine did more than let the body fall or carry it.
    coupling: f32,
    /// The share of its recent moves that the engine took back.
    resistance: f32,
    corrected_at: f64,
    last_size: f32,
    failures: u8,
    arcs_until: f64,
}

impl Restraint {
    pub fn note_forces(&mut self, is_coupled: bool, seconds: f32) {
        self.coupling += (f32::from(is_coupled) - self.coupling) * (seconds / MEMORY).min(WEIGHT);
    }

    pub fn note_move(&mut self, made: Vec3, undone: Vec3) {
        let share = -undone.dot(made) / made.length_squared();
        if share.is_finite() {
            self.resistance += (share - self.resistance) * WEIGHT;
        }
    }

    pub fn is_held(&self) -> bool {
        self.coupling >= HELD
    }

    pub fn note_correction(&mut self, now: f64) {
        self.corrected_at = now;
    }

    /// The state to give a held body `now`, for a snapshot of that `time`.
    pub fn choose(&mut self, guesses: &Guesses, time: f64, now: f64, deadzone: f32) -> Kinematics {
        let Guesses { replay, arc, replica } = guesses;
        let size_of = |guess: &Kinematics| {
            (guess.position.distance(replica.position)
                + VELOCITY_TIME * guess.linear.distance(replica.linear))
                / deadzone
        };
        let (size, is_pinned) = (size_of(replay), self.resistance > PINNED);
        if size.min(size_of(arc)) > URGENT + URGENT_PER_SECOND * (now - time) as f32 && !is_pinned {
            self.arcs_until = now + ARCS_IF_URGENT;
        }
        if now < self.arcs_until {
            *self = Self { corrected_at: now, last_size: f32::MAX, failures: 0, ..*self };
            return *arc;
        }
        if time < self.corrected_at + ANSWER_TIME {
            return *replica;
        }
        let has_failed = size > PROGRESS * self.last_size && size > 1.0;
        *self = Self {
            corrected_at: now,
            last_size: size,
            failures: if has_failed { self.failures.saturating_add(1) } else { 0 },
            ..*self
        };
        if self.failures >= FAILURES {
            self.arcs_until = now + ARCS_IF_FAILED;
        }
        let share = if is_pinned {
            PINNED_SHARE
        } else if has_failed {
            0.5
        } else {
            1.0
        };
        toward(replica, replay, share)
    }
}

fn toward(from: &Kinematics, to: &Kinematics, share: f32) -> Kinematics {
    let Offset { position, rotation } = Offset::between(from, to);
    let moved = Offset { position: position * share, rotation: rotation * share }.applied_to(from);
    Kinematics {
        linear: from.linear.lerp(to.linear, share),
        angular: from.angular.lerp(to.angular, share),
        ..moved
    }
}
