//! Predicts where the owner is now, by running the controller on from its latest snapshot.
//!
//! The prediction runs apart from the character that is shown, so it cannot feed on its own corrections.

use super::carrier::{Carrier, MAX_LEAD, Observation};
use super::engine::math::Vector;
use super::ground::{self, Place};
use super::motor::{Mode, Motor};
use super::scenery::Solids;
use super::snapshot::Snapshot;
use super::trail::{Past, Step, Trail, Waypoint};
use super::walker::{Input, PassiveMotion, Walker};
use crate::state::{CorrectionTuning, NetworkApplyContext};

/// A velocity is right if its error takes longer than this many seconds to cross the deadzone.
const VELOCITY_HORIZON: f32 = 0.08;
/// An input has to be this many seconds older than a snapshot to be sure to show in it.
const INPUT_MARGIN: f64 = 0.05;

#[derive(Clone, Debug)]
pub struct Prediction {
    pub walker: Walker,
    trail: Trail,
    carrier: Carrier,
    walk_override: Option<WalkOverride>,
    /// Whether it waits for an owner that is paused.
    is_held: bool,
}

/// A walk that replaces an input that does not explain the owner's motion, until that input changes.
#[derive(Clone, Copy, Debug)]
struct WalkOverride {
    asked: Vector,
    walk: Vector,
}

/// The step that the game is taking.
#[derive(Clone, Copy)]
pub struct Tick<'a> {
    pub motor: &'a Motor<'a>,
    pub tuning: &'a CorrectionTuning,
    pub time: f64,
    pub dt: f32,
    pub input: Input,
}

impl Tick<'_> {
    /// Speeds below this are noise.
    fn slow(&self) -> f32 {
        self.tuning.deadzone().max(self.motor.skin) / VELOCITY_HORIZON
    }
}

impl Prediction {
    pub fn new(walker: Walker) -> Self {
        Self {
            walker,
            trail: Trail::default(),
            carrier: Carrier::default(),
            walk_override: None,
            is_held: false,
        }
    }

    /// Whether a snapshot is further from the prediction than walking, riding or a stalled stream explain.
    pub fn is_far_from(&self, snapshot: &Snapshot, age: f32, tuning: &CorrectionTuning) -> bool {
        let unexplained = match self.trail.at(snapshot.time) {
            Some(past) => {
                let speed = snapshot.velocity().length() + past.velocities[0].length();
                let ground_speed = snapshot.ground_velocity().length().max(self.carrier.velocity.length());
                let unseen = snapshot.gap.min(tuning.coast_max().as_secs_f32());
                past.position.distance(snapshot.position()) - speed * unseen - ground_speed * MAX_LEAD
            }
            None => self.walker.position().distance(snapshot.position() + snapshot.velocity() * age),
        };
        unexplained > tuning.snap_distance()
    }

    /// Whether the game has asked for nothing but this walk since that time.
    pub fn was_asked_only(&self, walk: Vector, time: f64) -> bool {
        self.trail.since(time).all(|step| step.asked == walk && step.input.jump.is_none())
    }

    /// Whether the prediction was outside the deadzone of a snapshot at its time.
    pub fn misses(&self, snapshot: &Snapshot, ctx: &NetworkApplyContext) -> bool {
        let miss = match self.trail.at(snapshot.time) {
            Some(past) => miss(&past, snapshot, ctx.dt.as_secs_f32()),
            None => self.walker.position().distance(snapshot.position()),
        };
        miss > ctx.tuning.deadzone()
    }

    /// Whether it has moved at all since that time.
    pub fn was_moved(&self, time: f64) -> bool {
        self.trail.since(time).any(|step| step.from.position != step.to.position)
    }

    /// Stops going on at a velocity that no input backs.
    pub fn stop_guessing(&mut self) {
        self.walk_override = self.walk_override.filter(|active| active.walk == Vector::ZERO);
    }

    pub fn step(&mut self, tick: &Tick) {
        self.walk_override = self.walk_override.filter(|active| active.asked == tick.input.walk);
        let input = Input { walk: self.walk(tick), ..tick.input };
        let from = waypoint(&self.walker);
        let passive = match self.is_held {
            true => PassiveMotion::default(),
            false => self.walker.step(tick.motor, &input, tick.dt),
        };
        let (asked, to) = (tick.input.walk, waypoint(&self.walker));
        self.trail.push(Step { time: tick.time, dt: tick.dt, asked, input, from, to, passive });
    }

