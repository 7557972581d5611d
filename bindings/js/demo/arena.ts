// The physics world, which every tab builds alike. It knows nothing of the network.

import RAPIER from "@dimforge/rapier3d-compat";
import { Vector3 } from "three";

import { STEP } from "./clock.js";

export const BOX_SIZE = 0.8;
/** The room's lowest and highest corners. */
export const BOUNDS = { min: new Vector3(-4.5, 0, -3.5), max: new Vector3(4.5, 5, 3.5) };

export interface Arena {
  world: RAPIER.World;
  boxes: Map<string, RAPIER.RigidBody>;
}

export function createArena(): Arena {
  const world = new RAPIER.World({ x: 0, y: -9.81, z: 0 });
  world.timestep = STEP / 1000;

  // The floor, walls and ceiling are half-spaces, so no box can be thrown or squeezed through them.
  for (const axis of [new Vector3(1, 0, 0), new Vector3(0, 1, 0), new Vector3(0, 0, 1)]) {
    for (const [{ x, y, z }, inward] of [
      [BOUNDS.min, axis],
      [BOUNDS.max, axis.clone().negate()],
    ] as const) {
      world.createCollider(new RAPIER.ColliderDesc(new RAPIER.HalfSpace(inward)).setTranslation(x, y, z));
    }
  }

  const boxes = new Map<string, RAPIER.RigidBody>();
  const addBox = (x: number, y: number, z: number): void => {
    const body = world.createRigidBody(RAPIER.RigidBodyDesc.dynamic().setTranslation(x, y, z));
    world.createCollider(RAPIER.ColliderDesc.cuboid(BOX_SIZE / 2, BOX_SIZE / 2, BOX_SIZE / 2), body);
    boxes.set(`box-${boxes.size}`, body);
  };
  for (const x of [-3, -1, 1, 3]) addBox(x, BOX_SIZE / 2, 1.8);
  for (let row = 0; row < 4; row++) {
    for (let place = row; place < 4; place++) addBox(place - row / 2 - 1.5, (row + 0.5) * BOX_SIZE, -1.5);
  }
  return { world, boxes };
}
