import * as wasm from "#wasm";

import { withCallbacks } from "../boundary/callback.js";
import { Resource } from "../boundary/resource.js";
import { firstRow, readPose } from "../boundary/read-rows.js";
import { Slot } from "../boundary/slot.js";
import { type Update, useUpdate } from "../ends/update.js";
import type { Corrector, Outcome } from "../types/corrector.js";
import type { Dimensions, Pose } from "../types/state.js";
import { bridgeTo } from "./bridge.js";
import type { Engine } from "./engine.js";

/** One body's corrector, for a game that follows by hand. A binding does this too, and also sees joints and riders. */
export class Follower<Body = unknown, D extends Dimensions = 3> extends Resource {
  /** @internal */
  readonly slot: Slot<wasm.Follower>;

  constructor(
    engine: Engine<Body, D>,
    body: Body,
    options?: { corrector?: Corrector; unitsPerMetre?: number },
  ) {
    super();
    const bridge = bridgeTo(engine);
    const number = bridge.numberOf(body);
    this.slot = new Slot(
      "Follower",
      withCallbacks(() => new wasm.Follower(bridge, number, options)),
    );
  }

  /** Corrects the body. Call it before every step, with this tick's update from `updates`. */
  correct(update: Update<D>): Outcome {
    return useUpdate(update, (list, index) => this.slot.lend((raw) => raw.correct(list, index) as Outcome));
  }

  /** Call it after every step, to give a forecast its contacts. */
  finishStep(): void {
    this.slot.lend((raw) => raw.finish_step());
  }

  /** The pose to draw the body at, which hides corrections. */
  pose(): Pose<D> {
    this.slot.lend((raw) => raw.publish_pose());
    return readPose(firstRow());
  }

  /** Forgets the past. Call it when the body gets another owner. */
  reset(): void {
    this.slot.raw.reset();
  }
}
