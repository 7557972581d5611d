//! Random values and grids, for laying scenes out.

use fastrand::Rng;
use glam::Vec3;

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
