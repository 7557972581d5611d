//! A replica's `Transform` is its true pose during a tick, and the pose to draw for the rest of the frame.
//!
//! Avian takes a `Transform` that differs from the body's pose for a move by the game. Left in place, the drawn
//! pose would drag the body back on every tick.

use bevy::prelude::*;
use snapwire::correct::Pose;

use super::avian::prelude::*;
use super::follow::Followed;
use super::{Space, from_rotation, to_rotation, to_translation};

fn placed(transform: Transform, pose: Pose<Space>) -> Transform {
    let translation = to_translation(pose.position, transform.translation);
    Transform { translation, rotation: to_rotation(pose.rotation).into(), ..transform }
}

/// Writes a pose in the world to a `Transform`, which is relative to any parent.
fn place(mut transform: Mut<Transform>, parent: Option<&GlobalTransform>, pose: Pose<Space>) {
    let local = parent.map_or(placed(*transform, pose), |parent| {
        let global = placed(parent.mul_transform(*transform).compute_transform(), pose);
        GlobalTransform::from(global).reparented_to(parent).with_scale(transform.scale)
    });
    transform.set_if_neq(local);
}

pub(super) fn draw(world: &mut World, replica: Entity, pose: Pose<Space>) {
    let parent = world.get::<ChildOf>(replica).and_then(|child| world.get(child.parent())).copied();
    if let Some(transform) = world.get_mut::<Transform>(replica) {
        place(transform, parent.as_ref(), pose);
    }
}

pub(super) fn restore(
    replicas: Query<(&mut Transform, &Position, &Rotation, Option<&ChildOf>), With<Followed>>,
    parents: Query<&GlobalTransform>,
) {
    for (transform, position, &rotation, child) in replicas {
        let parent = child.and_then(|child| parents.get(child.parent()).ok());
        place(transform, parent, Pose::new(position.0.into(), from_rotation(rotation)));
    }
}
