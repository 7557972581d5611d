import type { Freeable, Slot } from "./slot.js";

/** Something that holds memory in the wasm. */
export abstract class Resource {
  /** @internal */
  abstract readonly slot: Slot<Freeable>;

  /** Gives its memory back, which garbage collection cannot be relied on to do. Any later use throws. */
  free(): void {
    this.slot.free();
  }
}
