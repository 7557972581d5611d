import * as wasm from "#wasm";

import { checkInstance } from "../boundary/check.js";
import { Resource } from "../boundary/resource.js";
import { Slot } from "../boundary/slot.js";
import { Server } from "../ends/server.js";
import type { Schema } from "../types/fields.js";
import type { Dimensions, EntityId } from "../types/state.js";
import { SimulationBridge } from "./simulation-bridge.js";
import type { Simulation } from "./simulation.js";

/** Does a `Server`'s ticks on a physics engine, by the same rules that its clients predict with. */
export class ServerBinding<
  Body = unknown,
  D extends Dimensions = 3,
  F extends Schema = Schema,
  C extends Schema = Schema,
> extends Resource {
  /** @internal */
  readonly slot: Slot<wasm.ServerBinding>;
  readonly #server: Server<D, F, C>;
  readonly #game: SimulationBridge<Body, D, F, C>;
  #steppedTick = 0;

  constructor(server: Server<D, F, C>, simulation: Simulation<Body, NoInfer<D>, NoInfer<F>, NoInfer<C>>) {
    super();
    checkInstance("server", server, Server);
    this.#server = server;
    this.#game = new SimulationBridge(simulation, server);
    this.slot = new Slot("ServerBinding", new wasm.ServerBinding(this.#game.engine));
  }

  /** Sends a body's state as an entity's from now on. The body is destroyed once the entity is despawned. */
  addBody(id: EntityId, body: Body): void {
    const number = this.#game.engine.numberOf(body);
    this.slot.raw.add_body(this.#server.slot.raw, id, number);
  }

  /** Sends the state of the simulation's `mover` for an entity from now on. */
  addMover(id: EntityId): void {
    this.slot.checkIsUsable();
    this.#game.checkHasMovers();
    this.slot.raw.add_mover(this.#server.slot.raw, id);
  }

  body(id: EntityId): Body | undefined {
    return this.#game.engine.bodies.get(this.slot.raw.body(id));
  }

  /** Has the simulation step, and sets every state. Call it once for each `server.tick`. */
  step(): void {
    this.slot.lend((raw) =>
      this.#server.slot.lend((server) => {
        if (server.tick_number() === this.#steppedTick)
          throw new Error("no tick is due: call `server.tick` first");
        this.#steppedTick = server.tick_number();
        raw.step(server, this.#game);
      }),
    );
  }
}
