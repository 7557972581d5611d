import type Rapier from "@dimforge/rapier3d-compat";

import type { Vector3 } from "../types/state.js";
import { collidersOf } from "./neighbours.js";
import { difference, length } from "./vectors.js";

/** A sweep moves a ball of this share of the body's thickness, so that what the body slides along is no obstacle. */
const CORE = 0.8;

export function sweep(
  rapier: typeof Rapier,
  world: Rapier.World,
  body: Rapier.RigidBody,
  from: Vector3,
  to: Vector3,
): number {
  const solids = collidersOf(body).filter((collider) => !collider.isSensor());
  const [heaviest] = solids.sort((a, b) => b.mass() - a.mass());
  const way = difference(from, to);
  if (!heaviest || length(way) === 0 || !Number.isFinite(Math.fround(length(way) ** 2 + length(from) ** 2)))
    return 1;

  const filter = rapier.QueryFilterFlags.ONLY_FIXED | rapier.QueryFilterFlags.EXCLUDE_SENSORS;
  const groups = heaviest.collisionGroups();
  const core = new rapier.Ball(CORE * thickness(rapier, heaviest.shape));
  const hit = world.castShape(from, body.rotation(), way, core, 0, 1, false, filter, groups);
  if (hit?.time_of_impact !== 0) return hit?.time_of_impact ?? 1;
  // An owner that has only sunk into a wall is stopped by it. One that is inside, as a door in its wall is, is not.
  const ahead = world.castRay(new rapier.Ray(from, way), 1, true, filter, groups);
  return ahead && ahead.timeOfImpact > 0 ? 0 : 1;
}

/** Half of a shape's thinnest side. A mesh or a hull does not tell, so only its centre is swept. */
function thickness(rapier: typeof Rapier, shape: Rapier.Shape): number {
  if (shape instanceof rapier.Capsule) return shape.radius;
  const { radius, halfHeight, halfExtents } = shape as {
    radius?: number;
    halfHeight?: number;
    halfExtents?: Vector3;
  };
  const sides = [radius, halfHeight, halfExtents?.x, halfExtents?.y, halfExtents?.z].filter(
    (it) => it !== undefined,
  );
  return sides.length > 0 ? Math.min(...sides) : 0;
}
