//! Finds the ground under a character, and follows it over slopes and steps.

use super::engine::geometry::{ColliderHandle, Ray};
use super::engine::math::{Pose, Vector};
use super::motor::{Mode, Motor, length};
use super::scenery::Contact;

/// How often contacts are looked up again on the way down. Only a rounded edge takes more than two.
const DROPS: usize = 6;
/// A surface whose normal points up by less than this cosine holds nothing up.
const UPRIGHT: f32 = 0.02;

/// What a character stands on.
#[derive(Clone, Copy, Debug)]
pub struct Ground {
    pub collider: ColliderHandle,
    /// Where the collider was then. The difference from its present pose carries the character.
    pub pose: Pose,
    pub point: Vector,
    pub normal: Vector,
}

/// A position, and the ground there unless it is in the air.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub position: Vector,
    pub ground: Option<Ground>,
}

/// How far down a walking character follows the ground.
pub fn snap_reach(motor: &Motor) -> f32 {
    let snap = motor.controller.snap_to_ground.map_or(0.0, |snap| length(snap, motor.height));
    snap.max(motor.skin * 3.0)
}

/// Walks by a horizontal `motion` from a place on the ground.
pub fn walk(motor: &Motor, from: Vector, ground: &Ground, motion: Vector) -> Place {
    let position = motor.slide(from, motion, Mode::Walk).position;
    let progress = |to: Vector| (to - from).dot(motion.normalize_or_zero());
    if progress(position) < motion.length() - motor.slop()
        && let Some(above) = step_up(motor, from, ground, motion)
        && progress(above.position) > progress(position) + motor.slop()
    {
        return above;
    }
    settle(motor, position, snap_reach(motor))
}

/// Lowers the shape by up to `reach` onto the ground, where the edge of a step counts too.
pub fn settle(motor: &Motor, position: Vector, reach: f32) -> Place {
    lower(motor, position, reach, |contact| step_top(motor, contact))
}

/// Finds the ground that a falling shape has reached. It slides off an edge rather than hang on it.
pub fn land(motor: &Motor, position: Vector) -> Place {
    lower(motor, position, motor.skin / 2.0, |_| None)
}

fn lower(motor: &Motor, from: Vector, reach: f32, top_of: impl Fn(&Contact) -> Option<Vector>) -> Place {
    let mut dropped = 0.0;
    for _ in 0..DROPS {
        let position = from - motor.up * dropped;
        let contacts = motor.scenery.contacts(position, motor.skin * 2.0 + reach - dropped);
        let below = || contacts.iter().filter(|contact| contact.normal.dot(motor.up) > UPRIGHT);
        let gap = |contact: &Contact| contact.distance - motor.skin;
        if below().any(|contact| gap(contact) <= motor.slop()) {
            let near: Vec<_> = contacts.iter().filter(|contact| gap(contact) <= motor.skin).collect();
            if let Some(ground) = support(motor, &near, &top_of) {
                return Place { position, ground: Some(ground) };
            }
            break;
        }
        match below().map(|contact| gap(contact) / contact.normal.dot(motor.up)).reduce(f32::min) {
            Some(drop) if dropped + drop <= reach => dropped += drop,
            _ => break,
        }
    }
    Place { position: from, ground: None }
}

/// The best footing among the contacts that touch the shape.
fn support(motor: &Motor, near: &[&Contact], top_of: impl Fn(&Contact) -> Option<Vector>) -> Option<Ground> {
    let rise = |contact: &Contact| contact.normal.dot(motor.up);
    let flattest = near.iter().max_by(|a, b| rise(a).total_cmp(&rise(b)))?;
    // Two steep slopes that face each other hold it as well as a floor does.
    let wedge = || {
        let mut between = near.iter().map(|other| other.normal + flattest.normal);
        between.find_map(|sum| {
            sum.try_normalize().filter(|&normal| sum.dot(motor.up) > UPRIGHT && motor.can_stand_on(normal))
        })
    };
    let is_floor = motor.can_stand_on(flattest.normal);
    let normal = if is_floor { flattest.normal } else { top_of(flattest).or_else(wedge)? };
    let pose = motor.scenery.pose_of(flattest.collider)?;
    Some(Ground { collider: flattest.collider, pose, point: flattest.point, normal })
}

/// The normal on top of a step, if the contact is at the edge of one that may be climbed.
fn step_top(motor: &Motor, contact: &Contact) -> Option<Vector> {
    let autostep = motor.controller.autostep?;
    let is_dynamic = motor.scenery.body_of(contact.collider).is_some_and(|body| body.is_dynamic());
    if is_dynamic && !autostep.include_dynamic_bodies {
        return None;
    }
    let inward = -motor.horizontal(contact.normal).normalize_or_zero();
    let ray = Ray::new(contact.point + (inward + motor.up * 2.0) * motor.skin, -motor.up);
    let normal = motor.scenery.normal_along(contact.collider, &ray, motor.skin * 4.0)?;
    motor.can_stand_on(normal).then_some(normal)
}

/// Tries the same move over a step: up, forward and down again.
fn step_up(motor: &Motor, from: Vector, ground: &Ground, motion: Vector) -> Option<Place> {
    let autostep = motor.controller.autostep?;
    let max_height = length(autostep.max_height, motor.height) + motor.skin;
    let heading = motion.try_normalize()?;
    let raised = motor.slide(from, motor.up * max_height, Mode::Fly).position;
    // A flat foot has to cross the gap that it keeps before it is over the step.
    let ahead = motor.slide(raised, heading * motion.length().max(motor.skin * 1.5), Mode::Walk).position;
    let place = settle(motor, ahead, max_height + motor.skin);
    let top = place.ground?;

    let body = motor.scenery.body_of(top.collider);
    let is_allowed = autostep.include_dynamic_bodies || !body.is_some_and(|body| body.is_dynamic());
    let is_low = (top.point - ground.point).dot(motor.up) <= max_height;
    let width = length(autostep.min_width, motor.width);
    let is_wide = || {
        let room = motor.slide(raised, heading * width, Mode::Walk).position - raised;
        // A wall beside the stairs turns the move aside, which is no lack of room.
        let way = motor.horizontal(ahead - raised).normalize_or_zero();
        room.dot(way) >= width * way.dot(heading) - motor.skin
    };
    (is_allowed && is_low && is_wide()).then_some(place)
}
