import type * as wasm from "#wasm";

import { wrongArgument } from "../boundary/check.js";
import { readId, readRows, readSnap, readState, readTime } from "../boundary/read-rows.js";
import { Slot } from "../boundary/slot.js";
import type { Dimensions, EntityId, State } from "../types/state.js";

/** An entity's snapshot on one tick, for `Follower.correct` or `correctMover`. */
export interface Update<D extends Dimensions = 3> {
  readonly id: EntityId;
  readonly state: State<D> | undefined;
  /** The milliseconds since the owner captured it, the link's delay included. */
  readonly age: number;
  /** Whether to take the state exactly, as the entity is new or has teleported. */
  readonly snap: boolean;
}

const SOURCE = Symbol("the update in the wasm");

interface Source {
  list: Slot<wasm.Updates>;
  index: number;
}

/** @internal Keeps the latest updates in the wasm, where the correctors read the rest of their contexts. */
export class LatestUpdates {
  #list: Slot<wasm.Updates> | undefined;

  replace<D extends Dimensions>(updates: wasm.Updates): Update<D>[] {
    this.free();
    const list = (this.#list = new Slot("list of updates", updates));
    return readRows(updates.publish(), (row, index) => ({
      id: readId(row),
      state: readState<D>(row),
      age: readTime(row),
      snap: readSnap(row),
      [SOURCE]: { list, index } satisfies Source,
    }));
  }

  free(): void {
    this.#list?.free();
  }
}

/** @internal */
export function useUpdate<R>(update: unknown, use: (list: wasm.Updates, index: number) => R): R {
  const source = (update as { [SOURCE]?: Source } | null | undefined)?.[SOURCE];
  if (!source) throw wrongArgument("update", "one that `updates` or `unbound` gave", update);
  if (source.list.isFreed) throw new Error("the update is out of date: use it on the tick that gave it");
  return source.list.lend((list) => use(list, source.index));
}
