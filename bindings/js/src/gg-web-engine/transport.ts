import { Subject } from "rxjs";

import { type Profile, Receiver } from "../index.js";
import { readFrame } from "./frame.js";
import { ENGINE_PROFILE } from "./item.js";
import { Link, type LinkStats } from "./link.js";
import { type GgTransport, isState, type Item } from "./messages.js";
import { bearsOffer, type Offer, offerOf, takeOffer, withOffer } from "./offer.js";
import { verdictsOf } from "./ownership.js";

export interface BinaryTransportOptions {
  /** Coarser steps than the engine's own, for less traffic. Peers with different profiles exchange JSON. */
  profile?: Profile;
  /** Whether the transport can send a `Uint8Array` as a message. Otherwise packets go as base64 in JSON. */
  bytes?: boolean;
  /** The `to` by which the controller addresses every peer. The default is `"all"`. */
  everyone?: string;
  /** Is told of a peer's bad packet or other profile, and of a failed send. The default is `console.warn`. */
  onError?: (error: Error, peer: string) => void;
  /** A steady clock in milliseconds, which need not be the controller's. The default is `performance.now`. */
  now?: () => number;
}

/** Repairs, keep-alives and repeats fall due while the game sends nothing. */
const POLL_INTERVAL = 25;
const UNRELIABLE = "unreliable";

/** Wraps a gg-web-engine transport, and carries its `state` messages in binary to the peers that do the same. */
export class BinaryTransport<T extends GgTransport = GgTransport> implements GgTransport {
  readonly messages$: T["messages$"];
  readonly #inner: T;
  readonly #profile: Profile;
  readonly #offer: Offer;
  readonly #everyone: string;
  readonly #onError: (error: Error, peer: string) => void;
  readonly #now: () => number;
  readonly #messages = new Subject<{ from: string; msg: unknown }>();
  readonly #links = new Map<string, Link>();
  #timer: ReturnType<typeof setInterval> | undefined;
  #isDisconnected = false;

