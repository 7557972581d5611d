//! The scenes: a layout that every peer has, and a script that only the owner runs.

pub mod cars;
mod cubes;
mod kicked;
mod machine;
mod placement;
mod platforms;
mod ragdolls;
mod route;
mod script;
mod skeleton;
mod stack;
mod walkers;

use fastrand::Rng;
pub use placement::{grid, uniform};
pub use script::{Scene, Script};

/// A scene that can run in one world.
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
    /// Six ragdolls of ten jointed bodies, kicked, thrown and dragged by a limb
    Ragdolls,
    /// Characters and crates on a ferry, a turntable and a lift, and doors that shut in their way
    Platforms,
    /// Six cars that boost, jump and flip after a ball, in an arena with banked sides
    Derby,
    /// Four players' car soccer, which is simulated on a server and clients that predict
    Cars,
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
            Self::Ragdolls => ragdolls::scene(random),
            Self::Platforms => platforms::scene(random),
            Self::Derby => cars::derby(random),
            Self::Cars => cars::scene(random),
        }
    }
}
