import * as wasm from "#wasm";

import { readId, readRows, readState, readTime } from "../boundary/read-rows.js";
import { Slot } from "../boundary/slot.js";
import type { Schema } from "../types/fields.js";
import type { StreamOptions } from "../types/options.js";
import type { Dimensions, EntityId, State } from "../types/state.js";
import { type EntityEvent, FollowingEnd } from "./following.js";

export type ReceiverEvent<F extends Schema = Schema> =
  | EntityEvent<F>
  | { type: "input"; id: EntityId; input: unknown }
  /** An end has restarted. Every entity is removed next, and those that the sender still has are spawned again. */
  | { type: "restarted" }
  /** One item or field was refused, while the rest of the packet applied. */
  | { type: "refused"; error: Error };

/** An entity's latest state. */
export interface Snapshot<D extends Dimensions = 3> {
  id: EntityId;
  state: State<D> | undefined;
  /** On the sender's clock. */
  capturedAt: number;
}

/**
 * Follows one sender's entities.
 *
 * On each tick, `receive` what has arrived, have a `StreamBinding` follow, and send back what `pollTransmit` gives.
 */
export class Receiver<D extends Dimensions = 3, const F extends Schema = Schema> extends FollowingEnd<D, F> {
  /** @internal */
  readonly slot: Slot<wasm.Receiver>;

  constructor(options?: StreamOptions<D, F>) {
    super(options);
    this.slot = new Slot("Receiver", new wasm.Receiver(options));
  }

  /** Takes a packet that arrived at `now`. An error concerns that packet alone: log it and go on. */
  receive(now: number, packet: Uint8Array): ReceiverEvent<F>[] {
    return this.slot.raw.receive(now, packet) as ReceiverEvent<F>[];
  }

  /** The entities that the last packet brought anything newer of. */
  updated(): Snapshot<D>[] {
    const read = (row: number): Snapshot<D> => ({
      id: readId(row),
      state: readState(row),
      capturedAt: readTime(row),
    });
    return readRows(this.slot.raw.publish_updated(), read);
  }

  /** Forgets an entity that a JSON peer other than snapwire has despawned by a message of its own. */
  forget(id: EntityId): boolean {
    return this.slot.raw.forget(id);
  }

  /** The sender's name, once its stream has opened. */
  get senderName(): string | undefined {
    return this.slot.raw.sender_name() as string | undefined;
  }

  /** When the newest state packet or keep-alive arrived. */
  get lastHeard(): number | undefined {
    return this.slot.raw.last_heard() as number | undefined;
  }

  /** A time on the sender's clock, on ours. */
  toLocal(time: number): number {
    return this.slot.raw.to_local(time);
  }
}
