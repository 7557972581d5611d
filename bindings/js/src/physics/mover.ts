import * as wasm from "#wasm";

import { guard } from "../boundary/callback.js";
import { checkObject, wrongArgument } from "../boundary/check.js";
import { writeState } from "../boundary/write-row.js";
import { type Update, useUpdate } from "../ends/update.js";
import type { Outcome } from "../types/corrector.js";
import type { Dimensions, MoverState, Vector } from "../types/state.js";
import { fromNumbers } from "./numbers.js";

/** A kinematic character: an object whose properties are read and assigned, and which is its own state to send. */
export interface Mover<D extends Dimensions = 3> extends MoverState<D> {
  /** A correction, which the game adds to the next move and then clears, so that walls and steps apply to it. */
  displacement: Vector<D>;
}

/** Moves a character's replica one tick's worth toward its snapshot. Then step it as its owner does. */
export function correctMover<D extends Dimensions>(mover: Mover<D>, update: Update<D>): Outcome {
  return useUpdate(update, (list, index) => {
    const dimensions = typeof update.state?.rotation === "number" ? 2 : 3;
    return wasm.correct_mover(new MoverBridge(mover, dimensions as D), list, index) as Outcome;
  });
}

const PROPERTIES = {
  [wasm.MoverChange.Position]: "position",
  [wasm.MoverChange.Rotation]: "rotation",
  [wasm.MoverChange.FallVelocity]: "fallVelocity",
  [wasm.MoverChange.AirVelocity]: "airVelocity",
  [wasm.MoverChange.Displacement]: "displacement",
} as const;

/** @internal A character as `wasm/src/physics/mover.rs` sees it. */
export class MoverBridge<D extends Dimensions> {
  readonly #mover: Mover<D>;
  readonly #dimensions: D;

  constructor(mover: Mover<D>, dimensions: D) {
    if (checkObject("mover", mover).kind !== "mover")
      throw wrongArgument("mover.kind", '"mover"', mover.kind);
    this.#mover = mover;
    this.#dimensions = dimensions;
  }

  read(): boolean {
    return guard(false, () => {
      writeState(this.#mover, this.#dimensions);
      return true;
    });
  }

  change(change: wasm.MoverChange, numbers: Float32Array): void {
    const value = fromNumbers<never>(numbers);
    guard(undefined, () => {
      if (change === wasm.MoverChange.Crouching) this.#mover.crouching = value === 1;
      else this.#mover[PROPERTIES[change]] = value;
    });
  }
}
