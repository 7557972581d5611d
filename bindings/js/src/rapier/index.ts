import type { Engine } from "../physics/engine.js";
import type { Vector2, Vector3 } from "../types/state.js";
import { checkMethods } from "../boundary/check.js";
import { RapierEngine } from "./engine.js";

/** What is needed of the module `@dimforge/rapier3d-compat` or `@dimforge/rapier2d-compat`. */
export type RapierModule = Record<"World" | "Ball" | "Ray" | "RigidBody", unknown>;

/** What tells a world's dimensions and the type of its bodies. */
export interface RapierWorld {
  gravity: Vector2;
  getRigidBody(handle: number): unknown;
}

/** A Rapier world as an `Engine`, whose bodies are its `RigidBody` objects. */
export function rapierEngine<World extends RapierWorld>(
  rapier: RapierModule,
  world: World,
): Engine<ReturnType<World["getRigidBody"]>, World["gravity"] extends Vector3 ? 3 : 2> {
  checkMethods("rapier", rapier, ["World", "Ball", "Ray", "RigidBody"]);
  // The two modules have the same methods, so the 3D one's types stand for both.
  return new RapierEngine(rapier as never, world as never) as never;
}
