import type { Entity } from "../types/entity.js";
import type { Command, FieldChanges, Fields, Schema } from "../types/fields.js";
import type { Dimensions, EntityId } from "../types/state.js";
import type { Engine } from "./engine.js";
import type { Mover } from "./mover.js";

/** One step of a `Simulation`, on the server or on a client. It is valid until that step returns. */
export interface Tick<Body = unknown, F extends Schema = Schema, C extends Schema = Schema> {
  /** The server's number for it. */
  readonly number: number;
  /** How long to step for, in milliseconds. */
  readonly length: number;
  /** Only the server should decide what cannot be foreseen. */
  readonly isServer: boolean;
  /** Whether a client has stepped this tick before. Leave out sounds and the like then. */
  readonly isReplay: boolean;
  /** The entities whose motion this end decides: all that the server's binding has, or those that a client predicts. */
  readonly simulated: readonly EntityId[];

  /** The body of a simulated entity, unless it is a character. */
  body(id: EntityId): Body | undefined;
  /** Whether to step a character. One that a client only follows may have to stay as it is. */
  shouldMove(id: EntityId): boolean;
  name(id: EntityId): string | undefined;
  /** The command that drives an entity on this tick. */
  commandFor(id: EntityId): Command<C> | undefined;
  /** An entity's fields as of this tick if it is simulated, and else the latest. */
  fields(id: EntityId): Fields<F>;
  /** Changes fields of a simulated entity. A client predicts them, and restores them for a replay. */
  setFields(id: EntityId, fields: FieldChanges<F>): void;
}

/** A game's world and its rules. A `ServerBinding` runs it on the server, and a `ClientBinding` on each client. */
export interface Simulation<
  Body = unknown,
  D extends Dimensions = 3,
  F extends Schema = Schema,
  C extends Schema = Schema,
> {
  readonly engine: Engine<Body, D>;

  /**
   * Applies the tick's commands and steps the world. A client calls it again for the ticks that it replays. A replay
   * restores states and fields, so keep what the rules remember in fields.
   */
  step(tick: Tick<Body, F, C>): void;

  /** Makes a client's body for a new entity, anywhere. Without one, it is asked again on the next tick. */
  create?(entity: Entity<D, F>): Body | undefined;

  /** The character of a mover entity. Make it when it is first asked for, and drop it when the entity is gone. */
  mover?(id: EntityId): Mover<D> | undefined;

  /** Whether a client predicts an entity. The default is those that it controls. Predict what they push too. */
  isPredicted?(entity: { id: EntityId; name: string; isControlled: boolean }): boolean;
}
