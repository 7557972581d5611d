//! The scenes: a layout that every peer has, and a script that only the owner runs.

mod cubes;
mod kicked;
mod stack;
mod walkers;

use fastrand::Rng;
use glam::Vec3;

use super::layout::Layout;
use super::world::World;

/// A scene with one owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum SceneName {
    /// 24 bouncy balls, kicked now and then
    Balls,
    /// 200 boxes and balls, one kicked at every step
    Debris,
    /// A large cube that rolls through, blows away and pulls in 900 small ones
    Cubes,
    /// Towers and a pyramid of boxes, pelted with heavy ones
    Stack,
    /// Eight characters among walls and steps, whose input is forwarded
    Walkers,
    /// In 2D: 60 discs and boxes kicked about a pit with ramps
    Pit2d,
}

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

impl SceneName {
    pub fn build(self, seed: u64) -> Scene {
        let random = Rng::with_seed(seed);
        match self {
            Self::Balls => kicked::balls(random),
            Self::Debris => kicked::debris(random),
            Self::Cubes => cubes::scene(random),
            Self::Stack => stack::scene(random),
            Self::Walkers => walkers::scene(random),
            Self::Pit2d => kicked::pit(random),
        }
    }
}

pub fn uniform(random: &mut Rng, low: f32, high: f32) -> f32 {
    low + (high - low) * random.f32()
}

/// Uniform in ±`reach` on each axis.
pub fn scatter(random: &mut Rng, reach: f32) -> Vec3 {
    Vec3::from([(); 3].map(|()| uniform(random, -reach, reach)))
}

/// Place number `index` of a grid of this many columns and rows, centred on the origin.
pub fn grid(index: usize, [columns, rows]: [usize; 2], spacing: f32, height: f32) -> Vec3 {
    let centred = |place: usize, count: usize| (place as f32 - (count - 1) as f32 / 2.0) * spacing;
    Vec3::new(centred(index % columns, columns), centred(index / columns, rows), height)
}
