import type * as wasm from "#wasm";

import { checkVector } from "../boundary/check.js";
import { encodeOptional } from "../boundary/payload.js";
import type { Slot } from "../boundary/slot.js";
import type { Stats } from "../types/entity.js";
import type { FieldChanges, Fields, Schema } from "../types/fields.js";
import type { Dimensions, EntityId, PeerId, Vector } from "../types/state.js";
import { OwningEnd } from "./owning.js";

/** What an entity begins with. */
export interface SpawnOptions<F extends Schema = Schema> {
  /** What a replica needs in order to create it, such as its shape: a JSON value or a `Uint8Array`. */
  description?: unknown;
  data?: unknown;
  fields?: FieldChanges<F>;
}

/** The part of the world that a peer sees. */
export interface Interest<D extends Dimensions = 3> {
  point: Vector<D>;
  radius: number;
  /** How far beyond the radius an entity that is in view stays so. The default is a tenth of the radius. */
  margin?: number;
}

/** What a `Sender` and a `Server` have alike. */
export abstract class SendingEnd<D extends Dimensions, F extends Schema> extends OwningEnd<D, F> {
  /** @internal */
  abstract override readonly slot: Slot<wasm.Sender | wasm.Server>;

  /** @internal If any part is refused, nothing is spawned. */
  protected spawnWith(name: string, options: SpawnOptions<F>, finish?: (id: EntityId) => void): EntityId {
    const id = this.slot.raw.spawn(name) as EntityId;
    try {
      if (options.description !== undefined) this.setDescription(id, options.description);
      if (options.data !== undefined) this.setData(id, options.data);
      if (options.fields !== undefined) this.setFields(id, options.fields);
      finish?.(id);
      return id;
    } catch (error) {
      this.despawn(id);
      throw error;
    }
  }

  /** Removes an entity, here and on every peer. */
  despawn(id: EntityId): void {
    this.slot.raw.despawn(id);
  }

  find(name: string): EntityId | undefined {
    return this.slot.raw.find(name) as EntityId | undefined;
  }

  name(id: EntityId): string | undefined {
    return this.slot.raw.name(id) as string | undefined;
  }

  /** An entity's fields, rounded as replicas will get them. */
  fields(id: EntityId): Fields<F> | undefined {
    return this.slot.raw.fields(id) as Fields<F> | undefined;
  }

  setDescription(id: EntityId, description: unknown): void {
    this.slot.raw.set_description(id, encodeOptional("description", description));
  }

  /** Makes the states that are set from now on relative to another entity, or to the world again. */
  setParent(id: EntityId, parent: EntityId | null): void {
    this.slot.raw.set_parent(id, parent);
  }

  /** Changes the largest packet that a peer is sent. */
  setMtu(peer: PeerId, mtu: number): void {
    this.slot.raw.set_mtu(peer, mtu);
  }

  /** Sends a peer states at most this many times a second, or at the configured rate again. */
  setSendRate(peer: PeerId, hertz: number | null): void {
    this.slot.raw.set_send_rate(peer, hertz);
  }

  /** Gives an entity another priority for one peer, or its own again. */
  setPeerPriority(peer: PeerId, id: EntityId, priority: number | null): void {
    this.slot.raw.set_peer_priority(peer, id, priority);
  }

  /** Lets a peer see only the entities near a point, or at any distance again. Call it as the player moves. */
  setInterest(peer: PeerId, interest: Interest<D> | null): void {
    const given = interest && {
      ...interest,
      point: checkVector("interest.point", interest.point, this.dimensions),
    };
    this.slot.lend((raw) => raw.set_interest(peer, given));
  }

  /** Shows an entity to every peer or to none, whatever their interests, or leaves that to them. */
  setVisibility(id: EntityId, visibility: "everyone" | "hidden" | "byInterest"): void {
    this.slot.raw.set_visibility(id, visibility);
  }

  /** Decides whether one peer sees an entity, whatever else says so. `null` takes that back. */
  setRelevant(peer: PeerId, id: EntityId, relevant: boolean | null): void {
    this.slot.raw.set_relevant(peer, id, relevant);
  }

  stats(peer: PeerId): Stats | undefined {
    return this.slot.raw.stats(peer) as Stats | undefined;
  }
}
