// States and poses cross as rows of numbers in the wasm's memory. `wasm/src/convert/rows.rs` has the same layout.

import { rows_address } from "#wasm";

import type { AxisLocks, Dimensions, Pose, Quaternion, State, StateInit, Vector3 } from "../types/state.js";
import { checkFlag, checkObject, wrongArgument } from "./check.js";
import { memory } from "./instance.js";

// In words of four bytes. The id and the time take two each.
const ROW = 22;
const TIME = 2;
const KIND = 4;
const FLAGS = 5;
const POSITION = 6;
const ROTATION = 9;
const VELOCITIES = 13;

const EMPTY = 0;
const BODY_2 = 1;
const BODY_3 = 2;
const MOVER_2 = 3;
const MOVER_3 = 4;

const ASLEEP = 1;
const KINEMATIC = 2;
const FIRST_LOCK = 4;
const LOCKS = 63 * FIRST_LOCK;
const CROUCHING = 1;
const HAS_VELOCITY = 2;
const SNAP = 1 << 8;

let words = new Uint32Array(0);
let floats = new Float32Array(0);
let doubles = new Float64Array(0);

/** The word at which the rows begin, until the next call into the wasm. */
export function firstRow(): number {
  // Views become empty when the memory grows.
  if (words.length === 0) {
    const { buffer } = memory();
    [words, floats, doubles] = [new Uint32Array(buffer), new Float32Array(buffer), new Float64Array(buffer)];
  }
  return rows_address() / 4;
}

/** Reads the rows that the last call has left. `read` must not call into the wasm. */
export function readRows<T>(count: number, read: (row: number, index: number) => T): T[] {
  const first = firstRow();
  const all = new Array<T>(count);
  for (let index = 0; index < count; index++) all[index] = read(first + ROW * index, index);
  return all;
}

export function readId(row: number): number {
  return doubles[row / 2]!;
}

export function readTime(row: number): number {
  return doubles[(row + TIME) / 2]!;
}

export function readSnap(row: number): boolean {
  return (words[row + FLAGS]! & SNAP) !== 0;
}

export function readPose<D extends Dimensions>(row: number): Pose<D> {
  const is2d = words[row + KIND] === BODY_2;
  return { position: readVector(row + POSITION, is2d), rotation: readRotation(row, is2d) } as Pose<D>;
}

export function readState<D extends Dimensions>(row: number): State<D> | undefined {
  const kind = words[row + KIND];
  if (kind === EMPTY) return undefined;
  const flags = words[row + FLAGS]!;
  const is2d = kind === BODY_2 || kind === MOVER_2;
  const position = readVector(row + POSITION, is2d);
  const rotation = readRotation(row, is2d);
  if (kind === BODY_2 || kind === BODY_3) {
    const body = {
      kind: "body",
      position,
      rotation,
      linearVelocity: readVector(row + VELOCITIES, is2d),
      angularVelocity: is2d ? floats[row + VELOCITIES + 3] : readVector(row + VELOCITIES + 3, false),
      asleep: (flags & ASLEEP) !== 0,
      kinematic: (flags & KINEMATIC) !== 0,
    };
    return (flags & LOCKS ? { ...body, locks: readLocks(flags) } : body) as State<D>;
  }
  const mover = {
    kind: "mover",
    position,
    rotation,
    fallVelocity: readVector(row + VELOCITIES, is2d),
    airVelocity: readVector(row + VELOCITIES + 3, is2d),
    crouching: (flags & CROUCHING) !== 0,
  };
  return (
    flags & HAS_VELOCITY ? { ...mover, velocity: readVector(row + VELOCITIES + 6, is2d) } : mover
  ) as State<D>;
}

function readVector(at: number, is2d: boolean): unknown {
  const x = floats[at];
  const y = floats[at + 1];
  return is2d ? { x, y } : { x, y, z: floats[at + 2] };
}

function readRotation(row: number, is2d: boolean): unknown {
  const at = row + ROTATION;
  return is2d ? floats[at] : { x: floats[at], y: floats[at + 1], z: floats[at + 2], w: floats[at + 3] };
}

function readLocks(flags: number): AxisLocks {
  const axes = (first: number): AxisLocks["rotation"] => ({
    x: (flags & first) !== 0,
    y: (flags & (first << 1)) !== 0,
    z: (flags & (first << 2)) !== 0,
  });
  return { translation: axes(FIRST_LOCK), rotation: axes(FIRST_LOCK << 3) };
}