    /// Starts a new prediction from a snapshot, up to the start of this tick or through it.
    pub fn restart(&mut self, tick: &Tick, snapshot: &Snapshot, takes_step: bool) {
        if takes_step {
            self.trail.push(self.blank_step(tick));
        }
        self.resume(tick, snapshot, None, None);
    }

    /// Starts again from a snapshot, unless the prediction was right at its time. If the snapshot lies inside
    /// the scenery, the start is as near to it as one can get from `outside`.
    pub fn reconcile(&mut self, tick: &Tick, snapshot: &Snapshot, outside: Option<Vector>) {
        let deadzone = tick.tuning.deadzone().max(tick.motor.slop());
        let past = self.trail.at(snapshot.time);
        let was_right = past.is_some_and(|past| {
            let moved_alike = !snapshot.has_velocities() || had_velocity(&past, snapshot, tick.slow());
            moved_alike && miss(&past, snapshot, tick.dt) <= deadzone
        });
        // A guessed walk is renewed by every snapshot.
        let is_guessing = self.walk_override.is_some_and(|active| active.walk != Vector::ZERO);
        if was_right && !is_guessing && (snapshot.is_frozen || !self.is_held) {
            self.carrier.confirm(&self.walker, snapshot, tick.slow());
        } else {
            self.resume(tick, snapshot, past, outside);
        }
    }

    fn resume(&mut self, tick: &Tick, snapshot: &Snapshot, past: Option<Past>, outside: Option<Vector>) {
        let (motor, slow) = (tick.motor, tick.slow());
        let start = self.start_of_replay(tick, snapshot);
        let age = self.trail.length_since(start);
        let aboard =
            self.carrier.locate(motor, &Observation { snapshot, age, past, predicted: &self.walker, slow });
        self.walk_override = self.override_for(tick, snapshot);
        self.is_held = snapshot.is_frozen;
        self.start_from(motor, snapshot, aboard.unwrap_or_else(|| place_of(motor, snapshot, outside)));
        let had_input =
            self.walk_override.is_none() && past.is_some_and(|past| had_velocity(&past, snapshot, slow));
        self.replay(tick, start, had_input, snapshot);
    }

    fn walk(&self, tick: &Tick) -> Vector {
        self.walk_override.map_or(tick.input.walk, |active| active.walk)
    }

    /// The time that a replay starts at. A trail that is too young for it is filled with the present input.
    fn start_of_replay(&mut self, tick: &Tick, snapshot: &Snapshot) -> f64 {
        let ahead = tick.tuning.extrapolate_max();
        self.trail.extend_back(snapshot.time.max(tick.time - ahead.as_secs_f64()), self.blank_step(tick));
        snapshot.time.max(tick.time - ahead.max(tick.tuning.coast_max()).as_secs_f64())
    }

    /// A step for a replay to fill in.
    fn blank_step(&self, tick: &Tick) -> Step {
        let (here, asked) = (waypoint(&self.walker), tick.input.walk);
        let (input, passive) = (Input { walk: asked, ..Input::default() }, PassiveMotion::default());
        Step { time: tick.time, dt: tick.dt, asked, input, from: here, to: here, passive }
    }

    /// The snapshot knows better than the input if the owner moves without any, or stands in spite of it.
    fn override_for(&self, tick: &Tick, snapshot: &Snapshot) -> Option<WalkOverride> {
        let (asked, pace) = (tick.input.walk, tick.motor.horizontal(snapshot.pace));
        let carried = tick.motor.horizontal(self.carrier.velocity);
        let walk = if snapshot.seems_grounded() { pace } else { snapshot.air_velocity() - carried };
        let is_unexplained = match asked == Vector::ZERO {
            true => walk.length() > tick.slow() && snapshot.seems_grounded(),
            false => snapshot.is_at_rest() && pace == Vector::ZERO,
        };
        let goes_on = self.walk_override.is_some() && asked == Vector::ZERO && !snapshot.seems_grounded();
        let is_settled = self.was_asked_only(asked, snapshot.time - INPUT_MARGIN);
        ((is_unexplained || goes_on) && is_settled).then_some(WalkOverride { asked, walk })
    }

