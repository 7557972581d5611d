//! Judges the replay by how its results turn out.
//!
//! The replica's steps depend on earlier corrections, so where they depend on them strongly, as between joints or
//! on a stiff spring, a replay can make errors grow. Snapshots that come later show whether it did. A plain arc
//! then takes its place, and if that does harm too, the replica is corrected less.

use std::collections::VecDeque;
use std::ops::Range;

use glam::Vec3;

use crate::correct::kinematics::Kinematics;
use crate::correct::offset::Offset;

const CAPACITY: usize = 64;
/// In seconds: how long evidence is remembered, and for how long a difference in velocity counts as one of position.
const MEMORY: f32 = 0.3;
const VELOCITY_TIME: f32 = 0.1;
/// A replay is only doubted while the body is coupled to something for this share of the time. A single bounce
/// that it gets wrong says nothing about the next.
const COUPLED: f32 = 0.7;
/// The doubts over which a guess gives way to its rival.
const TO_ARC: Range<f32> = 0.2..0.5;
const TO_REPLICA: Range<f32> = 0.4..0.9;
/// A guess that is this many times further from the replica than the truth has been is news, and is never doubted.
const NEWS: f32 = 4.0;

/// Three guesses at where the owner is.
#[derive(Clone, Copy, Debug)]
pub(super) struct Guesses {
    pub replay: Kinematics,
    pub arc: Kinematics,
    pub replica: Kinematics,
}

/// How one state differs from another.
#[derive(Clone, Copy, Debug)]
struct Lead {
    position: Vec3,
    linear: Vec3,
}

impl Lead {
    fn of(state: &Kinematics, over: &Kinematics) -> Self {
        Self { position: state.position - over.position, linear: state.linear - over.linear }
    }

    fn after(self, seconds: f32) -> Self {
        Self { position: self.position + self.linear * seconds, ..self }
    }

    fn minus(self, other: Self) -> Self {
        Self { position: self.position - other.position, linear: self.linear - other.linear }
    }

    fn dot(self, other: Self) -> f32 {
        self.position.dot(other.position) + self.linear.dot(other.linear) * VELOCITY_TIME * VELOCITY_TIME
    }
}

/// The guesses of one tick, against the state that was chosen.
#[derive(Clone, Copy, Debug)]
struct Bet {
    time: f64,
    replay: Lead,
    arc: Lead,
    /// The mix of those two.
    guess: Lead,
    replica: Lead,
}

/// How far from one guess toward its rival the truth has lain of late, from 0 to 1.
#[derive(Clone, Copy, Debug, Default)]
struct Doubt(f32);

impl Doubt {
    /// Where the two hardly differ, nothing is learnt and the doubt fades.
    fn learn(&mut self, truth: Lead, guess: Lead, rival: Lead, weight: f32, noise: f32) {
        let way = rival.minus(guess);
        let share = (truth.minus(guess).dot(way) / (way.dot(way) + noise * noise)).clamp(-0.5, 2.0);
        if share.is_finite() {
            self.0 = (self.0 + (share - self.0) * weight).clamp(0.0, 1.0);
        }
    }

    fn share(self, range: Range<f32>) -> f32 {
        ((self.0 - range.start) / (range.end - range.start)).clamp(0.0, 1.0)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Hindsight {
    open: VecDeque<Bet>,
    of_replay: Doubt,
    of_correction: Doubt,
    /// The squared size of the errors that were left of late.
    error: f32,
    /// The share of recent time in which the engine did more than let the body fall or carry it.
    coupling: f32,
}

impl Hindsight {
    pub fn clear(&mut self) {
        self.open.clear();
        *self = Self { open: std::mem::take(&mut self.open), ..Self::default() };
    }

    pub fn note_forces(&mut self, is_coupled: bool, gap: f32) {
        self.coupling += (f32::from(is_coupled) - self.coupling) * weight_of(gap);
    }

    /// Takes the `owner`'s state and the `replica`'s as of the same `time`, `gap` seconds after the last such pair.
    pub fn learn(&mut self, owner: &Kinematics, replica: &Kinematics, time: f64, gap: f32, noise: f32) {
        let last = std::iter::from_fn(|| self.open.pop_front_if(|bet| bet.time <= time)).last();
        let Some(bet) = last else { return };
        let truth = Lead::of(owner, replica).after((bet.time - time) as f32);
        let weight = weight_of(gap);
        self.of_replay.learn(truth, bet.replay, bet.arc, weight, noise);
        self.of_correction.learn(truth, bet.guess, bet.replica, weight, noise);
        self.error = Some(self.error + (truth.dot(truth) - self.error) * weight)
            .filter(|error| error.is_finite())
            .unwrap_or(0.0);
    }

    /// The state to give the body at `time`.
    pub fn choose(&mut self, Guesses { replay, arc, replica }: &Guesses, time: f64) -> Kinematics {
        let doubt = f32::from(self.coupling > COUPLED);
        let to_arc = doubt * self.of_replay.share(TO_ARC);
        let guess = toward(replay, arc, to_arc);
        let change = Lead::of(&guess, replica);
        let is_news = change.dot(change) > NEWS * NEWS * self.error;
        let to_replica = doubt * (1.0 - to_arc) * self.of_correction.share(TO_REPLICA);
        let chosen = if is_news { guess } else { toward(&guess, replica, to_replica) };
        if self.open.len() < CAPACITY {
            let [replay, arc, guess, replica] =
                [replay, arc, &guess, replica].map(|state| Lead::of(state, &chosen));
            self.open.push_back(Bet { time, replay, arc, guess, replica });
        }
        chosen
    }
}

/// A single snapshot counts for only so much, however long its interval.
fn weight_of(gap: f32) -> f32 {
    (gap / MEMORY).min(0.3)
}

fn toward(from: &Kinematics, to: &Kinematics, share: f32) -> Kinematics {
    if share == 0.0 {
        return *from;
    }
    let Offset { position, rotation } = Offset::between(from, to);
    let moved = Offset { position: position * share, rotation: rotation * share }.applied_to(from);
    Kinematics {
        linear: from.linear.lerp(to.linear, share),
        angular: from.angular.lerp(to.angular, share),
        ..moved
    }
}
