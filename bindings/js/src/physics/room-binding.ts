import * as wasm from "#wasm";

import { withCallbacks } from "../boundary/callback.js";
import { checkInstance, checkMethods, checkObject } from "../boundary/check.js";
import { Slot } from "../boundary/slot.js";
import { Room, type RoomSpawnOptions } from "../ends/room.js";
import { LatestUpdates, type Update } from "../ends/update.js";
import type { Corrector } from "../types/corrector.js";
import type { RoomEntity } from "../types/entity.js";
import type { Schema } from "../types/fields.js";
import type { Dimensions, EntityId } from "../types/state.js";
import { Binding } from "./binding.js";
import { bridgeTo, type EngineBridge } from "./bridge.js";
import { capture } from "./capture.js";
import type { Engine } from "./engine.js";

export interface RoomBindingOptions<Body, D extends Dimensions, F extends Schema> {
  /** Makes the body of an entity that another peer or a saved room brought. It is asked once: without one, `bind` it later. */
  create?(entity: RoomEntity<D, F>): Body | undefined;
  corrector?: Corrector;
}

/**
 * Keeps an engine's bodies in step with a `Room`, whose events it applies as they are polled.
 *
 * On every tick, call `room.pollEvents`, move the held bodies, `correct`, step the world, and `finishStep`.
 */
export class RoomBinding<Body = unknown, D extends Dimensions = 3, F extends Schema = Schema> extends Binding<
  Body,
  D
> {
  /** @internal */
  readonly slot: Slot<wasm.RoomBinding>;
  /** @internal */
  protected readonly bridge: EngineBridge<Body, D>;
  readonly #room: Room<D, F>;
  readonly #engine: Engine<Body, D>;
  readonly #options: RoomBindingOptions<Body, D, F>;
  readonly #unbound = new LatestUpdates();

  constructor(
    room: Room<D, F>,
    engine: Engine<Body, NoInfer<D>>,
    options: RoomBindingOptions<Body, D, F> = {},
  ) {
    super();
    checkInstance("room", room, Room);
    if (typeof checkObject("options", options).create !== "undefined")
      checkMethods("options", options, ["create"]);
    if (room.observer) throw new Error("the room has a binding already: free that one first");
    const bridge = (this.bridge = bridgeTo(engine, room));
    this.slot = new Slot(
      "RoomBinding",
      withCallbacks(() => new wasm.RoomBinding(bridge, room.unitsPerMetre, options)),
    );
    this.#room = room;
    this.#engine = engine;
    this.#options = options;
    for (const id of room.arrivals) this.#create(id);
    room.observer = (event) => {
      if (event.type === "spawned") this.#create(event.id);
      this.#withRoom((raw, room) => raw.apply_last_event(room));
    };
  }

  #create(id: EntityId): void {
    const entity = this.#room.entity(id);
    const body = (entity && this.#options.create?.(entity)) ?? undefined;
    if (body !== undefined) this.bind(id, body);
  }

  #checkIsFree(body: Body, id?: EntityId): void {
    if ((this.idOf(body) ?? id) !== id) throw new Error("the body is another entity's already");
  }

  /** Adds a body of this peer's world to the room, with its present state. */
  spawn(
    now: number,
    name: string,
    body: Body,
    options: Omit<RoomSpawnOptions<D, F>, "state"> = {},
  ): EntityId {
    this.#checkIsFree(body);
    const state = this.slot.lend(() => capture(this.#engine, body));
    const id = this.#room.spawn(now, name, { ...checkObject("options", options), state });
    this.bind(id, body);
    return id;
  }

  /** Ties an entity to its body, which is disabled until the room shows it, and destroyed when that removes it. */
  bind(id: EntityId, body: Body): void {
    this.#checkIsFree(body, id);
    const number = this.bridge.numberOf(body);
    this.#withRoom((raw, room) => raw.bind(room, id, number));
  }

  /** Unties an entity and gives its body, which stays in the world. */
  unbind(id: EntityId): Body | undefined {
    return this.bridge.bodies.get(this.slot.lend((raw) => raw.unbind(id)));
  }

  /** Moves every replica toward its owner's state, ahead of a step of `dt`. `now` is the time the world stands at. */
  correct(now: number, dt: number): void {
    this.#withRoom((raw, room) => raw.correct(room, now, dt));
  }

  /** Works out the poses to draw, and gives the room this peer's states. `now` is the time at the end of the step. */
  finishStep(now: number): void {
    this.#withRoom((raw, room) => raw.finish_step(room, now));
  }

  /** The last `correct`'s updates for the entities without a body, such as characters. Correct those yourself. */
  unbound(): Update<D>[] {
    return this.#unbound.replace(this.slot.raw.unbound(this.#room.slot.raw));
  }

  override free(): void {
    if (this.slot.isFreed) return;
    super.free();
    this.#unbound.free();
    this.#room.observer = undefined;
  }

  #withRoom(use: (raw: wasm.RoomBinding, room: wasm.Room) => void): void {
    this.slot.lend((raw) => this.#room.slot.lend((room) => use(raw, room)));
  }
}
