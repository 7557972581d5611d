import { batch_address, given_address } from "#wasm";

import type {
  AxisLocks,
  BodyState,
  Dimensions,
  MoverState,
  Quaternion,
  StateInit,
  Vector3,
} from "../types/state.js";
import { guard, keepFailure } from "./callback.js";
import { checkArray, checkFlag, checkKeys, checkNumber, checkObject, wrongArgument } from "./check.js";
import { At, BodyFlag, doubles, floats, Kind, MoverFlag, renewViews, words } from "./row-layout.js";

const ZERO: Vector3 = { x: 0, y: 0, z: 0 };
const IDENTITY: Quaternion = { ...ZERO, w: 1 };

const BODY_KEYS = [
  "kind",
  "position",
  "rotation",
  "linearVelocity",
  "angularVelocity",
  "asleep",
  "kinematic",
  "locks",
];
const MOVER_KEYS = ["kind", "position", "rotation", "fallVelocity", "airVelocity", "crouching", "velocity"];
const BATCH_ROWS = 64;

let givenRow: number | undefined;
let firstBatchRow: number | undefined;
let isWriting = false;

/** Checks a state, and writes it as the row for the next call into the wasm. Without one, that is an empty state. */
export function writeState<D extends Dimensions>(state: StateInit<D> | undefined, dimensions: D): void {
  const row = (givenRow ??= given_address() / 4);
  renewViews();
  // If a getter of the caller's makes the memory grow, what was written after that is lost.
  do {
    if (state === undefined) words[row + At.Kind] = Kind.Empty;
    else writeAny(row, checkObject("state", state) as StateInit, dimensions === 2);
  } while (renewViews());
}

/** Writes states a batch at a time, and has `take` hand each to the wasm. Faults are kept, as a callback's are. */
export function writeBatches<D extends Dimensions>(
  states: readonly { id: number; state: StateInit<D> }[],
  dimensions: D,
  take: (count: number) => void,
): void {
  checkArray("states", states);
  const first = (firstBatchRow ??= batch_address() / 4);
  for (let start = 0; start < states.length; start += BATCH_ROWS) {
    const end = Math.min(start + BATCH_ROWS, states.length);
    let count: number;
    renewViews();
    do {
      count = 0;
      for (let index = start; index < end; index++) {
        try {
          const { id, state } = checkObject("each of states", states[index]);
          const row = first + At.End * count;
          doubles[row / 2] = checkNumber("id", id);
          writeAny(row, checkObject("state", state) as StateInit, dimensions === 2);
          count++;
        } catch (error) {
          keepFailure(error);
        }
      }
    } while (renewViews());
    guard(undefined, () => take(count));
  }
}

function writeAny(row: number, state: StateInit, is2d: boolean): void {
  if (isWriting)
    throw new Error("a getter of a state cannot capture or set another, which would overwrite it");
  isWriting = true;
  try {
    writeParts(row, state, is2d);
  } finally {
    isWriting = false;
  }
}

function writeParts(row: number, state: StateInit, is2d: boolean): void {
  writeVector(row + At.Position, "position", checkObject("position", state.position), is2d);
  if (is2d) writeNumber(row + At.Rotation, "rotation", state.rotation);
  else writeQuaternion(row + At.Rotation, state.rotation);
  if (state.kind === "mover") writeMover(row, state, is2d);
  else if (state.kind === undefined || state.kind === "body") writeBody(row, state, is2d);
  else throw wrongArgument("kind", '"body" or "mover"', state.kind);
}

function writeBody(row: number, body: Partial<BodyState>, is2d: boolean): void {
  // A part that seems to be left out may be there under an engine's own name for it.
  if (
    body.rotation === undefined ||
    body.linearVelocity === undefined ||
    body.angularVelocity === undefined
  ) {
    checkKeys("a body's state", body, BODY_KEYS);
  }
  writeVector(row + At.Velocities, "linearVelocity", body.linearVelocity, is2d);
  if (is2d) writeNumber(row + At.Velocities + 3, "angularVelocity", body.angularVelocity);
  else writeVector(row + At.Velocities + 3, "angularVelocity", body.angularVelocity, false);
  words[row + At.Kind] = is2d ? Kind.Body2 : Kind.Body3;
  words[row + At.Flags] =
    flag("asleep", body.asleep, BodyFlag.Asleep) |
    flag("kinematic", body.kinematic, BodyFlag.Kinematic) |
    (body.locks === undefined ? 0 : lockFlags(body.locks));
}

function writeMover(row: number, mover: Partial<MoverState>, is2d: boolean): void {
  if (mover.rotation === undefined || mover.fallVelocity === undefined || mover.airVelocity === undefined) {
    checkKeys("a mover's state", mover, MOVER_KEYS);
  }
  writeVector(row + At.Velocities, "fallVelocity", mover.fallVelocity, is2d);
  writeVector(row + At.Velocities + 3, "airVelocity", mover.airVelocity, is2d);
  writeVector(row + At.Velocities + 6, "velocity", mover.velocity, is2d);
  words[row + At.Kind] = is2d ? Kind.Mover2 : Kind.Mover3;
  words[row + At.Flags] =
    flag("crouching", mover.crouching, MoverFlag.Crouching) | (mover.velocity ? MoverFlag.HasVelocity : 0);
}

function writeNumber(at: number, name: string, value: unknown = 0): void {
  if (typeof value !== "number") throw wrongArgument(name, "a number in 2D", value);
  floats[at] = value;
}

function writeVector(at: number, name: string, vector: Vector3 = ZERO, is2d: boolean): void {
  const { x, y, z } = checkObject(name, vector);
  if (typeof x !== "number" || typeof y !== "number" || !(is2d || typeof z === "number")) {
    throw wrongAxes(name, vector, is2d ? "xy" : "xyz");
  }
  floats[at] = x;
  floats[at + 1] = y;
  floats[at + 2] = is2d ? 0 : z;
}

/** It does not share `writeVector`, which is quicker while it sees objects of one shape. */
function writeQuaternion(at: number, rotation: Quaternion = IDENTITY): void {
  const { x, y, z, w } = checkObject("rotation", rotation);
  if (typeof x !== "number" || typeof y !== "number" || typeof z !== "number" || typeof w !== "number") {
    throw wrongAxes("rotation", rotation, "xyzw");
  }
  floats[at] = x;
  floats[at + 1] = y;
  floats[at + 2] = z;
  floats[at + 3] = w;
}

function wrongAxes(name: string, vector: object, axes: string): TypeError {
  const values = vector as Record<string, unknown>;
  const axis = [...axes].find((axis) => typeof values[axis] !== "number") ?? "x";
  const expected = axis === "z" ? "a number, unless `dimensions` is 2" : "a number";
  return wrongArgument(`${name}.${axis}`, expected, values[axis]);
}

function flag(name: string, value: boolean | undefined, bit: number): number {
  return value !== undefined && checkFlag(name, value) ? bit : 0;
}

function lockFlags(locks: AxisLocks): number {
  const axes = (name: keyof AxisLocks, first: number): number => {
    const { x, y, z } = checkObject(`locks.${name}`, checkObject("locks", locks)[name]);
    return flag("a lock", x, first) | flag("a lock", y, first << 1) | flag("a lock", z, first << 2);
  };
  return axes("translation", BodyFlag.FirstLock) | axes("rotation", BodyFlag.FirstLock << 3);
}
