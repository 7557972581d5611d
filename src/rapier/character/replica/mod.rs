//! What makes a character a replica: it predicts its owner from snapshots, and glides toward that prediction.

mod carrier;
mod glide;
mod prediction;
mod snapshot;
mod trail;

use engine::math::{Pose, Vector};
use prediction::{Prediction, Tick};
use snapshot::Snapshot;

use super::motor::Motor;
use super::walker::{Input, Walker};
use super::{Space, engine, ground, motor, scenery, walker};
use crate::correct::{CorrectionOutcome, MoverCorrection};
use crate::state::{MoverNetState, NetworkApplyContext};

/// How many seconds scenery may keep a replica from its owner before it is snapped there.
const PATIENCE: f32 = 0.2;
/// An owner is taken to be still at rest once this many updates in a row would have had to be lost.
const SILENT_UPDATES: f64 = 6.0;
/// The least and the most seconds that are waited for those.
const SHORTEST_WAIT: f64 = 0.5;
const LONGEST_WAIT: f64 = 4.0;
/// The most seconds that one tick adds to the clock, which an absurd age would rob of its precision.
const LONGEST_TICK: f64 = 3600.0;
/// The length of a replayed step before the game has taken any, in seconds.
const USUAL_STEP: f32 = 1.0 / 60.0;

#[derive(Clone, Debug)]
pub struct Replica {
    prediction: Prediction,
    snapshot: Snapshot,
    context: NetworkApplyContext,
    /// The time of this tick in seconds. It runs with the owner's clock, so also through a pause.
    time: f64,
    /// When the snapshot arrived.
    arrival: f64,
    /// What the next step has to do about the snapshot.
    pending: Option<Pending>,
    /// Whether it was corrected since the last step. If not, the game has taken the character over.
    is_corrected: bool,
    /// For how long scenery has kept it from the prediction.
    blocked_for: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Pending {
    Reconcile,
    Snap,
}

impl Replica {
    /// Takes this tick's snapshot. The work is left to the next step, which has the scenery.
    pub fn correct(
        replica: &mut Option<Box<Self>>,
        shown: &mut Walker,
        state: &MoverNetState<Space>,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        let this = match replica {
            Some(this) => {
                this.observe(state, ctx);
                this
            }
            None => replica.insert(Box::new(Self::new(*shown, state, ctx))),
        };
        let tuning = &ctx.tuning;
        let target = MoverCorrection::target_position(state, ctx.age, tuning).into();
        let is_stalled = ctx
            .since_received
            .is_some_and(|silence| tuning.extrapolate_max() < silence && silence <= tuning.coast_max());
        let age = ctx.age.min(tuning.extrapolate_max()).as_secs_f32();
        let is_new = this.pending.is_some();
        let is_far = is_new && !is_stalled && this.prediction.is_far_from(&this.snapshot, age, tuning);

        if ctx.snap || is_far || !shown.is_finite() || !this.prediction.walker.is_finite() {
            *shown = Walker::at(Pose::from_translation(target));
            shown.fall_velocity = state.fall_velocity.into();
            shown.air_velocity = state.air_velocity.into();
            **this = Self { pending: Some(Pending::Snap), ..Self::new(*shown, state, ctx) };
            return CorrectionOutcome::Snap;
        }
        if this.blocked_for > PATIENCE {
            this.blocked_for = 0.0;
            shown.take_motion(&this.prediction.walker);
            return CorrectionOutcome::Snap;
        }
        let is_off = shown.position().distance(this.prediction.walker.position()) > tuning.deadzone();
        if is_stalled {
            CorrectionOutcome::Coast
        } else if is_off || (is_new && this.prediction.misses(&this.snapshot, ctx)) {
            CorrectionOutcome::Blend
        } else {
            CorrectionOutcome::None
        }
    }

    /// Whether the next step is a replica's.
    pub fn is_corrected(&self) -> bool {
        self.is_corrected
    }

    /// The prediction, for changes that the game makes to the character.
    pub fn predicted(&mut self) -> &mut Walker {
        &mut self.prediction.walker
    }

