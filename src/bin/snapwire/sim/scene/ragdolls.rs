//! Ragdolls that are kicked, thrown and dragged by a limb.

use fastrand::Rng;
use glam::Vec3;

use super::placement::{grid, scatter, uniform};
use super::script::{Scene, Script};
use super::skeleton::{self, LIMB_ENDS, PARTS, TORSO};
use crate::sim::layout::Layout;
use crate::sim::time::{DT, TICK_RATE};
use crate::sim::world::World;

const RAGDOLLS: usize = 6;
/// The ticks from one kick, throw or drag to the next.
const PERIOD: u32 = TICK_RATE * 3 / 4;
/// A drag ends before the next begins.
const DRAG_TICKS: u32 = 3 * PERIOD - 1;
const DRAG_SPEED: f32 = 2.5;
/// The share of its distance from the hand that a dragged limb is set to cover per second.
const GRIP: f32 = 15.0;

pub fn scene(random: Rng) -> Scene {
    let mut layout = Layout::arena(10.0);
    for ragdoll in 0..RAGDOLLS {
        skeleton::add_ragdoll(&mut layout, &format!("doll{ragdoll}"), grid(ragdoll, [3, 2], 2.8, 0.02));
    }
    Scene { layout, script: Box::new(Bully { random, drag: None }), needs_drag: false }
}

struct Bully {
    random: Rng,
    drag: Option<Drag>,
}

/// An unseen hand that pulls a limb toward a goal.
struct Drag {
    limb: usize,
    hand: Vec3,
    goal: Vec3,
    until: u32,
}

impl Script for Bully {
    /// A ragdoll that is left standing exactly upright would take long to fall.
    fn start(&mut self, world: &mut dyn World) {
        for ragdoll in 0..RAGDOLLS {
            world.add_velocities(ragdoll * PARTS + TORSO, scatter(&mut self.random, 2.0), Vec3::ZERO);
        }
    }

    fn act(&mut self, tick: u32, world: &mut dyn World) {
        if tick > 0 && tick.is_multiple_of(PERIOD) {
            let first = self.random.u32(..RAGDOLLS as u32) as usize * PARTS;
            match tick / PERIOD % 3 {
                1 => self.throw(first, world),
                2 => self.grab(first, tick, world),
                _ => self.kick(first, world),
            }
        }
        self.drag.take_if(|drag| tick >= drag.until);
        if let Some(drag) = &mut self.drag {
            drag.hand = drag.hand.move_towards(drag.goal, DRAG_SPEED * DT);
            let limb = world.motion(drag.limb);
            let wanted = ((drag.hand - limb.pose.position) * GRIP).clamp_length_max(10.0);
            world.add_velocities(drag.limb, wanted - limb.velocity, Vec3::ZERO);
        }
    }
}

/// In each of these, `first` is the ragdoll's first body.
impl Bully {
    /// Strikes one part, which pulls the others along.
    fn kick(&mut self, first: usize, world: &mut dyn World) {
        let part = first + self.random.u32(..PARTS as u32) as usize;
        let blow = scatter(&mut self.random, 8.0).with_z(uniform(&mut self.random, 6.0, 12.0));
        world.add_velocities(part, blow, Vec3::ZERO);
    }

    /// Launches the whole ragdoll, tumbling about its torso.
    fn throw(&mut self, first: usize, world: &mut dyn World) {
        let launch = scatter(&mut self.random, 3.0).with_z(uniform(&mut self.random, 5.0, 8.0));
        let spin = scatter(&mut self.random, 4.0);
        let centre = world.motion(first + TORSO).pose.position;
        for part in first..first + PARTS {
            let arm = world.motion(part).pose.position - centre;
            world.add_velocities(part, launch + spin.cross(arm), spin);
        }
    }

    fn grab(&mut self, first: usize, tick: u32, world: &dyn World) {
        let limb = first + LIMB_ENDS[self.random.u32(..LIMB_ENDS.len() as u32) as usize];
        let goal = scatter(&mut self.random, 4.0).with_z(uniform(&mut self.random, 0.8, 2.2));
        self.drag =
            Some(Drag { limb, hand: world.motion(limb).pose.position, goal, until: tick + DRAG_TICKS });
    }
}
