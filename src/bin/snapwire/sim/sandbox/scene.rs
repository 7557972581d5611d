//! The sandbox's bodies, and who comes and goes when.

use glam::Vec3;

use crate::sim::layout::{Layout, Material, Shape};
use crate::sim::scene::grid;

const SIDE: f32 = 14.0;
/// Hands stay within this of the centre, so that no held body crushes another against a wall.
pub const REACH: f32 = 4.5;
/// The bodies of the scene. Those after them in the layout are spawned at run time.
pub const SCENE_BODIES: usize = 32;
/// The two bodies that a rope links.
pub const ROPE_ENDS: [usize; 2] = [0, 1];
pub const ROPE_LENGTH: f32 = 1.8;

/// The scene's bodies, then for each peer an avatar and a crate that it brings along.
pub fn layout(peers: usize) -> Layout {
    let mut layout = Layout::arena(SIDE);
    // Rapier has no rolling resistance, so only damping brings a ball to rest.
    let material =
        Material { restitution: 0.2, linear_damping: 0.2, angular_damping: 1.5, ..Material::PLAIN };
    for body in 0..SCENE_BODIES {
        let shape = if body % 5 == 4 { Shape::Ball { radius: 0.3 } } else { Shape::cube(0.6) };
        let (place, height) = if body < 24 { (body, 0.3) } else { (2 * (body - 24) + 5, 0.95) };
        layout.add_body(shape, grid(place, [6, 4], 1.5, height), material);
    }
    for peer in 0..peers {
        let (sin, cos) = (std::f32::consts::TAU * peer as f32 / peers as f32).sin_cos();
        let stand = Vec3::new(cos, sin, 0.0) * (SIDE / 2.0 - 1.0);
        layout.add_body(Shape::Ball { radius: 0.25 }, stand + Vec3::Z * 3.0, material).name =
            format!("avatar-{}", name(peer));
        layout.add_body(Shape::cube(0.8), stand + Vec3::Z * 1.5, material).name =
            format!("crate-{}", name(peer));
    }
    layout
}

pub fn name(peer: usize) -> String {
    format!("p{peer}")
}

pub fn avatar_of(peer: usize) -> usize {
    SCENE_BODIES + 2 * peer
}

pub fn crate_of(peer: usize) -> usize {
    avatar_of(peer) + 1
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Join,
    Leave,
    Crash,
}

/// Each move with its tick and peer, in order. In a star, peer 0 is the relay and stays.
pub fn schedule(peers: usize, is_star: bool, ticks: u32) -> Vec<(u32, usize, Move)> {
    let at = |percent: u64| (u64::from(ticks) * percent / 100) as u32;
    let latecomer = peers - 1;
    let leaver = if is_star { latecomer } else { 0 };
    let mut moves: Vec<_> = (0..latecomer).map(|peer| (0, peer, Move::Join)).collect();
    moves.push((at(20), latecomer, Move::Join));
    moves.extend((peers > 2).then_some((at(40), 1, Move::Crash)));
    moves.extend([(at(70), leaver, Move::Leave), (at(80), leaver, Move::Join)]);
    moves
}
