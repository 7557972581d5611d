import { Change } from "#wasm";

import { guard } from "../boundary/callback.js";
import {
  checkFlag,
  checkMethods,
  checkNumber,
  checkObject,
  checkVector,
  wrongArgument,
} from "../boundary/check.js";
import { memory } from "../boundary/instance.js";
import { writeState } from "../boundary/write-row.js";
import type { Dimensions, Vector } from "../types/state.js";
import { BodyTable } from "./body-table.js";
import type { BodyType, Engine } from "./engine.js";
import { fromNumbers } from "./numbers.js";

const TYPES: readonly BodyType[] = ["static", "dynamic", "kinematicPosition", "kinematicVelocity"];
const REQUIRED = [
  "has",
  "read",
  "setPosition",
  "setRotation",
  "setLinearVelocity",
  "setAngularVelocity",
  "setAsleep",
  "setKinematic",
  "setEnabled",
  "remove",
] as const;

const bridges = new WeakMap<object, unknown>();

/** The engine's bridge, which all of its bindings share. `end` is the one that it has to suit. */
export function bridgeTo<D extends Dimensions, Body>(
  engine: Engine<Body, D>,
  end?: { dimensions: Dimensions },
): EngineBridge<Body, D> {
  if (!bridges.has(engine)) {
    memory();
    checkMethods("engine", engine, REQUIRED);
    bridges.set(engine, new EngineBridge(engine));
  }
  if (end && end.dimensions !== engine.dimensions) {
    throw new TypeError(
      `the engine has ${engine.dimensions} dimensions, but options.dimensions is ${end.dimensions}`,
    );
  }
  return bridges.get(engine) as EngineBridge<Body, D>;
}

/** An engine as the wasm sees it: `wasm/src/physics/engine.rs` calls the members from `is2d` on. */
export class EngineBridge<Body, D extends Dimensions> {
  readonly bodies: BodyTable<Body>;
  readonly #engine: Engine<Body, D>;
  readonly #dimensions: D;

  constructor(engine: Engine<Body, D>) {
    this.#engine = engine;
    this.#dimensions = engine.dimensions;
    this.bodies = new BodyTable((body) => engine.has(body));
    if (this.#dimensions !== 2 && this.#dimensions !== 3) {
      throw wrongArgument("engine.dimensions", "2 or 3", this.#dimensions);
    }
  }

  /** The number of a body that the game has given. */
  numberOf(body: Body, name = "body"): number {
    if (body === undefined || !this.#engine.has(body))
      throw wrongArgument(name, "a body in the engine", body);
    return this.bodies.add(body);
  }

  get is2d(): boolean {
    return this.#dimensions === 2;
  }

  get gravity(): number[] {
    return guard([], () => this.#numbers("engine.gravity", this.#engine.gravity));
  }

  read(number: number): number | undefined {
    return this.#with(number, undefined, (body) => {
      const reading = checkObject("what engine.read gives", this.#engine.read(body));
      const type = TYPES.indexOf(reading.type);
      if (type < 0) throw wrongArgument("a body's type", `one of "${TYPES.join('", "')}"`, reading.type);
      writeState(reading, this.#dimensions);
      return type;
    });
  }

  change(number: number, change: Change, numbers: Float32Array): void {
    // The numbers are a view of the wasm's memory, so they are copied before the game's code runs.
    const value = change === Change.Locks ? Array.from(numbers, Boolean) : fromNumbers(numbers);
    this.#with(number, undefined, (body) => this.#apply(body, change, value as never));
  }

  #apply(body: Body, change: Change, value: never): void {
    const engine = this.#engine;
    switch (change) {
      case Change.Position:
        return engine.setPosition(body, value);
      case Change.Rotation:
        return engine.setRotation(body, value);
      case Change.LinearVelocity:
        return engine.setLinearVelocity(body, value);
      case Change.AngularVelocity:
        return engine.setAngularVelocity(body, value);
      case Change.MoveTo:
        return engine.moveTo ? engine.moveTo(body, value) : engine.setPosition(body, value);
      case Change.TurnTo:
        return engine.turnTo ? engine.turnTo(body, value) : engine.setRotation(body, value);
      case Change.Asleep:
        return engine.setAsleep(body, value === 1);
      case Change.Kinematic:
        return engine.setKinematic(body, value === 1);
      case Change.Enabled:
        return engine.setEnabled(body, value === 1);
      case Change.Locks:
        return engine.setLocks?.(body, {
          translation: { x: value[0], y: value[1], z: value[2] },
          rotation: { x: value[3], y: value[4], z: value[5] },
        });
      case Change.RelaxSleep:
        return engine.relaxSleep?.(body);
      case Change.Remove:
        this.bodies.forget(body);
        return engine.remove(body);
    }
  }

  isEnabled(number: number): boolean {
    return this.#with(number, false, (body) =>
      checkFlag("engine.isEnabled", this.#engine.isEnabled?.(body) ?? true),
    );
  }

  isLink(number: number): boolean {
    return this.#with(number, false, (body) =>
      checkFlag("engine.isLink", this.#engine.isLink?.(body) ?? false),
    );
  }

  gravityScale(number: number): number {
    return this.#with(number, 1, (body) =>
      checkNumber("engine.gravityScale", this.#engine.gravityScale?.(body) ?? 1),
    );
  }

  centerOfMass(number: number): number[] {
    return this.#with(number, [], (body) => {
      return this.#engine.centerOfMass
        ? this.#numbers("engine.centerOfMass", this.#engine.centerOfMass(body))
        : [];
    });
  }

