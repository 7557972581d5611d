const FIRST_SWEEP = 64;

/** Numbers an engine's bodies for the wasm, and forgets those that the game has removed. */
export class BodyTable<Body> {
  readonly #exists: (body: Body) => boolean;
  readonly #numbers = new Map<Body, number>();
  readonly #bodies = new Map<number, Body>();
  #last = 0;
  #sweepAt = FIRST_SWEEP;

  constructor(exists: (body: Body) => boolean) {
    this.#exists = exists;
  }

  find(body: Body): number | undefined {
    return this.#numbers.get(body);
  }

  add(body: Body): number {
    const known = this.#numbers.get(body);
    if (known !== undefined) return known;
    if (this.#bodies.size >= this.#sweepAt) this.#sweep();
    do this.#last = (this.#last + 1) >>> 0;
    while (this.#bodies.has(this.#last));
    this.#numbers.set(body, this.#last);
    this.#bodies.set(this.#last, body);
    return this.#last;
  }

  /** The body of a number, unless it is gone. */
  get(number: number | undefined): Body | undefined {
    const body = number === undefined ? undefined : this.#bodies.get(number);
    return body !== undefined && this.#exists(body) ? body : undefined;
  }

  /** An engine may give the name of a body that is gone to a new one, which then needs a number of its own. */
  forget(body: Body): void {
    this.#bodies.delete(this.#numbers.get(body) ?? -1);
    this.#numbers.delete(body);
  }

  #sweep(): void {
    for (const body of this.#numbers.keys()) if (!this.#exists(body)) this.forget(body);
    this.#sweepAt = FIRST_SWEEP + 2 * this.#bodies.size;
  }
}
