//! The rules of correction, for random play over random networks. `SNAPWIRE_SEEDS` sets the number of runs.
//!
//! A replica cannot know what its owner did within the age of its latest snapshot. The bounds are what an owner
//! can do in that time, with the age measured in each run, since loss and the send rate lengthen it.

use std::collections::VecDeque;

use fastrand::Rng;
use snapwire::correct::{CorrectionOutcome, History, Interpolation};

use super::engine::prelude::*;
use super::level::*;
use super::pair::{Controls, Network, Pair, Steering};
use super::vector;

const SPEED: f32 = 5.0;
/// The deadzone, and the rounding of a snapshot.
const SETTLED: f32 = 0.025;
/// The inner faces of two thin walls that are too high to jump.
const WALL: f32 = 9.0;

fn for_each_seed(test: impl Fn(Network, &mut Player)) {
    let seeds = std::env::var("SNAPWIRE_SEEDS").map_or(6, |text| text.parse().expect("a whole number"));
    let fails = |&seed: &u64| {
        let mut random = Rng::with_seed(seed);
        let network = Network {
            delay_ms: [0, 250, random.u64(..=250), random.u64(..=250)][seed as usize % 4],
            rate: [2.0, 5.0, 10.0, 20.0, 30.0, 60.0][random.usize(..6)],
            loss: [0.0, 0.05, 0.2][random.usize(..3)],
            seed,
            sends_velocities: true,
        };
        let mut player = Player { random, walk: Vector::ZERO, ticks_left: 0 };
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| test(network, &mut player))).is_err()
    };
    let failed: Vec<u64> = (0..seeds).filter(fails).collect();
    assert!(failed.is_empty(), "seeds {failed:?} failed");
}

/// Starts, stops, turns and jumps at random.
struct Player {
    random: Rng,
    walk: Vector,
    ticks_left: u32,
}

impl Player {
    fn next(&mut self) -> Controls {
        if self.ticks_left == 0 {
            self.ticks_left = self.random.u32(5..90);
            let heading = vector(self.random.f32() - 0.5, 0.0, self.random.f32() - 0.5).normalize_or_zero();
            self.walk = heading * [0.0, SPEED / 2.0, SPEED, SPEED][self.random.usize(..4)];
        }
        self.ticks_left -= 1;
        Controls { walk: self.walk, jump: self.random.u32(..100) == 0 }
    }

    /// A place in the air above the yard.
    fn destination(&mut self) -> Vector {
        xy(self.random.f32() * 16.0 - 8.0, 4.0)
    }
}

/// A walled yard with stairs up to a ledge, a ramp and a thin upper floor.
fn yard() -> Vec<ColliderBuilder> {
    let stairs = (0..4).map(|step| block([2.0 + step as f32 * 0.4, 0.0], [5.0, 0.25 * (step + 1) as f32]));
    let walls = [block([WALL, 0.0], [WALL + 0.02, 9.0]), block([-WALL - 0.02, 0.0], [-WALL, 9.0])];
    let ramp = slope(-25.0).translation(xy(-5.2, -0.45));
    stairs.chain(walls).chain([floor(), ramp, block([-3.0, 2.0], [0.0, 2.02])]).collect()
}

#[test]
fn a_right_replica_stays_right() {
    for_each_seed(|network, player| {
        let mut pair = Pair::new(network, &yard(), hero(0.0, 0.0));
        pair.steering = Steering::Shared;
        for tick in 0..600 {
            pair.step(player.next());
            assert!(pair.error() < 0.03, "{network:?}, tick {tick}: {}", pair.error());
        }
    });
}

#[test]
fn a_replica_invents_no_motion() {
    for_each_seed(|network, player| {
        let mut pair = Pair::new(network, &[floor()], hero(0.0, 0.0));
        let (mut path, mut ages) = (VecDeque::new(), VecDeque::new());
        let (mut steady_for, mut last_walk, mut last_input) = (0.0, Vector::ZERO, Vector::ZERO);
        for tick in 0..600 {
            let (controls, before, owner_before) =
                (player.next(), at(&pair.replica.hero), at(&pair.owner.hero));
            pair.step(controls);
            let (here, there) = (at(&pair.replica.hero), at(&pair.owner.hero));
            let flat = |motion: Vector| motion - Vector::Y * motion.y;
            let (velocity, walk) = (flat(here - before) / DT, flat(there - owner_before) / DT);
            let is_steady = walk.distance(last_walk) < 0.01 && controls.walk == last_input;
            steady_for = if is_steady { steady_for + DT } else { 0.0 };
            last_walk = walk;
            last_input = controls.walk;
            path.push_front(there);
            path.truncate(90);
            ages.push_front(network.lateness().max(pair.age + 2.0 * DT));
            ages.truncate(60);
            let blind = ages.iter().copied().fold(0.0, f32::max);
            let context = format!("{network:?}, tick {tick}, blind for {blind}");

            // It may run on for as long as it is blind, on top of what is left of its last error.
            let off_path = path.iter().map(|&point| flat(here - point).length()).fold(f32::MAX, f32::min);
            assert!(off_path <= SPEED * blind + 0.1, "{context}: {off_path} off the path");
            assert!(
                (STANDING - 0.01..STANDING + 1.4).contains(&here.y),
                "{context}: at a height of {}",
                here.y
            );
            // It has to go faster than its owner to catch up, and jumps only from beyond the snap distance.
            let may_jump = pair.outcome == CorrectionOutcome::Snap && SPEED * blind > 2.0;
            assert!(velocity.length() <= SPEED * 2.5 || may_jump, "{context}: {velocity}");
            // Going back is only for undoing an overshoot, which half a second after the news is too small.
            if steady_for > blind + 0.5 && walk.length() > 1.0 {
                assert!(velocity.dot(walk) > 0.0, "{context}: {velocity} against {walk}");
            }
        }
    });
}

