//! An eight-sided hall whose floor curves up into its walls, so that cars can drive on them.

use std::f32::consts::{FRAC_PI_2, TAU};

use glam::{Quat, Vec3};

use crate::sim::layout::Layout;

/// From the centre to where the banks begin.
pub const FLOOR_REACH: f32 = 38.0;
const BANK_RADIUS: f32 = 7.0;
const HEIGHT: f32 = 22.0;
const SIDES: u8 = 8;
/// The flat pieces that make up the curve of a bank.
const FACETS: u8 = 7;
/// Thick enough that nothing passes through in one step.
const HALF_THICKNESS: f32 = 1.0;

pub fn layout() -> Layout {
    let mut layout = Layout::default();
    let reach = FLOOR_REACH + BANK_RADIUS;
    for height in [-HALF_THICKNESS, HEIGHT + HALF_THICKNESS] {
        layout.add_block(Vec3::Z * height, Vec3::new(reach, reach, HALF_THICKNESS));
    }

    let half_width = reach * (TAU / f32::from(SIDES) / 2.0).tan();
    let slope_step = FRAC_PI_2 / f32::from(FACETS + 1);
    for side in 0..SIDES {
        let heading = Quat::from_rotation_z(TAU * f32::from(side) / f32::from(SIDES));
        let wall = Vec3::new(reach + HALF_THICKNESS, 0.0, HEIGHT / 2.0);
        let half_size = Vec3::new(HALF_THICKNESS, half_width + HALF_THICKNESS, HEIGHT / 2.0);
        layout.add_block(heading * wall, half_size).rotation = heading;

        // Each facet is a tangent of the quarter circle, and is long enough to run on behind its neighbours.
        for facet in 1..=FACETS {
            let slope = Quat::from_rotation_y(-slope_step * f32::from(facet));
            let axis = Vec3::new(FLOOR_REACH, 0.0, BANK_RADIUS);
            let centre = axis + slope * Vec3::NEG_Z * (BANK_RADIUS + HALF_THICKNESS);
            let half_size = Vec3::new(BANK_RADIUS * slope_step, half_width, HALF_THICKNESS);
            layout.add_block(heading * centre, half_size).rotation = heading * slope;
        }
    }
    layout
}