    /// Takes the snapshot's motion, relative to the owner's platform.
    fn start_from(&mut self, motor: &Motor, snapshot: &Snapshot, place: Place) {
        let (walker, frame) = (&mut self.walker, self.carrier.velocity);
        walker.put(place);
        walker.velocity = snapshot.velocity() - frame;
        let flight = match place.ground {
            Some(_) => Vector::ZERO,
            // Where only poses are sent, they are all that tells of a flight.
            None if snapshot.seems_grounded() && snapshot.air_velocity() == Vector::ZERO => snapshot.pace,
            None => snapshot.fall_velocity() + snapshot.air_velocity() - frame,
        };
        walker.air_velocity = motor.horizontal(flight);
        walker.fall_velocity = flight - walker.air_velocity;
    }

    /// Takes the steps since `start` again. The scenery stays where it is now, so a replay takes place in the
    /// frame of the owner's platform.
    ///
    /// Forwarded input comes as late as the snapshots do. So unless the snapshot shows that the trail
    /// `had_input` on time, the input that came since is in the snapshot already, and only the latest counts.
    fn replay(&mut self, tick: &Tick, start: f64, had_input: bool, snapshot: &Snapshot) {
        let mut latest = Input { walk: self.walk(tick), ..Input::default() };
        let frame = self.carrier.velocity;
        // A door that pushes it has passed the snapshot's position by now, and would hold it back.
        let is_pushed = frame == Vector::ZERO && self.trail.since(start).any(|step| step.passive.was_pushed);
        let motor = if is_pushed { tick.motor.among(Solids::Still) } else { *tick.motor };
        if is_pushed && latest.walk == Vector::ZERO {
            latest.walk = snapshot.own_velocity();
        }
        let mut left = self.trail.length_since(start);
        let walker = &mut self.walker;
        let in_world = |walker: &Walker, left: f32| Waypoint {
            position: walker.position() - frame * left,
            velocity: walker.velocity + if walker.ground.is_some() { Vector::ZERO } else { frame },
        };
        for step in self.trail.since_mut(start) {
            let dt = step.length_after(start);
            if !had_input || is_pushed {
                // A jump of this very tick may be newer than the snapshot.
                step.input =
                    if step.time == tick.time { Input { walk: latest.walk, ..tick.input } } else { latest };
            }
            step.from = in_world(walker, left);
            // The sliver of a step that the clocks' difference leaves would give a velocity of mere noise.
            if !self.is_held && dt > step.dt / 16.0 {
                walker.step(&motor, &step.input, dt);
            }
            left -= dt;
            step.to = in_world(walker, left);
            step.from.position = step.to.position.lerp(step.from.position, step.dt / dt);
            step.passive.distance = frame * step.dt;
        }
        walker.velocity += frame;
        let sideways = if walker.ground.is_some() { frame } else { motor.horizontal(frame) };
        walker.air_velocity += sideways;
        walker.fall_velocity += frame - sideways;
    }
}

fn waypoint(walker: &Walker) -> Waypoint {
    Waypoint { position: walker.position(), velocity: walker.own_velocity() }
}

fn had_velocity(past: &Past, snapshot: &Snapshot, tolerance: f32) -> bool {
    past.velocities.iter().any(|velocity| velocity.distance(snapshot.own_velocity()) <= tolerance)
}

/// How far the prediction was from a snapshot, beyond what half a step between the clocks explains.
fn miss(past: &Past, snapshot: &Snapshot, dt: f32) -> f32 {
    let (error, velocity) = (snapshot.position() - past.position, snapshot.velocity());
    let lead = error.dot(velocity) / velocity.length_squared().max(f32::MIN_POSITIVE);
    (error - velocity * lead.max(-dt / 2.0).min(dt / 2.0)).length()
}

/// The place of a snapshot in the local scenery.
fn place_of(motor: &Motor, snapshot: &Snapshot, outside: Option<Vector>) -> Place {
    let (still, mut position) = (motor.among(Solids::Still), snapshot.position());
    position = match outside.filter(|_| !still.fits(position, motor.stride / 2.0)) {
        Some(outside) => still.slide(outside, position - outside, Mode::Fly).position,
        None => still.separate(position, Mode::Fly).position,
    };
    match snapshot.seems_grounded() {
        true => ground::settle(motor, position, motor.skin * 3.0),
        false => Place { position, ground: None },
    }
}
