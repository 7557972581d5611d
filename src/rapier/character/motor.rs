//! Moves a shape through scenery, in strides too short to pass through anything.
//!
//! Rapier's `move_shape` is not used. It sticks to kinematic floors, wobbles at rest and loses a step now and
//! then, so an owner and a replica that start a millimetre apart would not stay together.

use super::engine::control::{CharacterLength, KinematicCharacterController};
use super::engine::geometry::Shape;
use super::engine::math::{Rotation, Vector};
use super::engine::pipeline::QueryPipeline;
use super::scenery::{Contact, Scenery, Solids};

/// The most strides in one move, which bounds the time that an absurd velocity takes.
const MAX_STRIDES: f32 = 256.0;
/// How often contacts are looked up again after a push.
const PUSHES: usize = 4;
/// How often each contact is visited to find a push that suits them all.
const ITERATIONS: usize = 12;
/// A surface whose normal points down by more than this cosine ends a jump.
const CEILING_SLOPE: f32 = 0.7;
/// Keeps rounding from deciding about a slope of exactly the steepest angle, in radians.
const ANGLE_MARGIN: f32 = 0.002;

/// A character's shape and settings among the scenery of one step.
#[derive(Clone, Copy)]
pub struct Motor<'a> {
    pub scenery: Scenery<'a>,
    pub controller: &'a KinematicCharacterController,
    pub up: Vector,
    pub gravity: Vector,
    pub height: f32,
    pub width: f32,
    /// How far the shape reaches below its position.
    pub leg: f32,
    /// The gap that is kept to the scenery.
    pub skin: f32,
    /// The longest move that cannot take the shape's middle across a surface.
    pub stride: f32,
}

/// How a move reacts to a surface that is too steep to climb.
#[derive(Clone, Copy)]
pub enum Mode {
    /// It slides along the surface in any direction.
    Fly,
    /// It treats the surface as an upright wall.
    Walk,
}

/// Where a move ended, and what it met.
#[derive(Clone, Copy, Default)]
pub struct Moved {
    pub position: Vector,
    pub hit_ceiling: bool,
    /// Whether something that moves pushed it sideways.
    pub was_pushed: bool,
    /// Whether it still overlaps something.
    pub is_stuck: bool,
}

impl<'a> Motor<'a> {
    pub fn new(
        controller: &'a KinematicCharacterController,
        queries: &QueryPipeline<'a>,
        shape: &'a dyn Shape,
        rotation: Rotation,
        gravity: Vector,
    ) -> Self {
        let up = controller.up.normalize_or(Vector::Y);
        let bounds = shape.compute_local_aabb();
        let height = bounds.extents().dot(up.abs());
        let skin = length(controller.offset, height).max(height * 1e-3);
        Self {
            scenery: Scenery { queries: *queries, shape, rotation, solids: Solids::All },
            controller,
            up,
            gravity,
            height,
            width: (bounds.extents() - up.abs() * height).length(),
            leg: height / 2.0 - bounds.center().dot(up),
            skin,
            stride: (bounds.half_extents().min_element() / 2.0).max(skin),
        }
    }

    pub fn among(&self, solids: Solids) -> Self {
        Self { scenery: Scenery { solids, ..self.scenery }, ..*self }
    }

    /// The error in the gap that is left alone, so that a character at rest does not move at all.
    pub fn slop(&self) -> f32 {
        self.skin / 16.0
    }

    pub fn horizontal(&self, vector: Vector) -> Vector {
        vector - self.up * vector.dot(self.up)
    }

    pub fn is_flatter_than(&self, normal: Vector, angle: f32) -> bool {
        normal.dot(self.up) >= (angle + ANGLE_MARGIN).min(1.55).cos()
    }

    pub fn can_stand_on(&self, normal: Vector) -> bool {
        let controller = self.controller;
        self.is_flatter_than(normal, controller.max_slope_climb_angle.max(controller.min_slope_slide_angle))
    }

    /// Whether the shape overlaps nothing by more than `depth`.
    pub fn fits(&self, position: Vector, depth: f32) -> bool {
        self.scenery.contacts(position, 0.0).iter().all(|contact| contact.distance >= -depth)
    }

    /// Moves by `motion`, sliding along whatever is in the way.
    pub fn slide(&self, from: Vector, motion: Vector, mode: Mode) -> Moved {
        let mut moved = Moved { position: from, ..Moved::default() };
        let strides = (motion.length() / self.stride).ceil();
        if !(strides > 0.0 && strides.is_finite()) {
            return moved;
        }
        let stride = motion / strides;
        for _ in 0..strides.min(MAX_STRIDES) as usize {
            let next = self.push_out(moved.position + stride, mode, stride);
            moved.hit_ceiling |= next.hit_ceiling;
            // It may not enter a gap that is too narrow, but it may leave one.
            if next.is_stuck && self.fits(moved.position, 0.0) {
                break;
            }
            moved.position = next.position;
        }
        moved
    }

    /// Gets out of whatever has moved into the shape.
    pub fn separate(&self, position: Vector, mode: Mode) -> Moved {
        self.push_out(position, mode, Vector::ZERO)
    }

    fn push_out(&self, position: Vector, mode: Mode, heading: Vector) -> Moved {
        let mut moved = Moved { position, ..Moved::default() };
        for round in 0..=PUSHES {
            let contacts = self.scenery.contacts(moved.position, self.skin + self.stride);
            let mut too_close = contacts.iter().filter(|at| at.distance < self.skin - self.slop()).peekable();
            if too_close.peek().is_none() {
                break;
            }
            if round == PUSHES {
                moved.is_stuck = too_close.any(|contact| contact.distance < self.skin / 2.0);
                break;
            }
            for contact in too_close {
                moved.hit_ceiling |= contact.normal.dot(self.up) < -CEILING_SLOPE;
                moved.was_pushed |= contact.is_moving && !self.can_stand_on(contact.normal);
            }
            moved.position += self.push(&contacts, mode, heading).clamp_length_max(self.stride);
        }
        moved
    }

    /// The move that restores the gap at every contact.
    fn push(&self, contacts: &[Contact], mode: Mode, heading: Vector) -> Vector {
        let mut push = Vector::ZERO;
        // Still scenery has the last word, so that a door cannot press a character through a wall.
        for is_last in [false, true] {
            for _ in 0..ITERATIONS {
                for contact in contacts.iter().filter(|contact| !(is_last && contact.is_moving)) {
                    let depth = self.skin - contact.distance - push.dot(contact.normal);
                    if depth > 0.0 {
                        let way = self.way_out(contact.normal, mode, heading);
                        push += way * (depth / way.dot(contact.normal));
                    }
                }
            }
        }
        push
    }

    fn way_out(&self, normal: Vector, mode: Mode, heading: Vector) -> Vector {
        let (sideways, back) = (self.horizontal(normal), -heading.normalize_or_zero());
        match mode {
            // A floor pushes straight up, so that nothing slips on it.
            Mode::Fly if self.can_stand_on(normal) => self.up,
            Mode::Walk if self.is_flatter_than(normal, self.controller.max_slope_climb_angle) => self.up,
            Mode::Walk if !self.controller.slide && back.dot(normal) > 0.05 => back,
            Mode::Walk if sideways.length() > 0.2 => sideways,
            _ => normal,
        }
    }
}

/// One of the controller's lengths, for a shape of this size.
pub fn length(length: CharacterLength, size: f32) -> f32 {
    match length {
        CharacterLength::Relative(share) => share * size,
        CharacterLength::Absolute(length) => length,
    }
}
