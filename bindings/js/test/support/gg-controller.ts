// A small model of when gg-web-engine's controller sends a state, and of which states it accepts.

import { BinaryTransport, type BinaryTransportOptions, type GgTransport } from "snapwire/gg-web-engine";

import { MemoryTransport, type Network } from "./gg-network.js";

/** What a game decides of an item. */
export interface Owned {
  s: unknown;
  epoch?: number;
  i?: unknown;
  pp?: string | null;
}

export interface Item extends Owned {
  id: string;
  owner: string;
  epoch: number;
  seq: number;
  ts: number;
}

export interface Message {
  t: string;
  items?: Item[];
  [key: string]: unknown;
}

export interface Arrival {
  at: number;
  item: Item;
  isAccepted: boolean;
}

export interface PeerOptions extends BinaryTransportOptions {
  isWrapped?: boolean;
  /** One `send` for each peer, rather than one to all. */
  sendsToEach?: boolean;
  clockOrigin?: number;
}

const FLUSH_INTERVAL = 33;

export class Peer {
  readonly inner: MemoryTransport;
  readonly transport: GgTransport;
  readonly owned = new Map<string, Owned>();
  /** The last accepted item of each entity. */
  readonly replicas = new Map<string, Item>();
  readonly messages: Message[] = [];
  readonly arrivals: Arrival[] = [];
  readonly errors: string[] = [];
  /** A paused controller sends nothing, while its transport lives on. */
  isPaused = false;
  beforeFlush: () => void = () => undefined;
  readonly #clockOrigin: number;
  readonly #sendsToEach: boolean;
  readonly #lastSent = new Map<string, { text: string; at: number }>();
  #age = 0;
  #seq = 0;
  #n = 0;

  constructor(
    readonly network: Network,
    readonly id: string,
    { isWrapped = true, sendsToEach = false, clockOrigin = 70_000.3, ...options }: PeerOptions = {},
  ) {
    this.#clockOrigin = clockOrigin;
    this.#sendsToEach = sendsToEach;
    this.inner = new MemoryTransport(network, id);
    const onError = (error: Error, peer: string): void => void this.errors.push(`${peer}: ${error.message}`);
    this.transport = isWrapped
      ? new BinaryTransport(this.inner, { now: () => network.now, onError, ...options })
      : this.inner;
    this.transport.messages$.subscribe(({ from, msg }) => this.#receive(from, msg as Message));
    this.join();
  }

  get wrapper(): BinaryTransport {
    if (!(this.transport instanceof BinaryTransport)) throw new Error(`${this.id} has no wrapper`);
    return this.transport as BinaryTransport;
  }

  get clock(): number {
    return this.#clockOrigin + this.network.now;
  }

  join(): void {
    this.transport.connect();
    this.network.tickers.add(this.#tick);
  }

  leave(): void {
    this.network.tickers.delete(this.#tick);
    this.transport.disconnect();
  }

  broadcast(channel: string, message: object): void {
    for (const to of this.#sendsToEach ? this.transport.peers : ["all"])
      this.transport.send(to, channel, message);
  }

  arrivalsOf(id: string, since = 0): Arrival[] {
    return this.arrivals.filter(({ at, item }) => item.id === id && at >= since);
  }

  /** The longest that the controller has gone without accepting a state of an entity. */
  longestSilence(id: string, since: number): number {
    const accepted = this.arrivalsOf(id, since).filter(({ isAccepted }) => isAccepted);
    const times = [since, ...accepted.map(({ at }) => at), this.network.now];
    return Math.max(...times.slice(1).map((at, index) => at - times[index]!));
  }

  readonly #tick = (): void => {
    const age = this.#age++;
    if (this.isPaused) return;
    if (age < 750 ? age % 150 === 0 : age % 2000 === 0)
      this.broadcast("unreliable", { t: "ping", t0: this.clock });
    if (age % 1000 === 999) this.broadcast("reliable", { t: "heartbeat", pos: null });
    if (age % FLUSH_INTERVAL === 0) this.#flush();
  };

  #flush(): void {
    this.beforeFlush();
    const [seq, ts] = [++this.#seq, this.clock];
    const items = [...this.owned].flatMap(([id, owned]) => {
      const [text, last] = [JSON.stringify(owned), this.#lastSent.get(id)];
      if (last?.text === text && ts - last.at < 500) return [];
      this.#lastSent.set(id, { text, at: ts });
      return { id, owner: this.id, epoch: 0, seq, ts, ...owned };
    });
    if (items.length > 0) this.broadcast("unreliable", { t: "state", items, n: ++this.#n });
  }

  #receive(from: string, message: Message): void {
    this.messages.push(message);
    for (const item of message.t === "state" ? (message.items ?? []) : []) {
      const isAccepted = item.owner === from && supersedes(item, this.replicas.get(item.id));
      if (isAccepted) this.replicas.set(item.id, item);
      this.arrivals.push({ at: this.network.now, item, isAccepted });
    }
  }
}

function supersedes(item: Item, last: Item | undefined): boolean {
  if (!last) return true;
  if (item.owner === last.owner) return item.epoch >= last.epoch && item.seq > last.seq;
  if (item.epoch !== last.epoch) return item.epoch > last.epoch;
  return Boolean(item.pp) === Boolean(last.pp) ? item.owner < last.owner : Boolean(item.pp);
}
