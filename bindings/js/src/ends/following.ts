import type * as wasm from "#wasm";

import { withState } from "../boundary/read-rows.js";
import type { Slot } from "../boundary/slot.js";
import type { Entity, RemovalReason, Stats } from "../types/entity.js";
import type { Fields, Schema } from "../types/fields.js";
import type { Dimensions, EntityId } from "../types/state.js";
import { End } from "./end.js";
import { LatestUpdates, type Update } from "./update.js";

/** What happens to the entities of a `Receiver` or a `Client`. */
export type EntityEvent<F extends Schema = Schema> =
  | { type: "spawned"; id: EntityId }
  | { type: "fields"; id: EntityId; changed: (keyof F & string)[] }
  | { type: "removed"; id: EntityId; name: string; reason: RemovalReason };

/** What a `Receiver` and a `Client` have alike. */
export abstract class FollowingEnd<D extends Dimensions, F extends Schema> extends End<D> {
  /** @internal */
  abstract override readonly slot: Slot<wasm.Receiver | wasm.Client>;
  readonly #updates = new LatestUpdates();

  /** The entity with this id, unless it is gone. */
  entity(id: EntityId): Entity<D, F> | undefined {
    return withState<Entity<D, F>>(this.slot.raw.entity(id));
  }

  find(name: string): Entity<D, F> | undefined {
    const id = this.slot.raw.find(name) as EntityId | undefined;
    return id === undefined ? undefined : this.entity(id);
  }

  /** Copies every entity, which is slow for each frame of a large world. */
  entities(): Entity<D, F>[] {
    return (this.slot.raw.ids() as EntityId[]).flatMap((id) => this.entity(id) ?? []);
  }

  /** An entity's fields at the time that interpolated replicas were last drawn at. Floats and vectors are blended. */
  drawnFields(id: EntityId): Fields<F> | undefined {
    return this.slot.raw.drawn_fields(id) as Fields<F> | undefined;
  }

  /** Every entity's snapshot, to correct it by hand in a step of `dt`. Do not call it beside a binding. */
  updates(now: number, dt: number): Update<D>[] {
    return this.#updates.replace(this.slot.raw.updates(now, dt));
  }

  /** Has a binding look at an entity although it rests. Returns false if it is gone. */
  wake(id: EntityId): boolean {
    return this.slot.raw.wake(id);
  }

  /** The packets to send back now. Call it on every tick. */
  pollTransmit(now: number): Uint8Array<ArrayBuffer>[] {
    return this.slot.raw.poll_transmit(now) as Uint8Array<ArrayBuffer>[];
  }

  /** Changes the largest packet to send back. */
  setMtu(mtu: number): void {
    this.slot.raw.set_mtu(mtu);
  }

  stats(): Stats {
    return this.slot.raw.stats() as Stats;
  }

  override free(): void {
    super.free();
    this.#updates.free();
  }
}
