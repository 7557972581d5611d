import * as wasm from "#wasm";

import { withCallbacks } from "../boundary/callback.js";
import { firstRow, readState } from "../boundary/read-rows.js";
import type { BodyState, Dimensions } from "../types/state.js";
import { bridgeTo } from "./bridge.js";
import type { Engine } from "./engine.js";

/** The state that a body's owner sends. A disabled or static body is sent as asleep. */
export function capture<D extends Dimensions, Body>(engine: Engine<Body, D>, body: Body): BodyState<D> {
  const bridge = bridgeTo(engine);
  const number = bridge.numberOf(body);
  withCallbacks(() => wasm.capture(bridge, number));
  return readState(firstRow()) as BodyState<D>;
}
