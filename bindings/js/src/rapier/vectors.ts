import type { Quaternion, Vector3 } from "../types/state.js";

// All but `transformed` serve 2D too. Its vectors have no z, and nothing reads the NaN that they get for one.

export function difference(from: Vector3, to: Vector3): Vector3 {
  return { x: to.x - from.x, y: to.y - from.y, z: to.z - from.z };
}

export function negated({ x, y, z }: Vector3): Vector3 {
  return { x: -x, y: -y, z: -z };
}

export function length({ x, y, z }: Vector3): number {
  return Math.hypot(x, y, z || 0);
}

/** A point of a body's frame, in the world. */
export function transformed(point: Vector3, position: Vector3, rotation: Quaternion): Vector3 {
  const once = cross(rotation, point);
  const twice = cross(rotation, once);
  const along = (axis: keyof Vector3): number =>
    position[axis] + point[axis] + 2 * (rotation.w * once[axis] + twice[axis]);
  return { x: along("x"), y: along("y"), z: along("z") };
}

function cross(a: Vector3, b: Vector3): Vector3 {
  return { x: a.y * b.z - a.z * b.y, y: a.z * b.x - a.x * b.z, z: a.x * b.y - a.y * b.x };
}
