//! The angles between orientations, without the sines that differ between platforms.

use std::f32::consts::TAU;

use glam::Quat;

use crate::state::NetState;

pub(super) fn planar_angle(state: &NetState) -> Option<f32> {
    match state {
        NetState::Body2(body) => Some(body.rotation),
        NetState::Mover2(mover) => Some(mover.rotation),
        _ => None,
    }
}

/// The shorter way from one angle to another.
pub(super) fn planar_turn(from: f32, to: f32) -> f32 {
    let turn = (to - from).abs() % TAU;
    turn.min(TAU - turn)
}

/// The chord between unit quaternions is half the angle between them, where that is small.
pub(super) fn turn_between(a: Quat, b: Quat) -> f32 {
    let (a, b) = (a.normalize(), b.normalize());
    2.0 * (a - b).length().min((a + b).length())
}
