import { tagOf, wrongArgument } from "./check.js";

/** A value as the wasm takes it: bytes as they are, and anything else as JSON text. */
export function encode(name: string, value: unknown): Uint8Array | string {
  if (value instanceof Uint8Array) return value;
  const text = JSON.stringify(value, function (this: Record<string, unknown>, key, part: unknown) {
    // A Buffer has been through its `toJSON` by now.
    const given = this[key];
    if (ArrayBuffer.isView(given) || isLostInJson(part)) {
      throw wrongArgument(key ? `${key} in ${name}` : name, "a JSON value", given);
    }
    return part;
  }) as string | undefined;
  if (text === undefined) throw wrongArgument(name, "a JSON value or a Uint8Array", value);
  return text;
}

/** The same for what an entity may be without. */
export function encodeOptional(name: string, value: unknown): Uint8Array | string | undefined {
  return value === undefined || value === null ? undefined : encode(name, value);
}

function isLostInJson(value: unknown): boolean {
  if (typeof value === "number") return !Number.isFinite(value);
  if (typeof value !== "object") return typeof value === "function" || typeof value === "symbol";
  if (value === null || Array.isArray(value)) return false;
  const prototype = Object.getPrototypeOf(value) as object | null;
  const hasOnlyGetters =
    prototype !== null && Object.getPrototypeOf(prototype) !== null && Object.keys(value).length === 0;
  return tagOf(value) !== "Object" || hasOnlyGetters;
}
