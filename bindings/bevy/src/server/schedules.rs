//! What a server does around the game's fixed schedules.

use bevy::ecs::schedule::ScheduleLabel;
use bevy::prelude::*;

/// Hands out the tick's commands.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct BeforeTick;

/// Gives the endpoint all that has changed.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AfterTick;

/// The steps of [`AfterTick`], in order. A message can be about an entity that came or went on its tick, and still
/// reaches a peer that is dismissed with it.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Publish {
    Spawns,
    States,
    Messages,
    Despawns,
}
