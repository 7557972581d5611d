//! Works out where the owner is now, from its snapshots and the engine's steps.

use glam::Vec3;

use super::departure::Departure;
use super::push::{Accelerations, Push};
use super::replay::{Replay, free_acceleration};
use super::restraint::{Guesses, Restraint};
use super::trail::{Step, Trail};
use crate::correct::feed::{Feed, Snapshot};
use crate::correct::kinematics::Kinematics;
use crate::correct::offset::Offset;
use crate::state::Dim;

/// The two feel the same forces if their accelerations differ by less than this many bounces a second, plus this
/// share of the engine's.
const SAME_FORCES: f32 = 4.0;
const SAME_FORCES_SHARE: f32 = 0.3;
/// An acceleration is steady if it changes by less than this share from one interval to the next.
const STEADY: f32 = 0.3;
/// The longest time in seconds over which a chord is bent into an arc.
const LONGEST_CHORD: f32 = 0.1;

/// The measures of one tick, in the world's units and in seconds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scales {
    pub gravity: Vec3,
    pub window: f32,
    pub velocity_threshold: f32,
    /// The least change of velocity that counts as a bounce.
    pub bounce: f32,
    pub deadzone: f32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Estimator {
    trail: Trail,
    pub departure: Option<Departure>,
    pub push: Push,
    restraint: Restraint,
    /// The owner's velocity in the snapshot before.
    pub last_velocity: Vec3,
    last_acceleration: Option<Vec3>,
}

impl Estimator {
    /// The body was put somewhere that its past does not lead to.
    pub fn forget(&mut self) {
        self.trail.clear();
        self.restraint = Restraint::default();
        self.departure = None;
        self.push = Push::default();
    }

    pub fn rest(&mut self, now: f64, state: Kinematics, window: f32) {
        self.departure = None;
        self.trail.rest(now, state, window);
    }

    /// Notes how this tick leaves a body that it found as `arrived`.
    pub fn depart(&mut self, arrived: &Kinematics, state: Kinematics, dt: f32) {
        self.departure = Some(Departure::new(arrived, state, self.trail.latest(), dt));
    }

    /// Adds the step of `span` seconds that has just ended. Returns the part of the last move that it took back.
    pub fn arrive(&mut self, arrived: &Kinematics, now: f64, span: f32, scales: &Scales) -> Offset {
        let Some(departure) = self.departure.take() else { return Offset::default() };
        let undone = departure.undone_move(arrived, span);
        if let Some(change) = departure.change {
            self.restraint.note_move(change.pose.position, undone.position);
        }
        let step = departure.step(arrived, &undone, now, span);
        let (acceleration, before) =
            (step.acceleration(), self.trail.latest().map_or(scales.gravity, Step::acceleration));
        let surprise = acceleration.distance(scales.gravity).min(2.0 * acceleration.distance(before));
        self.trail.push(Step { is_bounce: surprise * span > scales.bounce, ..step }, scales.window);
        undone
    }

    /// The state that a new snapshot leads to now.
    pub fn reconcile<D: Dim>(
        &mut self,
        replica: &Kinematics,
        snapshot: &Snapshot,
        feed: &Feed<D>,
        scales: &Scales,
    ) -> Kinematics {
        let Scales { gravity, bounce, velocity_threshold, .. } = *scales;
        let (now, age) = (feed.clock.now, snapshot.age.min(scales.window));
        let time = now - f64::from(age);
        let mut owner = snapshot.motion;
        let mut shares_forces = false;
        let last_acceleration = self.last_acceleration.take();
        let gap = snapshot.gap.map(|gap| gap.min(2.0 * feed.interval()));
        if let Some(gap) = gap
            && let Some(engine) = self.trail.mean_acceleration(time - f64::from(gap), time)
        {
            // What the engine did besides letting the body fall or carrying it.
            let force = engine.distance(gravity).min(engine.length());
            if feed.has_linear() {
                let measured = Accelerations { owner: (owner.linear - self.last_velocity) / gap, engine };
                self.push.observe(measured, gravity, feed.interval(), bounce);
                self.last_acceleration = Some(measured.owner);
                let unexplained = measured.owner.distance(engine + self.push.acceleration);
                shares_forces = unexplained < SAME_FORCES * bounce + SAME_FORCES_SHARE * engine.length();
            } else {
                // A chord gives the velocity in the middle of its interval.
                let acceleration = if force * gap < bounce {
                    engine
                } else {
                    free_acceleration(&owner, gravity, Vec3::ZERO)
                };
                owner.linear += acceleration * (0.5 * gap.min(LONGEST_CHORD));
                self.push = Push::default();
            }
            self.restraint.note_forces(force > bounce, gap);
        } else {
            self.push = Push::default();
        }
        self.trail.discard_before(time);
        let push = self.push.acceleration;
        let replay =
            Replay { gravity, push, velocity_threshold, shares_forces }.run(&self.trail, &owner, time, now);
        if !self.restraint.is_held() {
            self.restraint.note_correction(now);
            return replay;
        }
        // An acceleration that the owner has kept up for two intervals is likely to last.
        let pair = last_acceleration.zip(self.last_acceleration);
        let steady = pair.filter(|(last, latest)| last.distance(*latest) < STEADY * latest.length());
        let arc = owner.advanced(
            age,
            steady.map_or(free_acceleration(&owner, gravity, push), |(last, latest)| last.midpoint(latest)),
        );
        self.restraint.choose(&Guesses { replay, arc, replica: *replica }, time, now, scales.deadzone)
    }
}
