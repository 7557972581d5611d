//! What a scene is made of.

use crate::sim::layout::Layout;
use crate::sim::world::World;

pub struct Scene {
    pub layout: Layout,
    pub script: Box<dyn Script>,
    /// Rapier has no rolling resistance, so a scene with balls needs drag in order to come to rest.
    pub needs_drag: bool,
}

/// The kicks, forces and inputs of a scene.
pub trait Script {
    /// Gives the bodies their first velocities.
    fn start(&mut self, _world: &mut dyn World) {}

    /// Acts on the world before step number `tick`.
    fn act(&mut self, tick: u32, world: &mut dyn World);
}
