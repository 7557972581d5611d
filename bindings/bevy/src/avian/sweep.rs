//! Keeps a replica from being extrapolated through a wall.

use bevy::prelude::*;

use super::avian::math::Vector;
use super::avian::prelude::*;
use super::contacts::colliders_of;
use super::{Direction, ball};

/// The ball that is swept has this share of the body's thickness, so that what the body only slides along is no obstacle.
const CORE: f32 = 0.8;

/// The share of the way that the body can go before static scenery stops it, or `None` if nothing does.
pub(super) fn free_share(
    world: &World,
    spatial: &SpatialQuery,
    body: Entity,
    from: Vector,
    to: Vector,
) -> Option<f32> {
    let is_solid = |collider: Entity| world.get::<Sensor>(collider).is_none();
    let thickness =
        |collider: Entity| Some((collider, world.get::<Collider>(collider)?.shape_scaled().ccd_thickness()));
    let solids = colliders_of(world, body).filter(|&collider| is_solid(collider));
    let (collider, thickness) = solids.filter_map(thickness).max_by(|a, b| a.1.total_cmp(&b.1))?;
    let (direction, length) = Direction::new_and_length(to - from).ok()?;
    if !(from.length_squared() + length * length + thickness * thickness).is_finite() {
        return None;
    }

    let layers = |collider: Entity| world.get::<CollisionLayers>(collider).copied().unwrap_or_default();
    let is_scenery = |other: Entity| {
        let owner = world.get::<ColliderOf>(other).map(|of| of.body);
        owner != Some(body)
            && owner.and_then(|owner| world.get::<RigidBody>(owner)).is_none_or(RigidBody::is_static)
            && is_solid(other)
            && layers(other).interacts_with(layers(collider))
    };
    let filter = SpatialQueryFilter::default();
    let config =
        ShapeCastConfig { ignore_origin_penetration: true, ..ShapeCastConfig::from_max_distance(length) };
    let shape = ball(CORE * thickness);
    let hit =
        spatial.cast_shape_predicate(&shape, from, default(), direction, &config, &filter, &is_scenery)?;
    if hit.distance > 0.0 {
        return Some(hit.distance / length);
    }
    // A body that has only sunk into a wall is stopped by it. One that is inside, as a door in its wall is, is not.
    let ahead = spatial.cast_ray_predicate(from, direction, length, true, &filter, &is_scenery)?;
    (ahead.distance > 0.0).then_some(0.0)
}
