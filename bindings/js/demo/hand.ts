// What the player does to boxes, and who owns them as a result.

import type RAPIER from "@dimforge/rapier3d-compat";
import { Vector3 } from "three";

import { BOUNDS, BOX_SIZE } from "./arena.js";
import { STEP } from "./clock.js";
import type { Session } from "./session.js";

/** The share of the way to the pointer that a held box goes in a step. */
const PULL = 0.25;
/** In metres a second. */
const TOP_SPEED = 12;
const HITTING_SPEED = 1;
const REACH = {
  min: BOUNDS.min.clone().addScalar(BOX_SIZE / 2),
  max: BOUNDS.max.clone().subScalar(BOX_SIZE / 2),
};

export class Hand {
  readonly #world: RAPIER.World;
  readonly #target = new Vector3();
  /** The box that it holds, or threw last. */
  #box: string | undefined;
  #isOpening = false;

  constructor(world: RAPIER.World) {
    this.#world = world;
  }

  grab({ room }: Session, box: string): void {
    const last = this.#box === undefined ? undefined : room.find(this.#box);
    if (last?.isMine && last.isHeld) room.release(last.id);
    const { id, isShown } = room.find(box)!;
    // Just after a switch of format, a box is drawn before the room can give it to anyone.
    if (isShown) room.grab(id);
    this.#box = box;
    this.#isOpening = false;
  }

  moveTo(target: Vector3): void {
    this.#target.copy(target).clamp(REACH.min, REACH.max);
  }

  /** The box goes after one more step, so the pointer's last move is part of the throw. */
  letGo(): void {
    this.#isOpening = true;
  }

  step(session: Session): void {
    const box = this.#box === undefined ? undefined : session.room.find(this.#box);
    // Another tab can grab a box out of this hand.
    if (!box?.isMine) return;
    const body = session.binding.body(box.id)!;
    if (box.isHeld) {
      const move = this.#target.clone().sub(body.translation()).multiplyScalar(PULL);
      body.setNextKinematicTranslation(
        move.clampLength(0, (TOP_SPEED * STEP) / 1000).add(body.translation()),
      );
      if (this.#isOpening) session.room.release(box.id);
    }
    if (new Vector3().copy(body.linvel()).length() > HITTING_SPEED) this.#takeWhatIsHit(session, body);
  }

  /** A box that stayed another tab's would give way only a round trip later. */
  #takeWhatIsHit({ room, binding }: Session, body: RAPIER.RigidBody): void {
    const touched: (RAPIER.RigidBody | null)[] = [];
    this.#world.contactPairsWith(body.collider(0), (collider) => touched.push(collider.parent()));
    for (const other of touched) {
      const box = other && room.entity(binding.idOf(other)!);
      if (box?.isShown && !box.isMine && !box.isHeld) room.take(box.id);
    }
  }
}

/** Takes every box that nobody holds, and throws it up. */
export function tossAll({ room, binding }: Session): void {
  for (const { id } of room.entities().filter((box) => box.isShown && !box.isHeld)) {
    const body = binding.body(id)!;
    room.take(id);
    body.setLinvel(new Vector3().randomDirection().multiplyScalar(3).setY(7), true);
    body.setAngvel(new Vector3().randomDirection().multiplyScalar(5), true);
  }
}
