import { withCallbacks } from "./callback.js";

export interface Freeable {
  free(): void;
}

/** Holds an object of the wasm, and turns every misuse of it into an error. */
export class Slot<Raw extends Freeable> {
  readonly #name: string;
  #raw: Raw | undefined;
  #isLent = false;

  constructor(name: string, raw: Raw) {
    this.#name = name;
    this.#raw = raw;
  }

  get isFreed(): boolean {
    return this.#raw === undefined;
  }

  checkIsUsable(): void {
    if (this.#raw === undefined) throw new Error(`this ${this.#name} has been freed`);
    if (this.#isLent) {
      throw new Error(
        `a ${this.#name} cannot be used from a callback of its own: use the callback's argument`,
      );
    }
  }

  get raw(): Raw {
    this.checkIsUsable();
    return this.#raw!;
  }

  /** Makes a call that may run the game's callbacks, which cannot use the object meanwhile. */
  lend<R>(use: (raw: Raw) => R): R {
    const raw = this.raw;
    this.#isLent = true;
    try {
      return withCallbacks(() => use(raw));
    } finally {
      this.#isLent = false;
    }
  }

  free(): void {
    if (this.isFreed) return;
    this.raw.free();
    this.#raw = undefined;
  }
}
