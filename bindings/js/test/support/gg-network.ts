// Transports of gg-web-engine's shape, joined in memory and run on a virtual clock.

import type { TestContext } from "node:test";

import { Subject } from "rxjs";
import type { GgTransport } from "snapwire/gg-web-engine";

/** What happens to unreliable messages. Reliable ones only have the delay. */
export interface Conditions {
  delay: number;
  jitter: number;
  loss: number;
  duplication: number;
}

export interface Sent {
  at: number;
  from: string;
  to: string;
  channel: string;
  wire: string | Uint8Array;
}

export class Network {
  now = 0;
  conditions: Conditions;
  /** Without it, binary frames are dropped, as by the engine's WebRTC transport. */
  carriesBytes = false;
  /** Picks further messages to lose. */
  loses: (sent: Sent) => boolean = () => false;
  readonly log: Sent[] = [];
  readonly members = new Map<string, MemoryTransport>();
  /** Each is called on every millisecond. */
  readonly tickers = new Set<() => void>();
  readonly #timers: TestContext["mock"]["timers"];
  readonly #arrivals = new Map<number, Sent[]>();
  #seed: number;

  constructor(context: TestContext, conditions: Partial<Conditions> = {}, seed = 1) {
    this.#timers = context.mock.timers;
    this.#timers.enable({ apis: ["setInterval"] });
    this.conditions = { delay: 20, jitter: 0, loss: 0, duplication: 0, ...conditions };
    this.#seed = seed;
  }

  random(): number {
    this.#seed = (Math.imul(this.#seed, 1_664_525) + 1_013_904_223) >>> 0;
    return this.#seed / 2 ** 32;
  }

  run(milliseconds: number): void {
    for (const end = this.now + milliseconds; this.now < end;) {
      this.now++;
      for (const { from, to, wire } of this.#arrivals.get(this.now) ?? []) {
        const msg: unknown = typeof wire === "string" ? JSON.parse(wire) : wire.slice().buffer;
        this.members.get(to)?.messages$.next({ from, msg });
      }
      this.#arrivals.delete(this.now);
      this.#timers.tick(1);
      for (const tick of this.tickers) tick();
    }
  }

  carry(from: string, to: string, channel: string, msg: unknown): void {
    const sent = {
      at: this.now,
      from,
      to,
      channel,
      wire: msg instanceof Uint8Array ? msg : JSON.stringify(msg),
    };
    this.log.push(sent);
    if ((typeof sent.wire !== "string" && !this.carriesBytes) || this.loses(sent)) return;
    const { delay, jitter, loss, duplication } = this.conditions;
    if (channel === "reliable") return this.#arrive(delay, sent);
    for (let copies = this.random() < duplication ? 2 : 1; copies > 0; copies--) {
      if (this.random() >= loss) this.#arrive(delay + Math.floor(this.random() * jitter), sent);
    }
  }

  /** What one peer has sent to another from some time on. */
  sent(from: string, to: string, since = 0): Sent[] {
    return this.log.filter((sent) => sent.from === from && sent.to === to && sent.at >= since);
  }

  #arrive(delay: number, sent: Sent): void {
    this.#arrivals.set(this.now + delay, [...(this.#arrivals.get(this.now + delay) ?? []), sent]);
  }
}

/** A message's `t`, or "bytes". */
export function kindOf({ wire }: Sent): string {
  return typeof wire === "string" ? (JSON.parse(wire) as { t: string }).t : "bytes";
}

export function sizeOf({ wire }: Sent): number {
  return Buffer.byteLength(wire);
}

export class MemoryTransport implements GgTransport {
  readonly messages$ = new Subject<{ from: string; msg: unknown }>();
  readonly peers$ = new Subject<string[]>();
  readonly peerLeft$ = new Subject<string>();

  constructor(
    readonly network: Network,
    readonly localPeerId: string,
  ) {}

  get peers(): string[] {
    return [...this.network.members.keys()].filter((id) => id !== this.localPeerId);
  }

  /** Under a name that is in use it takes that peer's place, and the others are not told that it left. */
  connect(): void {
    this.network.members.set(this.localPeerId, this);
    for (const member of this.network.members.values()) member.peers$.next(member.peers);
  }

  disconnect(): void {
    if (this.network.members.get(this.localPeerId) !== this) return;
    this.network.members.delete(this.localPeerId);
    for (const member of this.network.members.values()) member.peerLeft$.next(this.localPeerId);
  }

  send(to: string, channel: string, msg: unknown): void {
    if (this.network.members.get(this.localPeerId) !== this) return;
    for (const peer of to === "all" ? this.peers : [to])
      this.network.carry(this.localPeerId, peer, channel, msg);
  }
}
