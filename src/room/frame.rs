//! States relative to a parent.

use glam::Quat;

use crate::state::math::{lower_angular, lower_rotation, lower_vector};
use crate::state::{Dim, Motion, MoverNetState, NetState, RigidBodyNetState};

/// A state in the world, as seen from a parent that moves and turns.
///
/// A mover's fall and air velocities stay as they are.
///
/// ```
/// use snapwire::room::{to_parent_frame, to_world_frame};
/// use snapwire::{D2, RigidBodyNetState};
///
/// let platform = RigidBodyNetState::<D2>::new([100.0, 0.0], 0.0);
/// let rider = RigidBodyNetState::<D2>::new([101.0, 2.0], 0.0);
/// let relative = to_parent_frame(platform, rider);
/// assert_eq!(relative.body::<D2>().map(|body| body.position), Some([1.0, 2.0]));
/// assert_eq!(to_world_frame(platform, relative), rider.into());
/// ```
pub fn to_parent_frame(parent: impl Into<NetState>, state: impl Into<NetState>) -> NetState {
    let state = state.into();
    let (parent, world) = (motion(&parent.into()), motion(&state));
    let (back, arm) = (parent.rotation.inverse(), world.position - parent.position);
    let carried = parent.linear_velocity + parent.angular_velocity.cross(arm);
    let relative = Motion {
        position: back * arm,
        rotation: back * world.rotation,
        linear_velocity: back * (world.linear_velocity - carried),
        angular_velocity: back * (world.angular_velocity - parent.angular_velocity),
    };
    with_motion(state, relative)
}

/// The inverse of [`to_parent_frame`].
pub fn to_world_frame(parent: impl Into<NetState>, relative: impl Into<NetState>) -> NetState {
    let state = relative.into();
    let (parent, relative) = (motion(&parent.into()), motion(&state));
    let arm = parent.rotation * relative.position;
    let carried = parent.linear_velocity + parent.angular_velocity.cross(arm);
    let world = Motion {
        position: parent.position + arm,
        rotation: parent.rotation * relative.rotation,
        linear_velocity: carried + parent.rotation * relative.linear_velocity,
        angular_velocity: parent.angular_velocity + parent.rotation * relative.angular_velocity,
    };
    with_motion(state, world)
}

/// The state after going straight on for `seconds`.
pub(super) fn advanced(state: NetState, seconds: f32) -> NetState {
    if seconds == 0.0 || state.is_at_rest() {
        return state;
    }
    let from = motion(&state);
    let position = from.position + from.linear_velocity * seconds;
    let rotation = Quat::from_scaled_axis(from.angular_velocity * seconds) * from.rotation;
    with_motion(state, Motion { position, rotation, ..from })
}

/// Whether the poses differ by more than a trip through an engine's own types explains.
pub(super) fn has_moved(from: &NetState, to: &NetState) -> bool {
    let (from, to) = (motion(from), motion(to));
    let same_turn = [to.rotation, -to.rotation].iter().any(|turn| turn.abs_diff_eq(from.rotation, 1e-5));
    from.position != to.position || !same_turn
}

fn motion(state: &NetState) -> Motion {
    let motion = state.motion();
    Motion { rotation: motion.rotation / motion.rotation.length(), ..motion }
}

fn with_motion(state: NetState, motion: Motion) -> NetState {
    match state {
        NetState::Empty => state,
        NetState::Body2(body) => moved_body(body, motion),
        NetState::Body3(body) => moved_body(body, motion),
        NetState::Mover2(mover) => moved_mover(mover, motion),
        NetState::Mover3(mover) => moved_mover(mover, motion),
    }
}

fn moved_body<D: Dim>(mut body: RigidBodyNetState<D>, motion: Motion) -> NetState {
    body.position = lower_vector::<D>(motion.position);
    body.rotation = lower_rotation::<D>(motion.rotation);
    body.linear_velocity = lower_vector::<D>(motion.linear_velocity);
    body.angular_velocity = lower_angular::<D>(motion.angular_velocity);
    body.asleep &= body.linear_velocity == Default::default() && body.angular_velocity == Default::default();
    body.into()
}

fn moved_mover<D: Dim>(mut mover: MoverNetState<D>, motion: Motion) -> NetState {
    mover.position = lower_vector::<D>(motion.position);
    mover.rotation = lower_rotation::<D>(motion.rotation);
    mover.velocity = Some(lower_vector::<D>(motion.linear_velocity));
    mover.into()
}
