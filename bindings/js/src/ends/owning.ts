import type * as wasm from "#wasm";

import { encodeOptional } from "../boundary/payload.js";
import type { Slot } from "../boundary/slot.js";
import type { FieldChanges, Schema } from "../types/fields.js";
import type { Dimensions, EntityId } from "../types/state.js";
import { End } from "./end.js";

/** What a `Sender`, a `Server` and a `Room` can do to an entity of their own. */
export abstract class OwningEnd<D extends Dimensions, F extends Schema> extends End<D> {
  /** @internal */
  abstract override readonly slot: Slot<wasm.Sender | wasm.Server | wasm.Room>;

  /** Changes some of an entity's fields. If one is refused the others are still set, and the error names it. */
  setFields(id: EntityId, fields: FieldChanges<F>): void {
    this.slot.lend((raw) => raw.set_fields(id, fields));
  }

  /** Sets the game's own data: a JSON value, a `Uint8Array` or `null`. It is sent whole. Beside fields, it is an object. */
  setData(id: EntityId, data: unknown): void {
    this.slot.raw.set_data(id, encodeOptional("data", data));
  }

  /** Makes replicas jump rather than glide. Call it just before or after the state that follows the jump is set. */
  teleport(id: EntityId): void {
    this.slot.raw.teleport(id);
  }

  /** Sets an entity's share of a link that is too thin for all. The default is 1. */
  setPriority(id: EntityId, priority: number): void {
    this.slot.raw.set_priority(id, priority);
  }
}
