import {
  type Dimensions,
  type Entity,
  type EntityId,
  Receiver,
  type Stats,
  type StreamOptions,
} from "../index.js";
import type { Frame } from "./frame.js";
import { isResting, join } from "./item.js";
import { type Flush, isItemOf, type Item, REPEAT_INTERVAL } from "./messages.js";
import { type Ownership, ownershipOf, type Verdict } from "./ownership.js";

/**
 * How long an entity is not repeated after a message has ended its ownership. Its removal from the stream comes
 * sooner. If it stays, its owner does still send it, and repeats resume before the engine's 3 s are up.
 */
const MUTED_FOR = 1500;
/** The step of the stream's capture times, in milliseconds. */
const TIME_STEP = 0.25;

interface Replica {
  id: EntityId;
  ownership: Ownership;
  /** Of the item that was last given out. */
  seq: number;
  /** Never, for an entity in motion: the stream itself sends that again. */
  repeatAt: number;
  mutedUntil: number;
}

/** Turns one peer's stream back into items. */
export class Incoming {
  readonly #owner: string;
  readonly #receiver: Receiver<Dimensions>;
  readonly #replicas = new Map<string, Replica>();
  /** The owner's latest, by the newest packet. */
  #flush: Flush | undefined;

  constructor(owner: string, options: StreamOptions) {
    this.#owner = owner;
    this.#receiver = new Receiver<Dimensions>(options);
  }

  get entityCount(): number {
    return this.#replicas.size;
  }

  stats(): Stats {
    return this.#receiver.stats();
  }

  /** Gives the items that a packet brings. A bad one throws, and changes nothing. */
  receive(now: number, packet: Uint8Array, flush: Flush): Item[] {
    const heardBefore = this.#receiver.lastHeard;
    for (const event of this.#receiver.receive(now, packet)) {
      if (event.type === "removed" && this.#replicas.get(event.name)?.id === event.id) {
        this.#replicas.delete(event.name);
      }
    }
    // A late packet, which may even be from the owner's previous run, says nothing of the present.
    if (this.#receiver.lastHeard !== heardBefore) this.#flush = flush;
    return this.#receiver.updated().flatMap(({ id }) => {
      const entity = this.#receiver.entity(id);
      if (!entity?.state) return [];
      // A packet has each entity as of its flush. That `seq` may be taken by a repeat that overtook the packet.
      const seq = Math.max(flush.seq, (this.#replicas.get(entity.name)?.seq ?? -1) + 1);
      const isCurrent = isResting(entity.state) || Math.abs(entity.capturedAt - flush.ts) <= TIME_STEP;
      return this.#giveOut(now, entity, { seq, ts: isCurrent ? flush.ts : entity.capturedAt }) ?? [];
    });
  }

  /**
   * Gives the resting entities that are due again, stamped with the owner's latest flush. Each needs a newer flush
   * than its last, so repeats stop when the link or the owner's controller does.
   */
  repeats(now: number): Item[] {
    const flush = this.#flush;
    if (!flush) return [];
    const items: Item[] = [];
    for (const { id, seq, repeatAt, mutedUntil } of this.#replicas.values()) {
      if (now < repeatAt || now < mutedUntil || flush.seq <= seq) continue;
      const entity = this.#receiver.entity(id);
      const item = entity && this.#giveOut(now, entity, flush);
      if (item) items.push(item);
    }
    return items;
  }

  apply(now: number, { id, ends }: Verdict): void {
    const replica = this.#replicas.get(id);
    if (replica && ends(replica.ownership)) replica.mutedUntil = now + MUTED_FOR;
  }

  /** Keeps an entity's last state in the stream from being repeated over a later one that came as JSON. */
  notePlain(now: number, items: unknown[]): void {
    for (const item of items.filter((item) => isItemOf(this.#owner, item))) {
      const replica = this.#replicas.get(item.id);
      if (replica && item.seq >= replica.seq) replica.mutedUntil = now + MUTED_FOR;
    }
  }

  poll(now: number): Frame[] {
    return this.#receiver.pollTransmit(now).map((packet) => ({ packet }));
  }

  free(): void {
    this.#receiver.free();
  }

  #giveOut(now: number, entity: Entity<Dimensions>, stamp: Flush): Item | undefined {
    const item = join(entity, this.#owner, stamp);
    if (!item || !entity.state) return undefined;
    const known = this.#replicas.get(item.id);
    this.#replicas.set(item.id, {
      id: entity.id,
      ownership: ownershipOf(item),
      seq: item.seq,
      repeatAt: isResting(entity.state) ? now + REPEAT_INTERVAL : Infinity,
      mutedUntil: known?.ownership.epoch === item.epoch ? known.mutedUntil : -Infinity,
    });
    return item;
  }
}
