//! Turns the "latest state" that a corrector is handed on every tick back into a series of snapshots.

mod clock;
mod trust;

use clock::SimulatedClock;
use glam::Vec3;
use trust::{Evidence, LONGEST_FRAME, LONGEST_INTERVAL, Trust};

use super::Pose;
use super::kinematics::Kinematics;
use super::rotation::{rotated, rotation_between};
use crate::state::{Cadence, Dim, NetworkApplyContext, RigidBodyNetState, Timestamp};

/// The time between snapshots and the delay that are assumed until some have come.
const FIRST_INTERVAL: f32 = 0.05;
const FIRST_LINK_DELAY: f32 = 0.125;
/// After this many intervals of silence, a body whose stream has no velocities is taken to stand still.
const SILENT_INTERVALS: f32 = 3.5;
/// After this many, a snapshot is taken to be lost.
const OVERDUE_INTERVALS: f32 = 1.5;
/// Two velocities head the same way if the cosine between them is above this.
const STRAIGHT: f32 = 0.999;
/// The time in seconds for which the owner's speed is remembered.
const PACE_TIME: f32 = 0.25;
/// A turn of more radians than this between two snapshots may be more than half a turn.
const FAST_TURN: f32 = 1.5;
/// A flight is steady within this share of its speed.
const STEADY: f32 = 0.05;
/// The share of a deadzone by which poses are taken to be rounded.
const ROUNDING: f32 = 0.25;

/// Times are in seconds of the simulation, and positions are those of the centre of mass.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Snapshot {
    /// With the velocities that deserve trust, and none while asleep.
    pub motion: Kinematics,
    pub age: f32,
    /// Whether the owner sleeps, or is not simulated at all.
    pub asleep: bool,
    /// The time since the snapshot before, unless a teleport or a new clock lies between them.
    pub gap: Option<f32>,
    /// The same, even across a teleport.
    pub gap_in_time: Option<f32>,
    /// Whether this tick is the first to see it.
    pub fresh: bool,
    /// Whether it says just what the one before did.
    pub is_repeat: bool,
    /// Whether the owner heads the same way as in the one before.
    pub is_straight: bool,
}

impl Snapshot {
    /// Whether the owner moves, and at just about this velocity.
    pub fn keeps(&self, velocity: Vec3) -> bool {
        let linear = self.motion.linear;
        linear != Vec3::ZERO && velocity.distance(linear) <= STEADY * linear.length()
    }

    /// Whether it is older than a corrector's `horizon`, and yet `local` is just where its straight line leads.
    /// Stopping at the horizon would brake such a body in steady flight.
    pub fn is_outrun_by(&self, local: &Kinematics, horizon: f32, deadzone: f32) -> bool {
        let Kinematics { position, linear, .. } = self.motion;
        self.age > horizon
            && self.keeps(local.linear)
            && local.position.distance(position + linear * self.age)
                <= 2.0 * deadzone + STEADY * self.age * linear.length()
    }
}

/// The latest state as it was handed in.
#[derive(Clone, Copy, Debug)]
struct Latest<D: Dim> {
    state: RigidBodyNetState<D>,
    captured_at: Option<Timestamp>,
    /// By the contexts' clock, on the last tick.
    age: f64,
    sent: Kinematics,
    seen_at: f64,
    /// How fast the position changed since the state before.
    speed: f32,
    /// For how long it has been sent without any change.
    repeated_for: f32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Feed<D: Dim> {
    pub clock: SimulatedClock,
    /// The highest speed that the owner has had of late.
    pub pace: f32,
    center: Vec3,
    linear: Trust,
    angular: Trust,
    latest: Option<Latest<D>>,
    snapshot: Snapshot,
    interval: Option<f32>,
    cadence: Option<Cadence>,
    /// The age on arrival of the last snapshot that was news.
    link_delay: Option<f32>,
}

impl<D: Dim> Feed<D> {
    /// The usual time between snapshots of the moving body.
    pub fn interval(&self) -> f32 {
        // A pause shortens the body's own measure, so it cannot be much less than the stream's.
        let stream = self.cadence.map(|cadence| cadence.interval);
        self.interval.or(stream).unwrap_or(FIRST_INTERVAL).max(0.8 * stream.unwrap_or(0.0))
    }

    /// The longest that news of the owner's start takes to arrive, if no more than one packet is lost.
    pub fn news_time(&self) -> f32 {
        let own = self.link_delay.unwrap_or(FIRST_LINK_DELAY) + self.interval();
        self.cadence.map_or(own, |cadence| cadence.lateness + 3.0 * cadence.deviation) + self.interval()
    }

