//! Turns the "latest state" that a corrector is handed on every tick back into a series of snapshots.

use glam::Vec3;

use super::kinematics::Kinematics;
use super::rotation::rotation_between;
use crate::state::{Dim, NetworkApplyContext, RigidBodyNetState, Timestamp};

/// The time between snapshots that is assumed until some have come.
const FIRST_INTERVAL: f32 = 0.05;
/// A longer time between snapshots is an outage, and says nothing about the send rate.
const LONGEST_INTERVAL: f32 = 1.0;
/// After this many intervals of silence, a body whose stream has no velocities is taken to stand still.
const SILENT_INTERVALS: f32 = 3.5;

#[derive(Clone, Copy, Debug)]
pub(super) struct Snapshot {
    /// With velocities worked out from the poses where the stream sends none, and none while asleep.
    pub motion: Kinematics,
    pub asleep: bool,
    /// Seconds since the snapshot before, unless a teleport or a new clock lies between them.
    pub gap: Option<f32>,
    /// Whether this tick is the first to see it.
    pub fresh: bool,
    /// Whether it says just what the one before did.
    pub is_repeat: bool,
    /// How fast the position changed since the one before.
    speed: f32,
    sent: Kinematics,
    captured_at: Option<Timestamp>,
    age: f64,
    seen_at: f64,
}

/// Where a velocity comes from. It is zero if a profile leaves it out or the owner moves the body by hand,
/// but a single move may as well be a body being put somewhere else.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Source {
    #[default]
    Unknown,
    MovedOnce,
    Poses,
    Sent,
}

impl Source {
    fn learn(&mut self, velocity: Vec3, has_moved: bool, gap: f32) {
        *self = match *self {
            _ if velocity != Vec3::ZERO => Self::Sent,
            Self::MovedOnce if has_moved && gap <= LONGEST_INTERVAL => Self::Poses,
            Self::Unknown | Self::MovedOnce if has_moved => Self::MovedOnce,
            Self::MovedOnce => Self::Unknown,
            known => known,
        };
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Feed {
    /// The replica's simulated time in seconds.
    pub now: f64,
    /// The time since the last tick.
    pub elapsed: f32,
    linear: Source,
    angular: Source,
    latest: Option<Snapshot>,
    last_dt: f64,
    interval: Option<f32>,
}

impl Feed {
    /// The usual time between snapshots of the moving body.
    pub fn interval(&self) -> f32 {
        self.interval.unwrap_or(FIRST_INTERVAL)
    }

    /// Whether linear velocities are taken as they are sent, rather than worked out from the poses.
    pub fn has_linear(&self) -> bool {
        self.linear != Source::Poses
    }

    pub fn has_angular(&self) -> bool {
        self.angular != Source::Poses
    }

    /// Call once per tick. `None` if the state is not finite.
    pub fn observe<D: Dim>(
        &mut self,
        state: &RigidBodyNetState<D>,
        ctx: &NetworkApplyContext,
    ) -> Option<Snapshot> {
        let (sent, age) = (Kinematics::of(state), ctx.age.as_secs_f64());
        let last = self.latest;
        let same = last.filter(|last| {
            // Without capture times, an equal state that got younger is a new snapshot too.
            let older = ctx.captured_at.is_some() || age >= last.age;
            older && (last.captured_at, last.asleep, last.sent) == (ctx.captured_at, state.asleep, sent)
        });
        let captures_apart = (last.and_then(|last| last.captured_at).zip(ctx.captured_at))
            .map(|(last, next)| (next.as_micros() as f64 - last.as_micros() as f64) * 1e-6);
        let apart = captures_apart.or(same.map(|_| 0.0));
        self.advance(ctx, last.zip(apart).map(|(last, apart)| apart + age - last.age));
        if !sent.is_finite() {
            return None;
        }

        let snapshot = match same {
            Some(same) if !ctx.snap => self.repeated(same, ctx),
            _ => {
                let gap = (last.filter(|_| !ctx.snap))
                    .map(|last| apart.unwrap_or(f64::from(self.elapsed) + last.age - age) as f32);
                self.arrived(sent, state.asleep, gap.filter(|&gap| gap > 1e-5), ctx)
            }
        };
        self.latest = Some(Snapshot { age, ..snapshot });
        self.latest
    }

    /// `dt` is the step to come in some loops, and the step just made in others. The ages tell which,
    /// but are slewed by clock sync, so they only choose between the two.
    fn advance(&mut self, ctx: &NetworkApplyContext, by_ages: Option<f64>) {
        // Bounded, so that one absurd step doesn't cost the clock its precision.
        let dt = ctx.dt.as_secs_f64().min(3600.0);
        let is_past_step = by_ages.is_some_and(|seen| (seen - dt).abs() < (seen - self.last_dt).abs());
        let elapsed = if is_past_step { dt } else { self.last_dt };
        self.now += elapsed;
        self.elapsed = elapsed as f32;
        self.last_dt = dt;
    }

    fn repeated(&self, mut snapshot: Snapshot, ctx: &NetworkApplyContext) -> Snapshot {
        let stream_silence = ctx.since_received.unwrap_or_default().as_secs_f32();
        let silence = (self.now - snapshot.seen_at) as f32;
        // An unchanged pose is not sent again, so silence is the only sign that the body has stopped.
        // A stream that brings nothing else gives no such sign until its next keep-alive.
        let patience = SILENT_INTERVALS * self.interval();
        if silence - stream_silence > patience || silence > ctx.tuning.coast_max().as_secs_f32().max(patience)
        {
            snapshot.motion = if snapshot.asleep { snapshot.sent.stopped() } else { snapshot.sent };
        }
        Snapshot { fresh: false, ..snapshot }
    }

    fn arrived(
        &mut self,
        sent: Kinematics,
        asleep: bool,
        gap: Option<f32>,
        ctx: &NetworkApplyContext,
    ) -> Snapshot {
        let last = self.latest.zip(gap);
        let (before, seconds) = last.map_or((sent, f32::MAX), |(last, gap)| (last.sent, gap));
        self.linear.learn(sent.linear, sent.position != before.position, seconds);
        self.angular.learn(sent.angular, sent.rotation != before.rotation, seconds);
        let (mut motion, travel) = (sent, sent.position - before.position);
        if let Some((last, gap)) = last {
            let was_moving =
                !last.asleep && (last.speed > 0.0 && !self.has_linear() || !last.motion.is_still());
            if before != sent && was_moving && gap <= LONGEST_INTERVAL {
                self.interval = Some(self.interval.map_or(gap, |mean| mean + (gap - mean) * 0.2));
            }
            // A sleeping body is not sent, so it must have set off shortly before this snapshot. Any other
            // silence may as well be a low send rate, and would make the body far too fast.
            let time = self.interval.filter(|_| last.asleep).map_or(gap, |interval| gap.min(interval));
            let is_leap = travel.length() > last.speed * gap + ctx.tuning.snap_distance();
            if !self.has_linear() && !is_leap {
                motion.linear = travel / time;
            }
            if !self.has_angular() && !is_leap {
                motion.angular = rotation_between(before.rotation, sent.rotation) / time;
            }
        }
        if asleep || !motion.is_finite() {
            motion = sent.stopped();
        }
        Snapshot {
            motion,
            asleep,
            gap,
            fresh: true,
            is_repeat: self.latest.is_some_and(|last| (last.sent, last.asleep) == (sent, asleep)),
            speed: travel.length() / seconds,
            sent,
            captured_at: ctx.captured_at,
            age: 0.0,
            seen_at: self.now,
        }
    }
}