// A row is drafted here, since a getter of the caller's could move the real one while it is half written.
const draftWords = new Uint32Array(ROW);
const draft = new Float32Array(draftWords.buffer);

/** Checks a state, and writes it as the first row for the next call. Without one, the row is an empty state. */
export function writeState<D extends Dimensions>(state: StateInit<D> | undefined, dimensions: D): void {
  if (state === undefined) draftWords[KIND] = EMPTY;
  else draftState(checkObject("state", state) as StateInit, dimensions === 2);
  const row = firstRow();
  words.set(draftWords, row);
}

function draftState(state: StateInit, is2d: boolean): void {
  draftVector(POSITION, "position", checkObject("position", state.position), is2d);
  if (is2d) draftNumber(ROTATION, "rotation", state.rotation);
  else draftQuaternion(state.rotation);
  if (state.kind === "mover") {
    draftVector(VELOCITIES, "fallVelocity", state.fallVelocity, is2d);
    draftVector(VELOCITIES + 3, "airVelocity", state.airVelocity, is2d);
    draftVector(VELOCITIES + 6, "velocity", state.velocity, is2d);
    draftWords[KIND] = is2d ? MOVER_2 : MOVER_3;
    draftWords[FLAGS] = flag("crouching", state.crouching, CROUCHING) | (state.velocity ? HAS_VELOCITY : 0);
    return;
  }
  if (state.kind !== undefined && state.kind !== "body")
    throw wrongArgument("kind", '"body" or "mover"', state.kind);
  draftVector(VELOCITIES, "linearVelocity", state.linearVelocity, is2d);
  if (is2d) draftNumber(VELOCITIES + 3, "angularVelocity", state.angularVelocity);
  else draftVector(VELOCITIES + 3, "angularVelocity", state.angularVelocity, false);
  draftWords[KIND] = is2d ? BODY_2 : BODY_3;
  draftWords[FLAGS] =
    flag("asleep", state.asleep, ASLEEP) |
    flag("kinematic", state.kinematic, KINEMATIC) |
    lockFlags(state.locks);
}

const ZERO: Vector3 = { x: 0, y: 0, z: 0 };
const IDENTITY: Quaternion = { ...ZERO, w: 1 };

function draftNumber(at: number, name: string, value: unknown = 0): void {
  if (typeof value !== "number") throw wrongArgument(name, "a number in 2D", value);
  draft[at] = value;
}

function draftVector(at: number, name: string, vector: Vector3 = ZERO, is2d: boolean): void {
  const { x, y, z } = checkObject(name, vector);
  if (typeof x !== "number" || typeof y !== "number" || !(is2d || typeof z === "number")) {
    throw wrongAxes(name, vector, is2d ? "xy" : "xyz");
  }
  draft[at] = x;
  draft[at + 1] = y;
  draft[at + 2] = is2d ? 0 : z;
}

function draftQuaternion(rotation: Quaternion = IDENTITY): void {
  draftVector(ROTATION, "rotation", rotation, false);
  if (typeof rotation.w !== "number") throw wrongAxes("rotation", rotation, "w");
  draft[ROTATION + 3] = rotation.w;
}

function wrongAxes(name: string, vector: object, axes: string): TypeError {
  const values = vector as Record<string, unknown>;
  const axis = [...axes].find((axis) => typeof values[axis] !== "number") ?? "x";
  return wrongArgument(
    `${name}.${axis}`,
    axis === "z" ? "a number, unless `dimensions` is 2" : "a number",
    values[axis],
  );
}

function flag(name: string, value: boolean | undefined, bit: number): number {
  return value !== undefined && checkFlag(name, value) ? bit : 0;
}

function lockFlags(locks: AxisLocks | undefined): number {
  if (locks === undefined) return 0;
  const axes = (name: keyof AxisLocks, first: number): number => {
    const { x, y, z } = checkObject(`locks.${name}`, checkObject("locks", locks)[name]);
    return flag("a lock", x, first) | flag("a lock", y, first << 1) | flag("a lock", z, first << 2);
  };
  return axes("translation", FIRST_LOCK) | axes("rotation", FIRST_LOCK << 3);
}

/** Adds its state, from the first row, to an entity that the wasm has just described. */
export function withState<E extends { state: unknown }>(entity: unknown): E | undefined {
  return entity === undefined
    ? undefined
    : (Object.assign(entity as E, { state: readState(firstRow()) }) as E);
}
