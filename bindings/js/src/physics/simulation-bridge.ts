import { Question } from "#wasm";

import { guard } from "../boundary/callback.js";
import { checkFlag, checkMethods } from "../boundary/check.js";
import { withState } from "../boundary/read-rows.js";
import type { Entity } from "../types/entity.js";
import type { Command, Fields, Schema } from "../types/fields.js";
import type { Dimensions, EntityId } from "../types/state.js";
import { createBody } from "./binding.js";
import { bridgeTo, type EngineBridge } from "./bridge.js";
import { MoverBridge } from "./mover.js";
import type { Simulation, Tick } from "./simulation.js";

type Facts = Pick<Tick, "number" | "length" | "isServer" | "isReplay" | "simulated">;
type Ask = (question: Question, id: EntityId, fields?: unknown) => unknown;

/** A game as `wasm/src/physics/simulation.rs` sees it. */
export class SimulationBridge<Body, D extends Dimensions, F extends Schema, C extends Schema> {
  readonly engine: EngineBridge<Body, D>;
  readonly #game: Simulation<Body, D, F, C>;
  readonly #dimensions: D;

  constructor(game: Simulation<Body, D, F, C>, end: { dimensions: D }) {
    checkMethods("simulation", game, ["step"]);
    this.engine = bridgeTo(game.engine, end);
    this.#game = game;
    this.#dimensions = end.dimensions;
  }

  checkHasMovers(): void {
    checkMethods("simulation", this.#game, ["mover"]);
  }

  create(entity: unknown): number | undefined {
    return createBody(this.engine, () => this.#game.create?.(withState<Entity<D, F>>(entity)!));
  }

  step(facts: Facts, askWasm: Ask): void {
    let isOver = false;
    const ask: Ask = (question, id, fields) => {
      if (isOver) throw new Error("the tick is over: use it only within `step`");
      return askWasm(question, id, fields);
    };
    const tick: Tick<Body, F, C> = {
      ...facts,
      body: (id) => this.engine.bodies.get(ask(Question.Body, id) as number | undefined),
      shouldMove: (id) => ask(Question.ShouldMove, id) as boolean,
      name: (id) => ask(Question.Name, id) as string | undefined,
      commandFor: (id) => ask(Question.Command, id) as Command<C> | undefined,
      fields: (id) => ask(Question.Fields, id) as Fields<F>,
      setFields: (id, fields) => void ask(Question.SetFields, id, fields),
    };
    guard(undefined, () => {
      const result: unknown = this.#game.step(tick);
      if (result instanceof Promise) throw new TypeError("simulation.step cannot be async");
    });
    isOver = true;
  }

  mover(id: EntityId): MoverBridge<D> | undefined {
    return guard(undefined, () => {
      const mover = this.#game.mover?.(id);
      return mover ? new MoverBridge(mover, this.#dimensions) : undefined;
    });
  }

  isPredicted(id: EntityId, name: string, isControlled: boolean): boolean {
    return guard(isControlled, () => {
      return checkFlag(
        "simulation.isPredicted",
        this.#game.isPredicted?.({ id, name, isControlled }) ?? isControlled,
      );
    });
  }
}