  nextPose(number: number): boolean {
    return this.#with(number, false, (body) => {
      const pose = this.#engine.nextPose?.(body);
      writeState(pose, this.#dimensions);
      return pose !== undefined;
    });
  }

  sweep(number: number, from: Float32Array, to: Float32Array): number | undefined {
    const [start, end] = [fromNumbers<Vector<D>>(from), fromNumbers<Vector<D>>(to)];
    return this.#with(number, undefined, (body) => {
      return this.#engine.sweep
        ? checkNumber("engine.sweep", this.#engine.sweep(body, start, end))
        : undefined;
    });
  }

  contacts(number: number): number[] {
    return this.#with(number, [], (body) =>
      [...(this.#engine.contacts?.(body) ?? [])].flatMap((contact) => [
        ...this.#numbers("a contact's offset", contact.offset),
        ...this.#numbers("a contact's normal", contact.normal),
        ...this.#numbers("a contact's otherVelocity", contact.otherVelocity),
      ]),
    );
  }

  joints(number: number): number[] {
    return this.#with(number, [], (body) =>
      [...(this.#engine.joints?.(body) ?? [])].flatMap((joint) => [
        this.numberOf(joint.other, "a joint's other"),
        Number(checkFlag("a joint's locksPosition", joint.locksPosition)),
        Number(checkFlag("a joint's locksRotation", joint.locksRotation)),
        ...this.#numbers("a joint's anchor", joint.anchor),
        ...this.#numbers("a joint's otherAnchor", joint.otherAnchor),
      ]),
    );
  }

  awakeBodies(): number[] | undefined {
    return guard(undefined, () => {
      const awake = this.#engine.awakeBodies?.();
      return awake && Array.from(awake, (body) => this.bodies.add(body));
    });
  }

  updateQueries(): void {
    guard(undefined, () => this.#engine.updateQueries?.());
  }

  /** Runs the game's code on a body, unless that is gone. */
  #with<R>(number: number, fallback: R, use: (body: Body) => R): R {
    return guard(fallback, () => {
      const body = this.bodies.get(number);
      return body === undefined ? fallback : use(body);
    });
  }

  #numbers(name: string, vector: Vector<D>): number[] {
    const { x, y, z } = checkVector(name, vector, this.#dimensions);
    return [x, y, z];
  }
}
