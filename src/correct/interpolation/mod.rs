mod buffer;
mod delay;
mod settings;

use std::marker::PhantomData;
use std::time::Duration;

use buffer::Buffer;
use delay::Delay;
pub use settings::InterpolationSettings;

use super::access::Access;
use super::feed::{Feed, Snapshot};
use super::kinematics::{Kinematics, should_coast};
use super::offset::Offset;
use super::{Body, BodyKind, CorrectionOutcome, Pose};
use crate::state::{Dim, NetworkApplyContext, RigidBodyNetState};

/// Playback runs at most this much faster or slower than real time while the delay adapts.
const MAX_SLEW: f64 = 0.15;
/// The share of the delay's error that is removed per second.
const SLEW_GAIN: f64 = 2.0;

/// Plays the owner's path back on a kinematic replica, just late enough that the next snapshot has
/// usually come. The delay adapts to the send rate and the jitter.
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
    feed: Feed,
    buffer: Buffer,
    delay: Delay,
    /// The playback position, in seconds after the latest snapshot's capture.
    cursor: f64,
    behind: Duration,
    offset: Offset,
    played: Option<Kinematics>,
    dim: PhantomData<D>,
}

/// What one tick of playback came to.
struct Frame {
    motion: Kinematics,
    asleep: bool,
    jumped: bool,
}

impl<D: Dim> Interpolation<D> {
    /// An empty buffer with the default settings.
    pub fn new() -> Self {
        Self::default()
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

    /// Changes the settings from the next step on.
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
        let mut body = Access::new(body);
        let first = self.played.is_none();
        let Some(frame) = self.play(state, ctx).filter(|_| body.kind != BodyKind::Static) else {
            return CorrectionOutcome::None;
        };
        body.set_kinematic(true);
        let limit = ctx.tuning.snap_distance();
        // A body that was followed in another way until now glides back onto the delayed path.
        let glides = first && !ctx.snap && self.offset.absorb(&body.local, &frame.motion, limit);
        if glides {
            return body.drive(&body.local.stopped(), false, ctx);
        }
        if frame.jumped || !body.local.is_finite() {
            return body.jump(&frame.motion, frame.asleep);
        }
        match body.drive(&frame.motion, frame.asleep, ctx) {
            CorrectionOutcome::Sleep => CorrectionOutcome::Sleep,
            _ if !state.asleep && should_coast(ctx) => CorrectionOutcome::Coast,
            outcome => outcome,
        }
    }

    /// In place of [`correct`](Self::correct), for something that has no body: the pose for this tick,
    /// or `None` if the state is not finite.
    pub fn sample(&mut self, state: &RigidBodyNetState<D>, ctx: &NetworkApplyContext) -> Option<Pose<D>> {
        self.play(state, ctx).map(|frame| frame.motion.pose())
    }

    /// The pose of the last tick.
    pub fn target(&self) -> Option<Pose<D>> {
        self.played.map(|played| played.pose())
    }

    /// How far playback ran behind the owner on the last tick, the link's delay included.
    pub fn delay(&self) -> Duration {
        self.behind
    }

    /// Empties the buffer and keeps the settings.
    pub fn reset(&mut self) {
        *self = Self::new().with_settings(self.settings);
    }

    fn play(&mut self, state: &RigidBodyNetState<D>, ctx: &NetworkApplyContext) -> Option<Frame> {
        let snapshot = self.feed.observe(state, ctx)?;
        let age = ctx.age.as_secs_f64();
        let wanted = age - self.delay.seconds(&self.settings, self.feed.interval());
        let elapsed = f64::from(self.feed.elapsed);
        let gap = f64::from(snapshot.gap.filter(|_| snapshot.fresh).unwrap_or(0.0));
        let lag = wanted + gap - (self.cursor + elapsed);
        self.cursor += elapsed * (1.0 + (lag * SLEW_GAIN).clamp(-MAX_SLEW, MAX_SLEW));

        let mut jumped = false;
        if snapshot.fresh || self.buffer.latest() != Some(&snapshot.motion) {
            let before = self.at_cursor();
            let joined = self.take(&snapshot, ctx);
            let limit = ctx.tuning.snap_distance();
            jumped = !match (before, self.at_cursor()) {
                (Some(before), Some(after)) if joined => self.offset.absorb(&before, &after, limit),
                _ => false,
            };
        }
        if jumped {
            self.offset = Offset::default();
        }
        self.offset.decay(ctx.dt.as_secs_f32(), self.settings.smoothing());
        self.buffer.discard_before(self.cursor);
        self.behind = Duration::try_from_secs_f64(age - self.cursor).unwrap_or_default();

        let motion = Some(self.offset.applied_to(&self.at_cursor()?)).filter(Kinematics::is_finite);
        self.played = motion.or(Some(snapshot.motion));
        let asleep = snapshot.asleep && self.cursor >= 0.0;
        self.played.map(|motion| Frame { motion, asleep, jumped })
    }

    /// Puts a snapshot in the buffer. Returns false if the path breaks before it.
    fn take(&mut self, snapshot: &Snapshot, ctx: &NetworkApplyContext) -> bool {
        if !snapshot.fresh {
            self.buffer.replace_latest(snapshot.motion);
            return true;
        }
        let (age, interval) = (ctx.age.as_secs_f64(), self.feed.interval());
        let rested = self.buffer.latest().is_some_and(Kinematics::is_still);
        let gap = snapshot.gap.filter(|&gap| !self.is_teleport(snapshot, gap, ctx));
        if let Some(gap) = gap.filter(|_| !rested) {
            self.delay.observe_lateness(age + f64::from(gap - self.feed.elapsed), &self.settings);
        } else if !snapshot.motion.is_still() {
            self.delay.observe_age(age);
        }
        let wanted = age - self.delay.seconds(&self.settings, interval);
        let Some(gap) = gap else {
            self.buffer.restart(snapshot.motion);
            self.cursor = wanted;
            // Only a marked or measured teleport is a jump. A new owner's clock is not.
            return !ctx.snap && snapshot.gap.is_none();
        };

        self.cursor -= f64::from(gap);
        let waiting = rested && self.cursor >= -f64::from(gap);
        // A resting body is not sent, so it must have set off shortly before this snapshot.
        self.buffer.push(snapshot.motion, gap, rested.then_some(interval));
        if waiting {
            self.cursor = wanted.clamp(-f64::from(gap), -f64::from(interval.min(gap)));
        }
        if (self.cursor - wanted).abs() > self.settings.max_delay().as_secs_f64() * 0.25 {
            self.cursor = wanted;
        }
        true
    }

    /// Whether the body moved much further than its velocities explain, though nobody marked a teleport.
    fn is_teleport(&self, snapshot: &Snapshot, gap: f32, ctx: &NetworkApplyContext) -> bool {
        let next = &snapshot.motion;
        self.buffer.latest().is_some_and(|last| {
            let reach = last.linear.length().max(next.linear.length()) * gap;
            last.position.distance(next.position) > reach + ctx.tuning.snap_distance()
        })
    }

    fn at_cursor(&self) -> Option<Kinematics> {
        self.buffer.at(self.cursor, self.settings.max_extrapolation().as_secs_f32(), &self.feed)
    }
}
