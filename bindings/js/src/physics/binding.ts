import type * as wasm from "#wasm";

import { guard } from "../boundary/callback.js";
import { Resource } from "../boundary/resource.js";
import { firstRow, readId, readPose, readRows } from "../boundary/read-rows.js";
import type { Slot } from "../boundary/slot.js";
import type { Corrector, Outcome } from "../types/corrector.js";
import type { Dimensions, EntityId, Pose } from "../types/state.js";
import type { EngineBridge } from "./bridge.js";

/** Where to draw an entity. */
export interface DrawnPose<D extends Dimensions = 3> extends Pose<D> {
  id: EntityId;
}

/** Something that happened to a body's entity, by the time that it is drawn at. */
export type BindingEvent =
  { type: "shown" | "removed"; id: EntityId } | { type: "data"; id: EntityId; data: unknown };

/** What a `StreamBinding`, a `RoomBinding` and a `ClientBinding` have alike: entities with bodies, and their poses. */
export abstract class Binding<Body, D extends Dimensions> extends Resource {
  /** @internal */
  abstract override readonly slot: Slot<wasm.StreamBinding | wasm.RoomBinding | wasm.ClientBinding>;
  /** @internal */
  protected abstract readonly bridge: EngineBridge<Body, D>;

  /**
   * Every entity that is shown. Draw these and not the bodies, as they hide corrections.
   *
   * @param fraction How much of a step has passed since the last one, for a frame between two steps.
   */
  poses(fraction = 1): DrawnPose<D>[] {
    return readRows(this.slot.raw.publish_poses(fraction), (row) => {
      const { position, rotation } = readPose<D>(row);
      return { id: readId(row), position, rotation };
    });
  }

  /** One of those poses, unless the entity is hidden. */
  pose(id: EntityId, fraction = 1): Pose<D> | undefined {
    return this.slot.raw.publish_pose(id, fraction) ? readPose(firstRow()) : undefined;
  }

  body(id: EntityId): Body | undefined {
    return this.bridge.bodies.get(this.slot.raw.body(id));
  }

  /** The entity of a body. */
  idOf(body: Body): EntityId | undefined {
    const { raw } = this.slot;
    const number = this.bridge.bodies.find(body);
    return number === undefined ? undefined : (raw.id_of(number) as EntityId | undefined);
  }

  /** What the last tick did to an entity, if it followed it. */
  outcome(id: EntityId): Outcome | undefined {
    return this.slot.raw.outcome(id) as Outcome | undefined;
  }

  /** Gives one entity's body another corrector. */
  setCorrector(id: EntityId, corrector: Corrector): void {
    this.slot.lend((raw) => raw.set_corrector(id, corrector));
  }
}

/** @internal Has the game make a body on behalf of the wasm, and gives its number. */
export function createBody<D extends Dimensions, Body>(
  bridge: EngineBridge<Body, D>,
  create: () => Body | undefined,
): number | undefined {
  return guard(undefined, () => {
    const body = create() ?? undefined;
    return body === undefined ? undefined : bridge.numberOf(body, "what `create` gives");
  });
}