    /// Takes a step in place of the walker's own. One of no length only completes a snap.
    pub fn step(&mut self, motor: &Motor, shown: &mut Walker, input: Input, dt: f32) {
        let (tuning, time) = (self.context.tuning, self.time);
        let tick = Tick { motor, tuning: &tuning, time, dt: if dt > 0.0 { dt } else { USUAL_STEP }, input };
        self.is_corrected &= dt == 0.0;
        if self.pending.take_if(|pending| *pending == Pending::Snap).is_some() {
            self.prediction.restart(&tick, &self.snapshot, dt > 0.0);
            return shown.take_motion(&self.prediction.walker);
        }
        if dt == 0.0 {
            return;
        }
        let is_silent = self.context.since_received.is_some_and(|silence| silence > tuning.coast_max());
        if is_silent {
            self.prediction.stop_guessing();
        }
        // The scenery has taken this step already. The prediction does too before it is compared and replayed,
        // so that both stand in the scenery of the same moment.
        let before = self.prediction.walker.position();
        self.prediction.step(&tick);
        let motion = self.prediction.walker.position() - before;
        if self.pending.take().is_some() {
            self.prediction.reconcile(&tick, &self.snapshot, Some(shown.position()));
        } else if let Some(snapshot) = self.still_at_rest(&tick) {
            self.prediction.reconcile(&tick, &snapshot, Some(shown.position()));
        }
        let offset = shown.position() + motion - self.prediction.walker.position();
        let is_blocked = glide::glide(&tick, shown, &self.prediction.walker, offset);
        self.blocked_for = if is_blocked { self.blocked_for + dt } else { 0.0 };
    }

    fn new(walker: Walker, state: &MoverNetState<Space>, ctx: &NetworkApplyContext) -> Self {
        Self {
            prediction: Prediction::new(walker),
            snapshot: Snapshot::first(*state, -ctx.age.as_secs_f64()),
            context: *ctx,
            time: 0.0,
            arrival: 0.0,
            pending: Some(Pending::Reconcile),
            is_corrected: true,
            blocked_for: 0.0,
        }
    }

    fn observe(&mut self, state: &MoverNetState<Space>, ctx: &NetworkApplyContext) {
        let last = std::mem::replace(&mut self.context, *ctx);
        let captures = last.captured_at.zip(ctx.captured_at);
        let elapsed = captures.filter(|(before, now)| before <= now).map(|(before, now)| {
            now.since(before).as_secs_f64() + ctx.age.as_secs_f64() - last.age.as_secs_f64()
        });
        self.time +=
            elapsed.filter(|elapsed| *elapsed >= 0.0).unwrap_or(last.dt.as_secs_f64()).min(LONGEST_TICK);
        self.is_corrected = true;
        let is_later = captures.map_or(ctx.age <= last.age, |(before, now)| before != now);
        if is_later || *state != self.snapshot.state {
            self.snapshot =
                self.snapshot.next(*state, self.time - ctx.age.as_secs_f64(), ctx.tuning.deadzone());
            self.arrival = self.time;
            self.pending.get_or_insert(Pending::Reconcile);
        }
    }

    /// A resting owner sends nothing, so its last snapshot is used again if something here has moved the replica.
    fn still_at_rest(&self, tick: &Tick) -> Option<Snapshot> {
        let (walker, walk) = (&self.prediction.walker, tick.input.walk);
        let is_off = walker.position().distance(self.snapshot.position()) > tick.tuning.deadzone();
        let wait = self.arrival - self.snapshot.time + SILENT_UPDATES * f64::from(self.snapshot.interval);
        let since = tick.time - wait.clamp(SHORTEST_WAIT, LONGEST_WAIT);
        // What moves it without input may be moving the owner too, and the news of that is on its way.
        let is_moved = || walk == Vector::ZERO && self.prediction.was_moved(tick.time - SHORTEST_WAIT);
        let is_due = is_off
            && self.snapshot.is_at_rest()
            && self.arrival < since
            && !is_moved()
            && self.prediction.was_asked_only(walk, since);
        is_due.then(|| Snapshot::first(self.snapshot.state, tick.time))
    }
}
