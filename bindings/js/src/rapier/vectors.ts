import type { Vector3 } from "../types/state.js";

// These serve 2D too. Its vectors have no z, and nothing reads the NaN that they get for one.

export function difference(from: Vector3, to: Vector3): Vector3 {
  return { x: to.x - from.x, y: to.y - from.y, z: to.z - from.z };
}

export function negated({ x, y, z }: Vector3): Vector3 {
  return { x: -x, y: -y, z: -z };
}

export function length({ x, y, z }: Vector3): number {
  return Math.hypot(x, y, z || 0);
}
