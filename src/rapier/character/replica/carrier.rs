//! Finds the owner's place on the local copy of a moving platform.
//!
//! A snapshot is a world position from the past, and the local platform may be played at any delay. Nothing
//! says which, so the delay is taken to be whatever explains a rider that has not moved on its platform.

use super::engine::math::Vector;
use super::ground::{self, Place};
use super::motor::{Mode, Motor};
use super::scenery::Solids;
use super::snapshot::Snapshot;
use super::trail::Past;
use super::walker::Walker;

/// The most that a local platform is taken to be ahead of a snapshot or behind it, in seconds.
pub const MAX_LEAD: f32 = 0.75;
/// The spacing of the leads that are tried when there is no platform at the expected one.
const SEARCH_STEP: f32 = 0.025;

#[derive(Clone, Copy, Debug, Default)]
pub struct Carrier {
    /// The velocity of the platform that the owner stands on, or has jumped from.
    pub velocity: Vector,
    /// How many seconds the local platform runs behind the owner's.
    delay: f32,
    /// Whether the owner stood still on its ground in the last snapshot.
    stood: bool,
}

/// A snapshot, and what the replica knows when it reads it.
pub struct Observation<'a> {
    pub snapshot: &'a Snapshot,
    /// The time that the replica has simulated since the capture.
    pub age: f32,
    pub past: Option<Past>,
    pub predicted: &'a Walker,
    /// Speeds below this are noise.
    pub slow: f32,
}

impl Carrier {
    /// Notes that the prediction was right in world space, so the platform is not late.
    pub fn confirm(&mut self, predicted: &Walker, snapshot: &Snapshot, slow: f32) {
        if snapshot.seems_grounded() {
            self.velocity = snapshot.ground_velocity();
        }
        if self.velocity.length() > slow && predicted.ground_velocity().length() > slow {
            self.delay = 0.0;
        }
        self.stood = stands(snapshot, slow);
    }

    /// Where the owner was, as a place on or above the platform as it is here now. It is `None` unless a
    /// platform carries the owner.
    pub fn locate(&mut self, motor: &Motor, observation: &Observation) -> Option<Place> {
        let Observation { snapshot, age, predicted, slow, .. } = *observation;
        let stood = std::mem::replace(&mut self.stood, stands(snapshot, slow)) && self.stood;
        if !snapshot.seems_grounded() {
            return self.in_flight(motor, observation);
        }
        let (there, here) = (snapshot.ground_velocity(), predicted.ground_velocity());
        let on_still_ground = || {
            let place = ground::settle(motor, snapshot.position(), motor.skin * 3.0);
            place.ground.is_some_and(|ground| !motor.scenery.is_moving(ground.collider))
        };
        if there == Vector::ZERO && (here == Vector::ZERO || on_still_ground()) {
            self.velocity = Vector::ZERO;
            return None;
        }
        let velocity = if there == Vector::ZERO { here } else { there };

        // While one end's platform has started, stopped or turned and the other's has not, no delay fits.
        let is_steady = there.distance(here) <= velocity.length() / 4.0;
        let is_aboard = predicted.ground.is_some_and(|ground| is_movable(motor, &ground));
        let shift = match observation.past.filter(|_| is_aboard && (stood || !is_steady)) {
            Some(past) => along(there, here, past.position + past.carried - snapshot.position()),
            None => velocity * (age - self.delay),
        };
        let Some(place) = search(motor, snapshot, shift, velocity) else {
            // It is at the top of a jump, or its platform is missing here.
            if predicted.ground.is_some() {
                self.velocity = Vector::ZERO;
            }
            return self.in_flight(motor, observation);
        };
        if there.length() > slow {
            let lead = (place.position - snapshot.position()).dot(there) / there.length_squared();
            self.delay = (age - lead).clamp(-MAX_LEAD, MAX_LEAD);
        }
        self.velocity = velocity;
        Some(place)
    }

    fn in_flight(&self, motor: &Motor, observation: &Observation) -> Option<Place> {
        let position = shifted(motor, observation.snapshot, self.velocity * (observation.age - self.delay));
        (self.velocity != Vector::ZERO).then_some(Place { position, ground: None })
    }
}

fn stands(snapshot: &Snapshot, slow: f32) -> bool {
    snapshot.seems_grounded() && snapshot.own_velocity().length() <= slow
}

fn is_movable(motor: &Motor, ground: &ground::Ground) -> bool {
    motor.scenery.body_of(ground.collider).is_some_and(|body| !body.is_fixed())
}

/// The part of `offset` that a platform can have covered, going at one velocity and then the other.
fn along(first: Vector, second: Vector, offset: Vector) -> Vector {
    let mut left = offset;
    // At a corner of its path the two are far from parallel, and each explains a part of its own.
    let is_corner = first.normalize_or_zero().dot(second.normalize_or_zero()).abs() < 0.8;
    let faster = if first.length() > second.length() { first } else { second };
    let ways = if is_corner { [first, second] } else { [faster, Vector::ZERO] };
    for way in ways.into_iter().filter(|way| way.length_squared().is_normal()) {
        left -= way * (left.dot(way) / way.length_squared()).clamp(-MAX_LEAD, MAX_LEAD);
    }
    offset - left
}

/// The place on a platform that is closest to the expected one, along the platform's way.
fn search(motor: &Motor, snapshot: &Snapshot, shift: Vector, velocity: Vector) -> Option<Place> {
    let tries = if velocity.length() * MAX_LEAD > motor.skin { (MAX_LEAD / SEARCH_STEP) as i16 } else { 0 };
    let leads = (1..=tries).flat_map(|step| [-step, step]).map(|step| f32::from(step) * SEARCH_STEP);
    std::iter::once(0.0).chain(leads).find_map(|lead| {
        let free = motor.separate(shifted(motor, snapshot, shift + velocity * lead), Mode::Fly);
        let place = ground::settle(motor, free.position, ground::snap_reach(motor));
        (!free.is_stuck && place.ground.is_some_and(|ground| is_movable(motor, &ground))).then_some(place)
    })
}

/// The snapshot's position moved with a platform, but not through a wall.
fn shifted(motor: &Motor, snapshot: &Snapshot, shift: Vector) -> Vector {
    motor.among(Solids::Fixed).slide(snapshot.position(), shift, Mode::Fly).position
}
