import * as wasm from "#wasm";

import { withCallbacks } from "../boundary/callback.js";
import { checkInstance } from "../boundary/check.js";
import { Slot } from "../boundary/slot.js";
import { Client } from "../ends/client.js";
import type { Corrector } from "../types/corrector.js";
import type { Fields, Schema } from "../types/fields.js";
import type { Dimensions, EntityId } from "../types/state.js";
import { Binding, type BindingEvent } from "./binding.js";
import type { EngineBridge } from "./bridge.js";
import { SimulationBridge } from "./simulation-bridge.js";
import type { Simulation } from "./simulation.js";

export interface ClientBindingOptions {
  /** For the entities that are not predicted. Use `"interpolation"` in a game with shots. */
  corrector?: Corrector;
  /** The most ticks that one step replays. The default is those of 800 ms. */
  maxReplay?: number;
  /** By how many of the profile's steps a state may differ from the server's without a replay. The default is 5. */
  tolerance?: number;
  /** How fast the drawn pose gives up a replay's jump. The default is 40 ms. */
  smoothing?: number;
}

/** Does a `Client`'s ticks on a physics engine. Its own entities answer at once, and the others follow the server. */
export class ClientBinding<
  Body = unknown,
  D extends Dimensions = 3,
  F extends Schema = Schema,
  C extends Schema = Schema,
> extends Binding<Body, D> {
  /** @internal */
  readonly slot: Slot<wasm.ClientBinding>;
  /** @internal */
  protected readonly bridge: EngineBridge<Body, D>;
  readonly #client: Client<D, F, C>;
  readonly #game: SimulationBridge<Body, D, F, C>;
  /** Those that are not yet returned, so that none is lost if a callback throws. */
  #events: BindingEvent[] = [];

  constructor(
    client: Client<D, F, C>,
    simulation: Simulation<Body, NoInfer<D>, NoInfer<F>, NoInfer<C>>,
    options?: ClientBindingOptions,
  ) {
    super();
    checkInstance("client", client, Client);
    this.#client = client;
    this.#game = new SimulationBridge(simulation, client);
    const bridge = (this.bridge = this.#game.engine);
    this.slot = new Slot(
      "ClientBinding",
      withCallbacks(() => new wasm.ClientBinding(bridge, client.unitsPerMetre, options)),
    );
  }

  /** Follows the server, replays if it must, and steps. Call it once for each `client.tick`, after `setCommand`. */
  step(): BindingEvent[] {
    this.slot.lend((raw) =>
      this.#client.slot.lend((client) => {
        raw.step(client, this.#game);
        this.#events = this.#events.concat(raw.events() as BindingEvent[]);
      }),
    );
    return this.#events.splice(0);
  }

  /** An entity's fields: as predicted if it is, and else as the server last sent them. */
  fields(id: EntityId): Fields<F> | undefined {
    return this.slot.raw.fields(this.#client.slot.raw, id) as Fields<F> | undefined;
  }

  isPredicted(id: EntityId): boolean {
    return this.slot.raw.is_predicted(id);
  }

  /** How many earlier ticks the last `step` ran again. */
  get replayedTicks(): number {
    return this.slot.raw.replayed_ticks();
  }

  /** Destroys every body, as when the client has left. `free` leaves them in the world. */
  clear(): void {
    this.slot.lend((raw) => raw.clear());
  }
}
