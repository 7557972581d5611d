import type { Vector2, Vector3 } from "./state.js";

/** What a field holds, spelt as in a profile file. A number is a float with that step. */
export type FieldKind =
  | number
  | "bool"
  | "text"
  | "bytes"
  | "entity"
  | { readonly int: readonly number[] }
  | { readonly angle: number }
  | { readonly vec2: number }
  | { readonly vec3: number };

/** The game's fields, or those of a command. Both ends must declare the same, in the same order. */
export type Schema = Readonly<Record<string, FieldKind | { readonly holder_only: FieldKind }>>;

/** The value of a field of this kind. An `"entity"` is that entity's name. */
export type FieldValue<K> = K extends { readonly holder_only: infer Inner }
  ? FieldValue<Inner>
  : K extends "bool"
    ? boolean
    : K extends "text" | "entity"
      ? string
      : K extends "bytes"
        ? Uint8Array
        : K extends { readonly vec2: number }
          ? Vector2
          : K extends { readonly vec3: number }
            ? Vector3
            : number;

/** An entity's fields, without those that are unset. */
export type Fields<S extends Schema = Schema> = { -readonly [Name in keyof S]?: FieldValue<S[Name]> };

/** The fields to change. `null` unsets one. */
export type FieldChanges<S extends Schema = Schema> = { [Name in keyof S]?: FieldValue<S[Name]> | null };

/** What a player asks for on one tick. Both ends read the same rounded values. */
export interface Command<S extends Schema = Schema> {
  values: { -readonly [Name in keyof S]: FieldValue<S[Name]> };
  /** Whether an earlier command stands in for a missing one. Go on walking, but do not shoot again. */
  isRepeat: boolean;
}
