//! Runs Bevy's fixed schedules on the network's ticks.
//!
//! A client's ticks come a little faster or slower to keep their lead, and some are run again. Bevy's own loop can
//! do neither, so it rests during a session. The endpoints get only the frame's real time, and date each tick
//! themselves: `Time<Fixed>` is a step ahead of the bodies while the rules run.

use std::time::Duration;

use bevy::app::FixedMain;
use bevy::prelude::*;
use snapwire::Timestamp;

/// The tick that the fixed schedules are running, or ran last.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NetTick {
    /// The server's number for it, which is the same on every end. Rules should tell the time by this.
    pub number: u64,
    /// Whether a client is running it again, after a rollback.
    pub is_replay: bool,
}

/// A run condition: a client is running a tick again. Keep sounds, timers and the like out of those.
pub fn is_replay(tick: Res<NetTick>) -> bool {
    tick.is_replay
}

pub(crate) fn now(world: &World) -> Timestamp {
    world.get_resource::<Time<Real>>().map_or(Duration::ZERO, Time::elapsed).into()
}

/// Call it once for each new tick. Replays leave `Time<Fixed>` where it is.
pub(crate) fn begin_tick(world: &mut World) {
    let mut fixed = world.resource_mut::<Time<Fixed>>();
    let step = fixed.timestep();
    fixed.advance_by(step);
}

pub(crate) fn run_fixed_schedules(world: &mut World, tick: NetTick) {
    *world.resource_mut::<NetTick>() = tick;
    let fixed = world.resource::<Time<Fixed>>().as_generic();
    let frame = std::mem::replace(&mut *world.resource_mut::<Time>(), fixed);
    world.run_schedule(FixedMain);
    *world.resource_mut::<Time>() = frame;
}

/// Says how far the frame is past the last tick, which Avian's `TransformInterpolation` draws by.
pub(crate) fn set_overstep(world: &mut World, fraction: f32) {
    let mut fixed = world.resource_mut::<Time<Fixed>>();
    let overstep = fixed.timestep().mul_f32(fraction);
    fixed.discard_overstep(Duration::MAX);
    fixed.accumulate_overstep(overstep);
}
