//! What counts as a goal.

use super::arena::FLOOR_REACH;
use super::lineup::{BALL, CENTRE_SPOT};
use crate::sim::world::World;

/// A team scores when the ball gets as far out as the banks in the other team's half. This returns that team, and
/// drops the ball in the centre again.
pub fn referee(world: &mut dyn World) -> Option<usize> {
    let ball = world.motion(BALL).pose.position;
    (ball.truncate().length() > FLOOR_REACH).then(|| {
        world.teleport(BALL, CENTRE_SPOT);
        usize::from(ball.x < 0.0)
    })
}
