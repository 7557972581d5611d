mod buffer;
mod curve;
mod delay;
mod settings;

use std::time::Duration;

use buffer::{Buffer, Point};
use delay::Delay;
use glam::Vec3;
pub use settings::InterpolationSettings;

use super::access::Access;
use super::easing::{CATCH_UP, Easing};
use super::feed::{Feed, Snapshot};
use super::kinematics::{Kinematics, should_coast};
use super::offset::Offset;
use super::probe::Probe;
use super::{Body, BodyKind, CorrectionOutcome, Pose};
use crate::state::{Dim, NetworkApplyContext, RigidBodyNetState};

/// Playback runs at most this much slower or faster than real time on its way to the timeline.
const SLEW: std::ops::RangeInclusive<f64> = -0.8..=0.3;
/// The share of the way there that it makes per second.
const SLEW_GAIN: f64 = 3.0;
const GLIDE_SLEW_SHARE: f64 = 0.5;

/// Plays the owner's path back on a kinematic replica, just late enough that the next snapshot has
/// usually come. The delay adapts to the send rate and the jitter, and with equal settings it is the same
/// for all entities of a stream.
///
/// ```
/// use std::time::Duration;
///
/// use snapwire::correct::Interpolation;
/// use snapwire::{D2, NetworkApplyContext, RigidBodyNetState};
///
/// let mut ghost = Interpolation::<D2>::new();
/// let ctx = NetworkApplyContext::new(Duration::from_millis(40), Duration::from_millis(16));
/// let pose = ghost.sample(&RigidBodyNetState::new([3.0, 1.0], 0.0), &ctx);
/// assert_eq!(pose.map(|pose| pose.position), Some([3.0, 1.0]));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Interpolation<D: Dim> {
    settings: InterpolationSettings,
    feed: Feed<D>,
    pub(super) probe: Probe,
    buffer: Buffer,
    delay: Delay,
    /// The playback position, in seconds after the latest snapshot's capture.
    cursor: f64,
    behind: Duration,
    offset: Offset,
    /// Whether the offset hides a change of owner or corrector, rather than a wrong guess.
    is_gliding: bool,
    played: Option<Kinematics>,
    pub(crate) phase: Phase,
}

/// Where in its entity's life playback is. Only a caller that can hide the body uses the first and the last.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Phase {
    /// The timeline has yet to reach the first snapshot.
    Waiting,
    #[default]
    Playing,
    /// No more snapshots will come.
    Ending,
}

/// What one tick of playback came to.
pub(crate) struct Frame {
    pub motion: Kinematics,
    pub asleep: bool,
    pub jumped: bool,
}

/// What playback needs to know of the thing that it moves.
struct Puppet<'a> {
    pub center: Vec3,
    /// Where it is now, if it is anywhere yet.
    pub place: Option<Kinematics>,
    /// How far it gets on a straight way.
    pub reach: &'a dyn Fn(Vec3, Vec3) -> Option<Vec3>,
}

impl Puppet<'_> {
    pub const GHOST: Self = Self { center: Vec3::ZERO, place: None, reach: &|_, _| None };
}

impl<D: Dim> Interpolation<D> {
    /// An empty buffer with the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// For a body that another corrector has begun to probe.
    pub(super) fn after(probe: Probe) -> Self {
        Self { probe, ..Self::new() }
    }

    /// The same with these settings.
    #[must_use]
    pub fn with_settings(self, settings: InterpolationSettings) -> Self {
        Self { settings, ..self }
    }

    /// The settings in force.
    pub fn settings(&self) -> &InterpolationSettings {
        &self.settings
    }

    /// Changes the settings from the next tick on.
    pub fn set_settings(&mut self, settings: InterpolationSettings) {
        self.settings = settings;
    }

