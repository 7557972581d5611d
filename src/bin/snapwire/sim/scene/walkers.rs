//! Characters that wander, jump and crouch among walls and steps.

use std::f32::consts::TAU;

use fastrand::Rng;
use glam::{Vec2, Vec3};

use super::placement::{grid, uniform};
use super::script::{Scene, Script};
use crate::sim::layout::{Layout, Material, Shape};
use crate::sim::time::TICK_RATE;
use crate::sim::world::{Input, World};

const WALKERS: usize = 8;
/// How many ticks the jump button stays down.
const PRESS: u32 = 6;

pub fn scene(random: Rng) -> Scene {
    let mut layout = Layout::arena(20.0);
    for side in [-1.0, 1.0] {
        layout.add_block(Vec3::new(side * 6.5, side * 2.0, 1.0), Vec3::new(0.2, 3.0, 1.0));
        layout.add_block(Vec3::new(side * -2.0, side * 7.0, 1.0), Vec3::new(3.0, 0.2, 1.0));
    }
    for step in 0..4 {
        let (reach, middle) = (3.2 - 0.7 * step as f32, 0.1 + 0.2 * step as f32);
        layout.add_block(Vec3::Z * middle, Vec3::new(reach, reach, 0.1));
    }
    // A ring around the steps: a grid of nine without its centre.
    for place in (0..=WALKERS).filter(|&place| place != WALKERS / 2) {
        let shape = Shape::Walker { radius: 0.3, half_height: 0.6 };
        layout.add_body(shape, grid(place, [3, 3], 4.8, 0.95), Material::PLAIN);
    }
    Scene { layout, script: Box::new(Players { random, plans: Default::default() }), needs_drag: false }
}

struct Players {
    random: Rng,
    plans: [Plan; WALKERS],
}

#[derive(Default)]
struct Plan {
    input: Input,
    since: u32,
    until: u32,
}

impl Script for Players {
    fn act(&mut self, tick: u32, world: &mut dyn World) {
        for (walker, plan) in self.plans.iter_mut().enumerate() {
            if tick >= plan.until {
                let until = tick + self.random.u32(TICK_RATE / 2..=TICK_RATE * 2);
                *plan = Plan { input: choose_input(&mut self.random), since: tick, until };
            }
            plan.input.jump &= tick < plan.since + PRESS;
            world.set_input(walker, plan.input);
        }
    }
}

fn choose_input(random: &mut Rng) -> Input {
    let tilt = if random.f32() < 0.15 { 0.0 } else { f32::from(Input::FULL_TILT) };
    let stick = (Vec2::from_angle(uniform(random, 0.0, TAU)) * tilt).to_array().map(|axis| axis as i8);
    Input { stick, jump: random.f32() < 0.25, crouch: random.f32() < 0.1 }
}
