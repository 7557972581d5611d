// States and poses cross as rows of numbers in the wasm's memory. `wasm/src/convert/rows.rs` has the same layout.

import { memory } from "./instance.js";

/** Offsets in words of four bytes. The id and the time take two each. */
export const enum At {
  Time = 2,
  Kind = 4,
  Flags = 5,
  Position = 6,
  Rotation = 9,
  Velocities = 13,
  End = 22,
}

export const enum Kind {
  Empty,
  Body2,
  Body3,
  Mover2,
  Mover3,
}

export const enum BodyFlag {
  Asleep = 1,
  Kinematic = 2,
  /** Three bits for translation follow from here, and three for rotation. */
  FirstLock = 4,
  Locks = 63 * FirstLock,
}

export const enum MoverFlag {
  Crouching = 1,
  HasVelocity = 2,
}

export const SNAP = 1 << 8;

export let words = new Uint32Array(0);
export let floats = new Float32Array(0);
export let doubles = new Float64Array(0);

/** Views become empty when the memory grows. Returns whether they had to be made anew. */
export function renewViews(): boolean {
  if (words.length > 0) return false;
  const { buffer } = memory();
  [words, floats, doubles] = [new Uint32Array(buffer), new Float32Array(buffer), new Float64Array(buffer)];
  return true;
}