    /// Moves the replica along the path, and makes it kinematic if it is dynamic. Call it on every tick.
    pub fn correct<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut B,
        state: &RigidBodyNetState<D>,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        let mut body = Access::new(body).resume(self.probe, ctx);
        let place = Some(body.local).filter(Kinematics::is_finite);
        let puppet = Puppet { center: body.center, place, reach: &|from, to| body.reach(from, to) };
        let outcome = match self.play(state, &puppet, ctx).filter(|_| body.kind != BodyKind::Static) {
            Some(frame) => {
                body.set_kinematic(true, ctx);
                if frame.jumped || place.is_none() {
                    body.jump(&frame.motion, frame.asleep)
                } else {
                    body.drive(&frame.motion, frame.asleep, ctx)
                }
            }
            None => CorrectionOutcome::None,
        };
        self.probe = body.probe;
        match outcome {
            CorrectionOutcome::None | CorrectionOutcome::Blend if !state.asleep && should_coast(ctx) => {
                CorrectionOutcome::Coast
            }
            outcome => outcome,
        }
    }

    /// Use this instead of [`correct`](Self::correct) for something that has no body. It returns the pose for this
    /// tick, or `None` if the state is not finite.
    pub fn sample(&mut self, state: &RigidBodyNetState<D>, ctx: &NetworkApplyContext) -> Option<Pose<D>> {
        self.play(state, &Puppet::GHOST, ctx).map(|frame| frame.motion.pose())
    }

    /// The same for something that goes on from where it is.
    pub(crate) fn sample_from(
        &mut self,
        place: Option<Kinematics>,
        state: &RigidBodyNetState<D>,
        ctx: &NetworkApplyContext,
    ) -> Option<Frame> {
        self.play(state, &Puppet { place, ..Puppet::GHOST }, ctx)
    }

    /// Whether playback has reached the latest snapshot.
    pub(crate) fn has_run_out(&self) -> bool {
        self.cursor >= 0.0
    }

    /// The pose of the last tick.
    pub fn target(&self) -> Option<Pose<D>> {
        self.played.map(|played| self.feed.pose(&played))
    }

    /// How far playback ran behind the owner on the last tick, the link's delay included.
    pub fn delay(&self) -> Duration {
        self.behind
    }

    /// Empties the buffer and keeps the settings.
    pub fn reset(&mut self) {
        *self = Self::after(self.probe).with_settings(self.settings);
    }

    fn play(
        &mut self,
        state: &RigidBodyNetState<D>,
        puppet: &Puppet,
        ctx: &NetworkApplyContext,
    ) -> Option<Frame> {
        let snapshot = self.feed.observe(state, puppet.center, ctx)?;
        self.advance(&snapshot, ctx);
        let mut jumped = false;
        if snapshot.fresh || self.buffer.latest() != Some(&snapshot.motion) {
            // News changes nothing about a point that lies between two snapshots.
            let before =
                self.has_run_out().then(|| self.at_cursor(puppet)).flatten().map(|point| point.motion);
            jumped = match snapshot.gap_in_time {
                Some(gap) if snapshot.fresh => {
                    !(self.append(&snapshot, gap, ctx) && self.hide(before, puppet, ctx))
                }
                _ if snapshot.fresh => !self.begin(&snapshot, puppet, ctx),
                _ => {
                    self.buffer.replace_latest(snapshot.motion);
                    !self.hide(before, puppet, ctx)
                }
            };
        }
        jumped |= self.buffer.discard_before(self.cursor);
        if self.phase == Phase::Waiting {
            jumped = true;
            if self.cursor >= self.buffer.start() {
                self.phase = Phase::Playing;
            }
        }
        if jumped {
            self.offset = Offset::default();
        }
        self.behind = Duration::try_from_secs_f64(f64::from(snapshot.age) - self.cursor).unwrap_or_default();

        let point = self.at_cursor(puppet)?;
        self.ease(&point, ctx);
        if snapshot.motion.is_still() || (self.has_run_out() && self.feed.is_overdue()) {
            let guess = snapshot.motion.linear * self.settings.max_extrapolation().as_secs_f32();
            self.stop_short_of(snapshot.motion.position + guess, &point);
        }
        // The path is clear of the scenery, but a way beside it or ahead of it may not be.
        let on_path = point.motion.position;
        if !self.offset.is_zero()
            && let Some(end) =
                (puppet.reach)(point.guessed_from.unwrap_or(on_path), on_path + self.offset.position)
        {
            self.offset.position = end - on_path;
        }
        let motion = if point.is_stranded { point.motion.stopped() } else { point.motion };
        let motion =
            Some(self.offset.applied_to(&motion)).filter(Kinematics::is_finite).unwrap_or(snapshot.motion);
        self.played = Some(motion);
        Some(Frame { motion, asleep: snapshot.asleep && self.has_run_out(), jumped })
    }

    /// Where the timeline is, in seconds after the snapshot's capture.
    fn timeline(&self, snapshot: &Snapshot, ctx: &NetworkApplyContext) -> f64 {
        f64::from(snapshot.age) - self.delay.seconds(&self.settings, self.feed.interval(), ctx.cadence)
    }

    /// Moves the cursor on, still counting from the snapshot before a fresh one.
    fn advance(&mut self, snapshot: &Snapshot, ctx: &NetworkApplyContext) {
        let elapsed = f64::from(self.feed.clock.elapsed);
        let gap = f64::from(snapshot.gap_in_time.filter(|_| snapshot.fresh).unwrap_or(0.0));
        let lag = self.timeline(snapshot, ctx) + gap - (self.cursor + elapsed);
        // Nothing says yet when a new body's second snapshot will come, so the guess must be made to last.
        let is_eking_out = self.delay.is_guess()
            && !snapshot.motion.is_still()
            && self.cursor > 0.5 * self.settings.max_extrapolation().as_secs_f64();
        let slew =
            if is_eking_out { *SLEW.start() } else { (lag * SLEW_GAIN).clamp(*SLEW.start(), *SLEW.end()) };
        // A glide changes the body's speed already.
        let slew = if self.is_gliding && !self.offset.is_zero() { slew * GLIDE_SLEW_SHARE } else { slew };
        // A resting body may have been left out of many ticks, and has nothing to play on its way to the timeline.
        let is_idle = snapshot.motion.is_still() && !snapshot.fresh && self.has_run_out();
        self.cursor += if is_idle && lag > 0.0 { elapsed + lag } else { elapsed * (1.0 + slew) };
    }

    fn ease(&mut self, point: &Point, ctx: &NetworkApplyContext) {
        if self.offset.is_zero() {
            self.is_gliding = false;
            return;
        }
        let easing = if self.is_gliding {
            Easing::glide(ctx.dt, &ctx.tuning)
        } else {
            Easing::new(self.settings.smoothing().as_secs_f32(), CATCH_UP, ctx.dt, &ctx.tuning)
        };
        let Kinematics { position, linear, .. } = point.motion;
        let way = self.played.map(|played| position + self.offset.position - played.position);
        let headway =
            way.map_or(ctx.dt.as_secs_f32(), |way| (way.dot(linear) / linear.length_squared()).max(0.0));
        easing.with_headway(headway).apply(&mut self.offset, &point.motion, self.feed.pace);
    }

    /// An offset that leads must not take the body on beyond the `end` of the path, guesses included.
    fn stop_short_of(&mut self, end: Vec3, point: &Point) {
        let forward = point.motion.linear.try_normalize().or(self.offset.position.try_normalize());
        let Some((played, forward)) = self.played.zip(forward) else { return };
        let ahead = |place: Vec3| (place - point.motion.position).dot(forward);
        let excess = self.offset.position.dot(forward) - ahead(end).max(ahead(played.position)).max(0.0);
        if excess > 0.0 {
            self.offset.position -= forward * excess;
        }
    }

    /// Hides the difference that news made to the point at the cursor. Returns false if it is too large.
    fn hide(&mut self, before: Option<Kinematics>, puppet: &Puppet, ctx: &NetworkApplyContext) -> bool {
        let Some(before) = before else { return true };
        let Some(after) = self.at_cursor(puppet) else { return false };
        let glide = if self.is_gliding { self.offset.position.length() } else { 0.0 };
        before == after.motion
            || self.offset.absorb(&before, &after.motion, glide + reach_of(&after.motion, ctx))
    }

    /// Starts the path with a snapshot that follows no other. Returns false if the body jumps to it.
    fn begin(&mut self, snapshot: &Snapshot, puppet: &Puppet, ctx: &NetworkApplyContext) -> bool {
        let motion = snapshot.motion;
        if !motion.is_still() {
            self.delay.observe_age(snapshot.age.into());
        }
        self.buffer.restart(motion);
        self.offset = Offset::default();
        self.cursor = self.timeline(snapshot, ctx);
        if self.phase == Phase::Waiting {
            return false;
        }
        // A body that is shown must move, so it sets off ahead of the timeline, and slowly.
        let Some(place) = self.played.or(puppet.place).filter(|_| !ctx.snap) else {
            self.cursor = self.cursor.max(0.0);
            return false;
        };
        // It was followed in another way until now, or had another owner. It goes on from the time that suits its place.
        let dt = ctx.dt.as_secs_f32();
        let expected =
            Kinematics { linear: motion.linear, angular: motion.angular, ..place }.advanced(dt, Vec3::ZERO);
        let time = (expected.position - motion.position).dot(motion.linear) / motion.linear.length_squared();
        if time.is_finite() && motion.linear.length() > ctx.tuning.deadzone() {
            if time > 0.0 {
                // It is ahead of the snapshot and would soon run out of guesses, so it falls back by its offset.
                self.cursor = self.cursor.clamp(-0.1, 0.0);
                let ahead = time.min(2.0 * self.settings.max_delay().as_secs_f32()) - self.cursor as f32;
                self.offset.position = motion.linear * ahead;
            } else {
                self.cursor = f64::from(time).max(self.cursor - 0.25).min(0.0);
            }
        }
        // The way back from a body that has just bounced leads into the wall.
        let back = motion.linear * self.cursor.min(0.0) as f32;
        if let Some(end) =
            (puppet.reach)(motion.position, motion.position + back).filter(|_| back != Vec3::ZERO)
        {
            self.cursor *= f64::from((end.distance(motion.position) / back.length()).min(1.0));
        }
        self.buffer.extend_back(self.cursor);
        self.is_gliding = true;
        self.hide(
            Some(Kinematics { position: expected.position - self.offset.position, ..expected }),
            puppet,
            ctx,
        )
    }

    /// Adds a snapshot that came `gap` seconds after the last. Returns false if the body jumps to it at once.
    fn append(&mut self, snapshot: &Snapshot, gap: f32, ctx: &NetworkApplyContext) -> bool {
        let interval = self.feed.interval();
        let rested = self.buffer.latest().is_some_and(Kinematics::is_still);
        let is_jump = ctx.snap || self.is_teleport(snapshot, gap, ctx);
        if !rested {
            self.delay
                .observe_lateness(f64::from(snapshot.age + gap - self.feed.clock.elapsed), &self.settings);
        } else if !snapshot.motion.is_still() {
            self.delay.observe_age(snapshot.age.into());
        }
        let timeline = self.timeline(snapshot, ctx);
        let had_run_out = self.has_run_out();
        self.cursor -= f64::from(gap);
        // A resting body is not sent, so it must have set off shortly before this snapshot.
        self.buffer.push(snapshot.motion, gap, rested.then_some(interval), is_jump);
        if rested && had_run_out {
            self.cursor = timeline.clamp(-f64::from(gap), -f64::from(interval.min(gap)));
        }
        // After a long outage there is too much to catch up on.
        if had_run_out && timeline - self.cursor > self.settings.max_delay().as_secs_f64() * 0.25 {
            self.cursor = timeline;
        }
        // A jump waits for the other entities of its stream. Without a stream there are none.
        if is_jump && ctx.cadence.is_none() {
            self.cursor = self.cursor.max(0.0);
        }
        !(is_jump && self.has_run_out())
    }

    /// Whether the body moved much further than its velocities explain, though nobody marked a teleport.
    fn is_teleport(&self, snapshot: &Snapshot, gap: f32, ctx: &NetworkApplyContext) -> bool {
        let next = &snapshot.motion;
        self.buffer.latest().is_some_and(|last| {
            let reach = last.linear.length().max(next.linear.length()) * gap;
            last.position.distance(next.position) > reach + ctx.tuning.snap_distance()
        })
    }

    fn at_cursor(&self, puppet: &Puppet) -> Option<Point> {
        let ends = self.phase == Phase::Ending && self.has_run_out();
        let limit = if ends { 0.0 } else { self.settings.max_extrapolation().as_secs_f32() };
        let [linear, angular] = [self.feed.has_linear(), self.feed.has_angular()].map(f32::from);
        let mask = |key: &Kinematics| Kinematics {
            linear: key.linear * linear,
            angular: key.angular * angular,
            ..*key
        };
        let mut point = self.buffer.at(self.cursor, limit, mask)?;
        if let Some(position) =
            point.guessed_from.and_then(|from| (puppet.reach)(from, point.motion.position))
        {
            point.motion.position = position;
        }
        Some(point)
    }
}

/// The largest offset that is hidden: the snap distance, and more for a body so fast that it soon covers it.
fn reach_of(motion: &Kinematics, ctx: &NetworkApplyContext) -> f32 {
    ctx.tuning.snap_distance() + motion.linear.length() * ctx.tuning.extrapolate_max().as_secs_f32()
}