    /// Whether the next snapshot of a moving body should have come by now.
    pub fn is_overdue(&self) -> bool {
        let silence = self.latest.as_ref().map_or(0.0, |latest| (self.clock.now - latest.seen_at) as f32);
        silence > OVERDUE_INTERVALS * self.interval()
    }

    /// Whether linear velocities are taken as they are sent, rather than worked out from the poses.
    pub fn has_linear(&self) -> bool {
        !self.linear.goes_by_poses
    }

    pub fn has_angular(&self) -> bool {
        !self.angular.goes_by_poses
    }

    pub fn center(&self) -> Vec3 {
        self.center
    }

    /// The pose of the body's origin.
    pub fn pose(&self, motion: &Kinematics) -> Pose<D> {
        motion.shifted(-self.center).pose()
    }

    /// Call once per tick, with the centre of mass in the body's frame. `None` if the state is not finite.
    pub fn observe(
        &mut self,
        state: &RigidBodyNetState<D>,
        center: Vec3,
        ctx: &NetworkApplyContext,
    ) -> Option<Snapshot> {
        let age = ctx.age.as_secs_f64();
        let last = self.latest.as_ref();
        // Without capture times, an equal state that got younger is a new snapshot too.
        let is_same = last.is_some_and(|last| {
            last.captured_at == ctx.captured_at
                && (ctx.captured_at.is_some() || age >= last.age)
                && last.state == *state
        });
        let captures_apart =
            (last.filter(|_| !is_same).and_then(|last| last.captured_at).zip(ctx.captured_at))
                .map(|(last, next)| (next.as_micros() as f64 - last.as_micros() as f64) * 1e-6);
        let apart = captures_apart.or(is_same.then_some(0.0));
        let last_age = last.map(|last| last.age);
        self.clock.advance(ctx, last_age.zip(apart).map(|(last_age, apart)| apart + age - last_age));
        self.cadence = ctx.cadence;
        let paused = self.clock.paused_within(age);

        if is_same && !ctx.snap && center == self.center {
            self.repeat(ctx);
        } else {
            let gap = last_age.map(|last_age| {
                let apart = apart.unwrap_or(f64::from(self.clock.elapsed) + last_age - age);
                (apart - (self.clock.paused_within(age + apart) - paused)) as f32
            });
            self.take(state, center, gap, ctx)?;
        }
        self.latest.as_mut()?.age = age;
        let remembered = self.pace * (1.0 - self.clock.elapsed / PACE_TIME);
        self.pace =
            if remembered > 1e-6 { remembered } else { 0.0 }.max(self.snapshot.motion.linear.length());
        self.snapshot.age = (age - paused) as f32;
        Some(self.snapshot)
    }

    fn repeat(&mut self, ctx: &NetworkApplyContext) {
        self.snapshot.fresh = false;
        let Some(latest) = self.latest.as_ref().filter(|_| !self.has_linear() || !self.has_angular()) else {
            return;
        };
        let stream_silence = ctx.since_received.unwrap_or_default().as_secs_f32();
        let silence = (self.clock.now - latest.seen_at) as f32;
        // An unchanged pose is not sent again, so silence is the only sign that the body has stopped.
        // A stream that brings nothing else gives no such sign until its next keep-alive.
        let patience = (SILENT_INTERVALS * self.interval()).max(LONGEST_FRAME);
        if silence - stream_silence > patience || silence > ctx.tuning.coast_max().as_secs_f32().max(patience)
        {
            let [linear, angular] = [self.has_linear(), self.has_angular()].map(f32::from);
            self.snapshot.motion.linear *= linear;
            self.snapshot.motion.angular *= angular;
        }
    }

