//! The path between two snapshots. Velocities bend it only as far as the two poses bear them out.

use glam::{Quat, Vec3};

use crate::correct::kinematics::Kinematics;
use crate::correct::rotation::{rotated, rotation_between, turn};

/// Velocities count in full while they miss the second pose by less than the first of these shares of the
/// way that they stand for, and not at all from the second on.
const MISS: std::ops::Range<f32> = 0.1..0.3;

/// The state `time` seconds into a `span`. A velocity of zero at both ends gives a straight line.
pub(super) fn between(from: &Kinematics, to: &Kinematics, time: f32, span: f32) -> Kinematics {
    let share = time / span;
    let chord = to.position - from.position;
    let [start, end] = tangents(from.linear * span, to.linear * span, chord);
    let bend = (start - chord).lerp(chord - end, share);
    let (rotation, angular) = rotation(from, to, time, span);
    Kinematics {
        position: from.position + chord * share + bend * (share * (1.0 - share)),
        rotation,
        linear: (chord + bend * (1.0 - 2.0 * share) + (2.0 * chord - start - end) * (share * (1.0 - share)))
            / span,
        angular,
    }
}

/// The tangents of a cubic, from those that the velocities give.
///
/// A body that changed its velocity all at once went by way of a corner. The cubic stays between that corner and
/// the chord, so it passes no wall that the body bounced off, and no place where it stopped.
fn tangents(start: Vec3, end: Vec3, chord: Vec3) -> [Vec3; 2] {
    let change = end - start;
    let corner = ((end - chord).dot(change) / change.length_squared()).clamp(0.0, 1.0);
    let corner = if corner.is_finite() { corner } else { 0.5 };
    let miss = chord.distance(end.lerp(start, corner)) / start.length().max(end.length());
    let trust = ((MISS.end - miss) / (MISS.end - MISS.start)).clamp(0.0, 1.0);
    if !trust.is_finite() {
        return [chord; 2];
    }
    [start * (3.0 * corner).min(1.0), end * (3.0 * (1.0 - corner)).min(1.0)]
        .map(|tangent| chord.lerp(tangent, trust))
}

/// The rotation and the spin.
fn rotation(from: &Kinematics, to: &Kinematics, time: f32, span: f32) -> (Quat, Vec3) {
    let share = time / span;
    let mean_turn = from.angular.midpoint(to.angular) * span;
    let miss = rotation_between(rotated(from.rotation, mean_turn), to.rotation).length();
    let is_steady = from.angular.distance(to.angular) * span <= mean_turn.length();
    if !(is_steady && miss < MISS.end * mean_turn.length()) {
        let turn = rotation_between(from.rotation, to.rotation);
        return (rotated(from.rotation, turn * share), turn / span);
    }
    // Each end spins toward the middle, so that more than half a turn between snapshots goes the right way.
    let [from_start, from_end] =
        [(from, time), (to, time - span)].map(|(key, time)| rotated(key.rotation, key.angular * time));
    (turn(from_start, from_end, share), from.angular.lerp(to.angular, share))
}
