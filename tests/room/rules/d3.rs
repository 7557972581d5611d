#[path = "groups.rs"]
mod groups;
#[path = "handovers.rs"]
mod handovers;
#[path = "invented_motion.rs"]
mod invented_motion;
#[path = "one_tick.rs"]
mod one_tick;
#[path = "right_replicas.rs"]
mod right_replicas;
#[path = "scenery.rs"]
mod scenery;

use crate::game::d3 as game;