#[test]
fn a_replica_crosses_no_scenery_and_ends_beside_its_owner() {
    for_each_seed(|network, player| {
        let mut pair = Pair::new(network, &yard(), hero(0.0, 0.0));
        pair.steering = if network.seed % 3 == 2 { Steering::Unknown } else { Steering::Forwarded };
        for tick in 0..600 {
            if player.random.u32(..200) == 0 {
                pair.teleport(player.destination());
            }
            let before = at(&pair.replica.hero);
            pair.step(player.next());
            let (here, queries) = (at(&pair.replica.hero), pair.replica.world.query_pipeline());
            let touches = |y| {
                queries
                    .project_point(here + xy(0.0, y), RADIUS, true)
                    .is_some_and(|(_, nearest)| nearest.point.distance(here + xy(0.0, y)) < RADIUS)
            };
            let is_inside = [-0.5, -0.25, 0.0, 0.25, 0.5].into_iter().any(touches);
            assert!(!is_inside && here.x.abs() < WALL && here.y > 0.0, "{network:?}, tick {tick}: {here}");
            let crosses = queries.cast_ray(&Ray::new(before, here - before), 1.0, true).is_some();
            assert!(!crosses || pair.outcome == CorrectionOutcome::Snap, "{network:?}, tick {tick}");
        }
        pair.settle();
        // At 2 updates a second, a replica waits for over 3 s before it takes silence for rest.
        pair.run(Vector::ZERO, 240);
        assert!(pair.error() < SETTLED, "{network:?}: {}", pair.error());
    });
}

#[test]
fn a_rider_stays_on_its_platform() {
    for_each_seed(|network, player| {
        let mut pair = Pair::new(network, &[], hero(0.0, 0.0));
        let is_late = player.random.bool();
        let follower =
            if is_late { Interpolation::new().into() } else { History::new(Vector::ZERO.into()).into() };
        let deck = super::cuboid(vector(4.0, 0.2, 4.0));
        pair.add_platform(ColliderBuilder::new(deck).translation(xy(0.0, -0.2)), follower);
        pair.settle();
        let mut blind = network.lateness();
        let (mut velocity, mut wanted) = (Vector::ZERO, Vector::ZERO);
        for tick in 0..900 {
            if tick % 100 == 0 {
                let [x, y, z] = [(); 3].map(|()| player.random.f32() * 4.0 - 2.0);
                wanted = if tick < 600 { vector(x, y, z) } else { Vector::ZERO };
            }
            velocity += (wanted - velocity).clamp_length_max(4.0 * DT);
            pair.platform().set_linvel(velocity, true);
            // It paces about the middle.
            let from_middle = at(&pair.owner.hero) - pair.platform().translation();
            if tick % 30 == 0 {
                let inward = -(from_middle - Vector::Y * from_middle.y).normalize_or(Vector::X);
                player.walk = if tick < 600 && player.random.bool() { inward } else { Vector::ZERO };
            }
            pair.run(player.walk, 1);
            let error = pair.error_on_platform();
            // The two may walk opposite ways at 1 m/s while the replica is blind. An error along the platform's
            // way looks like a delay of the platform, so it may stay until the platform turns or stops.
            blind = blind.max(pair.age);
            assert!(error < 2.0 * blind + 0.2, "{network:?}, late {is_late}, tick {tick}: {error}");
        }
        pair.settle();
        pair.run(Vector::ZERO, 120);
        assert!(pair.error_on_platform() < 2.0 * SETTLED, "{network:?}: {}", pair.error_on_platform());
    });
}

#[test]
fn one_ticks_velocity_does_not_carry_a_replica_away() {
    for_each_seed(|network, player| {
        let mut pair = Pair::new(network, &[floor()], hero(0.0, 0.0));
        // The owner is nudged to and fro by 30 cm in single ticks, each of which is captured as 18 m/s.
        for tick in 0..400 {
            if tick % 40 == 0 || player.random.u32(..20) == 0 {
                let nudge = xy(if at(&pair.owner.hero).x > 0.1 { -0.3 } else { 0.3 }, 0.0);
                snapwire::correct::Mover::set_external_displacement(&mut pair.owner.hero, nudge.into());
            }
            pair.run(Vector::ZERO, 1);
            let x = at(&pair.replica.hero).x;
            assert!((-SETTLED..=0.3 + SETTLED).contains(&x), "{network:?}, tick {tick}: {x}");
        }
    });
}
