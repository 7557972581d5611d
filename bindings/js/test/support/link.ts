export const DT = 1000 / 60;

/** Numbers from 0 to 1, the same for each seed. */
export function seeded(seed: number) {
  let state = seed + 1;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

/** One direction of a bad network, in simulated time. */
export class Link {
  #inFlight: { due: number; packet: Uint8Array }[] = [];
  #random;

  constructor(
    seed: number,
    readonly delay = 50,
    readonly loss = 0.05,
  ) {
    this.#random = seeded(7919 * seed);
  }

  send(now: number, packet: Uint8Array) {
    const due = now + this.delay * (0.8 + 0.4 * this.#random());
    if (this.#random() >= this.loss) this.#inFlight.push({ due, packet });
  }

  arrived(now: number) {
    const arrived = this.#inFlight.filter(({ due }) => due <= now).sort((a, b) => a.due - b.due);
    this.#inFlight = this.#inFlight.filter(({ due }) => due > now);
    return arrived.map(({ packet }) => packet);
  }
}

export function distance(a: { x: number; y: number; z?: number }, b: typeof a) {
  return Math.hypot(a.x - b.x, a.y - b.y, (a.z ?? 0) - (b.z ?? 0));
}