  constructor(inner: T, options: BinaryTransportOptions = {}) {
    const profile = { ...ENGINE_PROFILE, ...options.profile };
    // A bad profile or a missing `init` throws here, rather than when the first peer joins.
    new Receiver({ profile }).free();
    this.#inner = inner;
    this.#profile = profile;
    this.#offer = offerOf(profile, options.bytes ?? false);
    this.#everyone = options.everyone ?? "all";
    this.#onError =
      options.onError ?? ((error, peer): void => console.warn(`snapwire, with ${peer}:`, error));
    this.#now = options.now ?? ((): number => performance.now());
    this.messages$ = this.#messages.asObservable();
    inner.peerLeft$.subscribe((peer) => this.#dropLink(peer));
    inner.messages$.subscribe({
      next: ({ from, msg }) => this.#receive(from, msg),
      error: (error) => this.#messages.error(error),
      complete: () => this.#messages.complete(),
    });
  }

  get localPeerId(): string {
    return this.#inner.localPeerId;
  }

  get peers(): T["peers"] {
    return this.#inner.peers;
  }

  get peers$(): T["peers$"] {
    return this.#inner.peers$;
  }

  get peerLeft$(): T["peerLeft$"] {
    return this.#inner.peerLeft$;
  }

  connect(): ReturnType<T["connect"]> {
    this.#isDisconnected = false;
    return this.#inner.connect() as ReturnType<T["connect"]>;
  }

  /** Frees every stream and stops the timer. `connect` may follow. */
  disconnect(): ReturnType<T["disconnect"]> {
    this.#isDisconnected = true;
    for (const peer of this.#links.keys()) this.#dropLink(peer);
    return this.#inner.disconnect() as ReturnType<T["disconnect"]>;
  }

  send(to: string, channel: string, msg: unknown): void {
    this.#watch(this.localPeerId, msg);
    if (bearsOffer(msg)) return this.#inner.send(to, channel, withOffer(msg, this.#offer));
    if (!isState(msg) || channel === "reliable") return this.#inner.send(to, channel, msg);
    const peers = to === this.#everyone ? [...this.peers] : [to];
    if (!peers.some((peer) => this.#links.get(peer)?.outgoing)) return this.#inner.send(to, channel, msg);
    for (const peer of peers) {
      const outgoing = this.#links.get(peer)?.outgoing;
      if (!outgoing) {
        this.#inner.send(peer, channel, msg);
        continue;
      }
      // `n` is left out, as the peer would take the gaps in it for loss.
      const items = outgoing.put(this.#now(), msg.items);
      if (items.length > 0) this.#inner.send(peer, channel, { t: "state", items });
      this.#transmit(peer);
    }
  }

  /** How the streams with a peer are doing, unless it is sent JSON. */
  stats(peer: string): LinkStats | undefined {
    return this.#links.get(peer)?.stats();
  }

  #receive(from: string, msg: unknown): void {
    if (bearsOffer(msg)) {
      const { offer, message } = takeOffer(msg);
      if (!offer) this.#dropLink(from);
      const mismatch = offer && this.#linkTo(from)?.accept(offer);
      if (mismatch) this.#onError(mismatch, from);
      return this.#deliver(from, message);
    }
    const items = this.#decode(from, msg);
    if (items) {
      this.#transmit(from);
      return this.#deliverItems(from, items);
    }
    if (isState(msg)) this.#links.get(from)?.incoming.notePlain(this.#now(), msg.items);
    this.#deliver(from, msg);
  }

  /** The items that a frame brings, or nothing for any other message. */
  #decode(from: string, msg: unknown): Item[] | undefined {
    try {
      const frame = readFrame(msg);
      return frame && (this.#linkTo(from)?.receive(this.#now(), frame) ?? []);
    } catch (error) {
      this.#onError(error as Error, from);
      return [];
    }
  }

  #deliverItems(from: string, items: Item[]): void {
    if (items.length > 0) this.#deliver(from, { t: "state", items });
  }

  #deliver(from: string, msg: unknown): void {
    this.#watch(from, msg);
    this.#messages.next({ from, msg });
  }

  /** Takes out of the streams what a message shows to be no longer their owners' to send. */
  #watch(sender: string, msg: unknown): void {
    const now = this.#now();
    for (const verdict of verdictsOf(sender, msg)) {
      for (const link of this.#links.values()) link.apply(now, verdict);
    }
  }

  #transmit(peer: string): void {
    try {
      const messages = this.#links.get(peer)?.poll(this.#now()) ?? [];
      for (const message of messages) this.#inner.send(peer, UNRELIABLE, message);
    } catch (error) {
      // The stream repairs what was not sent, and the other peers must still be served.
      this.#onError(error as Error, peer);
    }
  }

  #poll(): void {
    const peers = new Set(this.peers);
    for (const peer of this.#links.keys()) {
      if (!peers.has(peer)) this.#dropLink(peer);
      this.#transmit(peer);
      // The link is looked up again, as whatever is called from here may disconnect.
      this.#deliverItems(peer, this.#links.get(peer)?.incoming.repeats(this.#now()) ?? []);
    }
  }

  /** A straggler from a peer that has left opens no link. */
  #linkTo(peer: string): Link | undefined {
    if (!this.#links.has(peer) && !this.#isDisconnected && [...this.peers].includes(peer)) {
      const settings = { localPeerId: this.localPeerId, profile: this.#profile, offer: this.#offer };
      this.#links.set(peer, new Link(peer, settings));
      this.#timer ??= setInterval(() => this.#poll(), POLL_INTERVAL);
    }
    return this.#links.get(peer);
  }

  #dropLink(peer: string): void {
    this.#links.get(peer)?.free();
    this.#links.delete(peer);
    if (this.#links.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
