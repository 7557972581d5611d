// Splits an item into the motion that the codec compresses and the rest, and joins the two again.

import type { Dimensions, Entity, Quaternion, State, Vector } from "../index.js";
import { type Flush, isKeyed, type Item, type Keyed } from "./messages.js";

type AnyState = State<Dimensions>;

export interface Parts {
  dimensions: Dimensions;
  state: AnyState;
  /** The item's other keys, with the other keys of its state under `s`. A plain body at epoch 0 has none. */
  rest: Keyed | undefined;
}

// The engine's steps in one unit.
const LINEAR = 1e3;
const ANGULAR = 1e5;

/** The engine's own precision. */
export const ENGINE_PROFILE = {
  position: 1 / LINEAR,
  rotation: 1 / ANGULAR,
  linearVelocity: 1 / LINEAR,
  angularVelocity: 1 / LINEAR,
};

const ITEM_KEYS = ["id", "owner", "epoch", "seq", "ts", "s"];
const STATE_KEYS = { body: ["p", "r", "lv", "av", "s"], mover: ["p", "r", "fv", "ahv", "crouch", "v"] };

/** Gives nothing unless its state is exactly a body's or a character's, apart from further keys. */
export function split(item: Item): Parts | undefined {
  if (!isKeyed(item.s)) return undefined;
  const dimensions = typeof item.s.r === "number" ? 2 : 3;
  const state = readState(item.s, dimensions);
  if (!state) return undefined;
  let rest = without(item, ITEM_KEYS);
  const furtherState = without(item.s, STATE_KEYS[state.kind]);
  if (furtherState) rest = { ...rest, s: furtherState };
  if (item.epoch !== 0) rest = { ...rest, epoch: item.epoch };
  return { dimensions, state, rest };
}

/** Gives nothing for an entity that `split` cannot have made. */
export function join(entity: Entity<Dimensions>, owner: string, { seq, ts }: Flush): Item | undefined {
  const { epoch = 0, s, ...rest } = isKeyed(entity.data) ? entity.data : {};
  if (!entity.state || typeof epoch !== "number") return undefined;
  const state = Object.assign(writeState(entity.state), s);
  return { ...rest, id: entity.name, owner, epoch, seq, ts, s: state };
}

/** Whether the state is the same at any time, as a replica has no velocity to advance it by. */
export function isResting(state: AnyState): boolean {
  if (state.kind === "body") {
    return state.asleep || (isZero(state.linearVelocity) && isZero(state.angularVelocity));
  }
  if (state.velocity) return isZero(state.velocity);
  const air = Object.values(state.airVelocity);
  return Object.values(state.fallVelocity).every((fall, axis) => fall + air[axis] === 0);
}

function readState(s: Keyed, dimensions: Dimensions): AnyState | undefined {
  const axes = dimensions === 2 ? "xy" : "xyz";
  const isVector = (value: unknown): value is Vector<Dimensions> => hasAxes(value, axes);
  const { p, r, lv, av, fv, ahv, v } = s;
  if (!isVector(p) || !(typeof r === "number" || hasAxes<Quaternion>(r, "xyzw"))) return undefined;
  // Rounding comes before the codec's 32-bit floats, so that a half goes the way that the engine sends it.
  const [position, rotation] = [round(p, LINEAR), typeof r === "number" ? round(r, ANGULAR) : r];
  if (
    isVector(lv) &&
    typeof s.s === "boolean" &&
    (dimensions === 2 ? typeof av === "number" : isVector(av))
  ) {
    return {
      kind: "body",
      position,
      rotation,
      linearVelocity: round(lv, LINEAR),
      angularVelocity: round(av as number | Vector, LINEAR),
      asleep: s.s,
      kinematic: false,
    };
  }
  if (isVector(fv) && isVector(ahv) && typeof s.crouch === "boolean" && (v === undefined || isVector(v))) {
    return {
      kind: "mover",
      position,
      rotation,
      fallVelocity: round(fv, LINEAR),
      airVelocity: round(ahv, LINEAR),
      crouching: s.crouch,
      velocity: v && round(v, LINEAR),
    };
  }
  return undefined;
}

function writeState(state: AnyState): Keyed {
  const [p, r] = [round(state.position, LINEAR), round(withPositiveW(state.rotation), ANGULAR)];
  if (state.kind === "body") {
    const [lv, av] = [round(state.linearVelocity, LINEAR), round(state.angularVelocity, LINEAR)];
    return { p, r, lv, av, s: state.asleep };
  }
  const [fv, ahv] = [round(state.fallVelocity, LINEAR), round(state.airVelocity, LINEAR)];
  return {
    p,
    r,
    fv,
    ahv,
    crouch: state.crouching,
    ...(state.velocity && { v: round(state.velocity, LINEAR) }),
  };
}

/** The codec keeps a quaternion's rotation, but not its sign. This sign is the one that an angle within ±π gives. */
function withPositiveW(rotation: number | Quaternion): number | Quaternion {
  if (typeof rotation === "number" || rotation.w >= 0) return rotation;
  return { x: -rotation.x, y: -rotation.y, z: -rotation.z, w: -rotation.w };
}

function hasAxes<T>(value: unknown, axes: string): value is T {
  if (!isKeyed(value) || Object.keys(value).length !== axes.length) return false;
  for (const axis of axes) if (typeof value[axis] !== "number") return false;
  return true;
}

function round<T extends number | Vector<Dimensions>>(value: T, steps: number): T {
  // Adding zero turns −0 into 0, as JSON does.
  if (typeof value === "number") return (Math.round(value * steps) / steps + 0) as T;
  const rounded: Keyed = {};
  for (const axis in value) rounded[axis] = round(value[axis] as number, steps);
  return rounded as T;
}

function isZero(value: number | Vector<Dimensions>): boolean {
  return typeof value === "number" ? value === 0 : Object.values(value).every((axis) => axis === 0);
}

function without(object: Keyed, known: string[]): Keyed | undefined {
  const others = Object.keys(object).filter((key) => !known.includes(key) && object[key] !== undefined);
  return others.length > 0 ? Object.fromEntries(others.map((key) => [key, object[key]])) : undefined;
}
