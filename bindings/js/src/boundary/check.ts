// The checks that cannot be left to the wasm, with the same wording as its own.

import type { Dimensions, Vector2, Vector3 } from "../types/state.js";

export function wrongArgument(name: string, expected: string, value: unknown): TypeError {
  return new TypeError(`${name} must be ${expected}, but is ${describe(value)}`);
}

function describe(value: unknown): string {
  if (value === null || value === undefined || typeof value === "number") return String(value);
  if (typeof value === "string" && value.length <= 40) return JSON.stringify(value);
  if (Array.isArray(value)) return "an array";
  if (typeof value !== "object") return `a ${typeof value}`;
  const tag = tagOf(value);
  return tag === "Object" ? "an object" : `${/^[AEIO]/.test(tag) ? "an" : "a"} ${tag}`;
}

/** The name of a built-in type, such as "Promise", and "Object" for the game's own classes. */
export function tagOf(value: object): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

export function checkNumber(name: string, value: unknown): number {
  if (typeof value !== "number") throw wrongArgument(name, "a number", value);
  return value;
}

export function checkFlag(name: string, value: unknown): boolean {
  if (typeof value !== "boolean") throw wrongArgument(name, "true or false", value);
  return value;
}

export function checkObject<T>(name: string, value: T): T & object {
  if (typeof value !== "object" || value === null) throw wrongArgument(name, "an object", value);
  return value;
}

export function checkArray(name: string, value: unknown): void {
  if (!Array.isArray(value)) throw wrongArgument(name, "an array", value);
}

/** A copy with three axes, of which z is zero in 2D. */
export function checkVector(name: string, vector: Vector2, dimensions: Dimensions): Vector3 {
  const { x, y, z } = checkObject(name, vector) as Vector3;
  return {
    x: checkNumber(`${name}.x`, x),
    y: checkNumber(`${name}.y`, y),
    z: dimensions === 2 ? 0 : checkNumber(`${name}.z`, z),
  };
}

export function checkFunction(name: string, value: unknown): void {
  if (typeof value !== "function") throw wrongArgument(name, "a function", value);
}

export function checkMethods<T>(name: string, value: T, methods: readonly (keyof T & string)[]): void {
  checkObject(name, value);
  for (const method of methods) checkFunction(`${name}.${method}`, value[method]);
}

export function checkInstance(name: string, value: unknown, type: { name: string; prototype: object }): void {
  if (!Object.prototype.isPrototypeOf.call(type.prototype, value as object)) {
    throw wrongArgument(name, `a ${type.name}`, value);
  }
}

/** Refuses a misspelt key, so that it is not taken for the default. */
export function checkKeys(name: string, object: unknown, known: readonly string[]): void {
  if (tagOf(checkObject(name, object)) !== "Object") throw wrongArgument(name, "a plain object", object);
  const unknown = Object.keys(object as object).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  throw new TypeError(
    `${name} has the unknown key ${JSON.stringify(unknown)}, and may have ${known.join(", ")}`,
  );
}
