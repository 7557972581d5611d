import * as wasm from "#wasm";

import { withCallbacks } from "../boundary/callback.js";
import { checkInstance, checkMethods } from "../boundary/check.js";
import { withState } from "../boundary/read-rows.js";
import { Slot } from "../boundary/slot.js";
import { Receiver } from "../ends/receiver.js";
import { LatestUpdates, type Update } from "../ends/update.js";
import type { Corrector } from "../types/corrector.js";
import type { Entity } from "../types/entity.js";
import type { Schema } from "../types/fields.js";
import type { Dimensions } from "../types/state.js";
import { Binding, type BindingEvent, createBody } from "./binding.js";
import { bridgeTo, type EngineBridge } from "./bridge.js";
import type { Engine } from "./engine.js";

export interface StreamBindingOptions<Body, D extends Dimensions, F extends Schema> {
  /**
   * Makes a new entity's body, anywhere. Without one, it is asked again on the next tick. The receiver and the binding
   * are busy meanwhile, so to joint it to earlier bodies, keep those in a map by their names.
   */
  create(entity: Entity<D, F>): Body | undefined;
  corrector?: Corrector;
}

/** Has an engine's bodies follow a `Receiver`. On every tick, call `correct`, step the world, and call `finishStep`. */
export class StreamBinding<
  Body = unknown,
  D extends Dimensions = 3,
  F extends Schema = Schema,
> extends Binding<Body, D> {
  /** @internal */
  readonly slot: Slot<wasm.StreamBinding>;
  /** @internal */
  protected readonly bridge: EngineBridge<Body, D>;
  readonly #receiver: Receiver<D, F>;
  readonly #create: (entity: unknown) => number | undefined;
  readonly #unbound = new LatestUpdates();
  /** Those that are not yet returned, so that none is lost if a callback throws. */
  #events: BindingEvent[] = [];

  constructor(
    receiver: Receiver<D, F>,
    engine: Engine<Body, NoInfer<D>>,
    options: StreamBindingOptions<Body, D, F>,
  ) {
    super();
    checkInstance("receiver", receiver, Receiver);
    checkMethods("options", options, ["create"]);
    const bridge = (this.bridge = bridgeTo(engine, receiver));
    const raw = withCallbacks(() => new wasm.StreamBinding(bridge, receiver.unitsPerMetre, options));
    this.slot = new Slot("StreamBinding", raw);
    this.#receiver = receiver;
    this.#create = (entity) => createBody(bridge, () => options.create(withState<Entity<D, F>>(entity)!));
  }

  /** Creates, corrects and destroys the replicas, ahead of a step of `dt`. `now` is the time the world stands at. */
  correct(now: number, dt: number): BindingEvent[] {
    this.slot.lend((raw) =>
      this.#receiver.slot.lend((receiver) => {
        raw.correct(receiver, now, dt, this.#create);
        this.#events = this.#events.concat(raw.events() as BindingEvent[]);
      }),
    );
    return this.#events.splice(0);
  }

  /** Works out the poses to draw. */
  finishStep(): void {
    this.slot.lend((raw) => raw.finish_step());
  }

  /** The last `correct`'s updates for the entities without a body, such as characters. Correct those yourself. */
  unbound(): Update<D>[] {
    return this.#unbound.replace(this.slot.raw.unbound(this.#receiver.slot.raw));
  }

  /** Destroys every replica's body, as when the sender has left. `free` leaves them in the world. */
  clear(): void {
    this.slot.lend((raw) => raw.clear());
  }

  override free(): void {
    super.free();
    this.#unbound.free();
  }
}
