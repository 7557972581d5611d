import { wrongArgument } from "../boundary/check.js";
import { memory } from "../boundary/instance.js";
import { Resource } from "../boundary/resource.js";
import type { Dimensions } from "../types/state.js";

/** One end of a link: packets and the time go in, and packets come out. */
export abstract class End<D extends Dimensions> extends Resource {
  readonly dimensions: D;
  /** @internal The wasm checks it. */
  readonly unitsPerMetre: number;

  constructor(options: { dimensions?: D; unitsPerMetre?: number } | undefined) {
    super();
    memory();
    this.dimensions = options?.dimensions ?? (3 as D);
    this.unitsPerMetre = options?.unitsPerMetre ?? 1;
    if (this.dimensions !== 2 && this.dimensions !== 3) {
      throw wrongArgument("options.dimensions", "2 or 3", this.dimensions);
    }
  }
}
