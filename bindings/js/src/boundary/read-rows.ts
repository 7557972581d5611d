import { published_address } from "#wasm";

import type { AxisLocks, Dimensions, Pose, State } from "../types/state.js";
import { At, BodyFlag, doubles, floats, Kind, MoverFlag, renewViews, SNAP, words } from "./row-layout.js";

/** The word at which the published rows begin, until the next call into the wasm. */
export function firstRow(): number {
  renewViews();
  return published_address() / 4;
}

/** Reads the rows that the last call has published. `read` must not call into the wasm. */
export function readRows<T>(count: number, read: (row: number, index: number) => T): T[] {
  const first = firstRow();
  const all = new Array<T>(count);
  for (let index = 0; index < count; index++) all[index] = read(first + At.End * index, index);
  return all;
}

/** Adds its state to an entity that the wasm has just described. */
export function withState<E extends { state: unknown }>(entity: unknown): E | undefined {
  return entity === undefined ? undefined : Object.assign(entity as E, { state: readState(firstRow()) });
}

export function readId(row: number): number {
  return doubles[row / 2]!;
}

export function readTime(row: number): number {
  return doubles[(row + At.Time) / 2]!;
}

export function readSnap(row: number): boolean {
  return (words[row + At.Flags]! & SNAP) !== 0;
}

export function readPose<D extends Dimensions>(row: number): Pose<D> {
  const is2d = words[row + At.Kind] === Kind.Body2;
  return { position: readVector(row + At.Position, is2d), rotation: readRotation(row, is2d) } as Pose<D>;
}

export function readState<D extends Dimensions>(row: number): State<D> | undefined {
  const kind = words[row + At.Kind] as Kind;
  if (kind === Kind.Empty) return undefined;
  const isBody = kind === Kind.Body2 || kind === Kind.Body3;
  return (isBody ? readBody(row, kind === Kind.Body2) : readMover(row, kind === Kind.Mover2)) as State<D>;
}

function readBody(row: number, is2d: boolean): unknown {
  const flags = words[row + At.Flags]!;
  const body = {
    kind: "body",
    position: readVector(row + At.Position, is2d),
    rotation: readRotation(row, is2d),
    linearVelocity: readVector(row + At.Velocities, is2d),
    angularVelocity: is2d ? floats[row + At.Velocities + 3] : readVector(row + At.Velocities + 3, false),
    asleep: (flags & BodyFlag.Asleep) !== 0,
    kinematic: (flags & BodyFlag.Kinematic) !== 0,
  };
  return flags & BodyFlag.Locks ? { ...body, locks: readLocks(flags) } : body;
}

function readMover(row: number, is2d: boolean): unknown {
  const flags = words[row + At.Flags]!;
  const mover = {
    kind: "mover",
    position: readVector(row + At.Position, is2d),
    rotation: readRotation(row, is2d),
    fallVelocity: readVector(row + At.Velocities, is2d),
    airVelocity: readVector(row + At.Velocities + 3, is2d),
    crouching: (flags & MoverFlag.Crouching) !== 0,
  };
  return flags & MoverFlag.HasVelocity
    ? { ...mover, velocity: readVector(row + At.Velocities + 6, is2d) }
    : mover;
}

function readVector(at: number, is2d: boolean): unknown {
  const x = floats[at];
  const y = floats[at + 1];
  return is2d ? { x, y } : { x, y, z: floats[at + 2] };
}

function readRotation(row: number, is2d: boolean): unknown {
  const at = row + At.Rotation;
  return is2d ? floats[at] : { x: floats[at], y: floats[at + 1], z: floats[at + 2], w: floats[at + 3] };
}

function readLocks(flags: number): AxisLocks {
  const axes = (first: number): AxisLocks["rotation"] => ({
    x: (flags & first) !== 0,
    y: (flags & (first << 1)) !== 0,
    z: (flags & (first << 2)) !== 0,
  });
  return { translation: axes(BodyFlag.FirstLock), rotation: axes(BodyFlag.FirstLock << 3) };
}
