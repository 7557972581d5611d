// Vectors and rotations as the short runs of numbers that the wasm gives to a bridge and takes from it.

import { checkNumber, checkObject } from "../boundary/check.js";
import type { Dimensions, Vector, Vector3 } from "../types/state.js";

/** An angle, a vector or a quaternion, by the length of the run. */
export function fromNumbers<T>(numbers: Float32Array): T {
  const [x, y, z, w] = numbers;
  if (numbers.length === 1) return x as T;
  if (numbers.length === 2) return { x, y } as T;
  return (numbers.length === 3 ? { x, y, z } : { x, y, z, w }) as T;
}

/** Always three numbers. */
export function toNumbers<D extends Dimensions>(name: string, vector: Vector<D>, dimensions: D): number[] {
  const { x, y, z } = checkObject(name, vector) as Vector3;
  return [
    checkNumber(`${name}.x`, x),
    checkNumber(`${name}.y`, y),
    dimensions === 2 ? 0 : checkNumber(`${name}.z`, z),
  ];
}