    fn take(
        &mut self,
        state: &RigidBodyNetState<D>,
        center: Vec3,
        gap: Option<f32>,
        ctx: &NetworkApplyContext,
    ) -> Option<()> {
        let sent = Some(Kinematics::of(state).shifted(center)).filter(Kinematics::is_finite)?;
        let mut last = self.latest;
        if let Some(last) = last.as_mut().filter(|_| center != self.center) {
            last.sent = last.sent.shifted(center - self.center);
        }
        self.center = center;
        let is_repeat = last.is_some_and(|last| last.state == *state);
        let is_simultaneous = gap.is_some_and(|gap| gap.abs() < 1e-4);
        let mut latest = Latest {
            state: *state,
            captured_at: ctx.captured_at,
            age: 0.0,
            sent,
            seen_at: self.clock.now,
            speed: 0.0,
            repeated_for: 0.0,
        };
        if let Some(last) = last.filter(|_| is_repeat && is_simultaneous && !ctx.snap) {
            // Both ends are paused, and the owner goes on sending.
            self.latest = Some(Latest { captured_at: ctx.captured_at, sent, ..last });
            self.snapshot.fresh = false;
            return Some(());
        }

        let gap_in_time = gap.filter(|&gap| gap >= 1e-4);
        let gap = gap_in_time.filter(|_| !ctx.snap);
        let mut motion = sent;
        match (last, gap) {
            (Some(last), Some(gap)) if is_repeat && !sent.is_still() => {
                latest.repeated_for = last.repeated_for + gap;
                motion = self.snapshot.motion;
            }
            (Some(last), Some(gap)) => {
                latest.speed = sent.position.distance(last.sent.position) / gap;
                motion = self.weigh(&last, &latest, gap, ctx);
            }
            (Some(_), None) if ctx.snap => {
                motion.linear = self.linear.after_jump(sent.linear, state.kinematic);
                motion.angular = self.angular.after_jump(sent.angular, state.kinematic);
            }
            _ => {
                motion.linear = self.linear.first(sent.linear);
                motion.angular = self.angular.first(sent.angular);
            }
        }
        // A body that is disabled, or whose owner alone is paused, keeps its velocities and goes nowhere.
        let is_frozen = sent.linear.length() * latest.repeated_for > ctx.tuning.deadzone()
            || sent.angular.length() * latest.repeated_for > 2.0 * ctx.tuning.rotation_deadzone();
        let asleep = state.asleep || is_frozen;
        if asleep || !motion.is_finite() {
            motion = sent.stopped();
        }
        if gap.is_some() && !motion.is_still() {
            self.link_delay = Some(ctx.age.as_secs_f32().min(LONGEST_INTERVAL));
        }
        self.latest = Some(latest);
        let is_straight =
            motion.linear.normalize_or_zero().dot(self.snapshot.motion.linear.normalize_or_zero()) > STRAIGHT;
        self.snapshot =
            Snapshot { is_straight, motion, age: 0.0, asleep, gap, gap_in_time, fresh: true, is_repeat };
        Some(())
    }

    /// The newer of two states, with the velocities that their poses bear out.
    fn weigh(
        &mut self,
        last: &Latest<D>,
        next: &Latest<D>,
        gap: f32,
        ctx: &NetworkApplyContext,
    ) -> Kinematics {
        let (before, sent, is_kinematic) = (last.sent, next.sent, next.state.kinematic);
        let was_moving =
            !self.snapshot.asleep && (last.speed > 0.0 && !self.has_linear() || !before.is_still());
        if before != sent && was_moving && gap <= LONGEST_INTERVAL {
            self.interval = Some(self.interval.map_or(gap, |mean| mean + (gap - mean) * 0.2));
        }
        let travel = sent.position - before.position;
        let reach = last.speed.max(before.linear.length()).max(sent.linear.length()) * gap;
        if travel.length() > reach + ctx.tuning.snap_distance() {
            let linear = self.linear.after_jump(sent.linear, is_kinematic);
            return Kinematics {
                linear,
                angular: self.angular.after_jump(sent.angular, is_kinematic),
                ..sent
            };
        }
        // A sleeping body is not sent, so it must have set off shortly before this snapshot. Any other
        // silence may as well be a low send rate, and would make the body far too fast.
        let time = self.interval.filter(|_| self.snapshot.asleep).map_or(gap, |interval| gap.min(interval));
        let evidence = |sent: Vec3, change: Vec3, deadzone: f32| Evidence {
            sent,
            chord: change / time,
            noise: ROUNDING * deadzone / time,
            is_kinematic,
            gap,
        };
        let linear = self.linear.weigh(evidence(sent.linear, travel, ctx.tuning.deadzone()));
        // A body that forces move has no spin of a single tick.
        if !is_kinematic && sent.angular != Vec3::ZERO && self.has_linear() {
            return Kinematics { linear, angular: self.angular.first(sent.angular), ..sent };
        }
        // Poses cannot show more than half a turn, so they are only asked for the rest.
        let spun = Some(before.angular * time)
            .filter(|spun| self.has_angular() && spun.length() > FAST_TURN)
            .unwrap_or_default();
        let turn = spun + rotation_between(rotated(before.rotation, spun), sent.rotation);
        let angular = self.angular.weigh(evidence(sent.angular, turn, ctx.tuning.rotation_deadzone()));
        Kinematics { linear, angular, ..sent }
    }
}
