import type { Profile, Stats } from "../index.js";
import { type Frame, mtuOf, writeFrame } from "./frame.js";
import { Incoming } from "./incoming.js";
import type { Item } from "./messages.js";
import type { Offer } from "./offer.js";
import { Outgoing } from "./outgoing.js";
import type { Verdict } from "./ownership.js";

export interface LinkSettings {
  localPeerId: string;
  profile: Profile;
  offer: Offer;
}

/** How the streams with one peer are doing. */
export interface LinkStats {
  /** The entities in the stream to the peer, and in the one from it. */
  entitiesSent: number;
  entitiesReceived: number;
  /** Of the stream from the peer. */
  incoming: Stats;
}

/** The two streams with one peer that runs a wrapper. */
export class Link {
  readonly incoming: Incoming;
  readonly #settings: LinkSettings;
  /** A peer's frames can come before its offer, and until then it is sent JSON. */
  #outgoing: Outgoing | undefined;
  #offer: Offer | undefined;
  #asBytes = false;

  constructor(peer: string, settings: LinkSettings) {
    this.#settings = settings;
    this.incoming = new Incoming(peer, { profile: settings.profile, mtu: mtuOf(false) });
  }

  get outgoing(): Outgoing | undefined {
    return this.#outgoing;
  }

  /** Opens the stream to the peer as its offer allows. Gives an error, once, for an offer of another format. */
  accept(offer: Offer): Error | undefined {
    if (offer.format === this.#offer?.format && offer.bytes === this.#offer.bytes) return undefined;
    const { localPeerId, profile, offer: own } = this.#settings;
    this.#offer = offer;
    this.#asBytes = offer.bytes && own.bytes;
    this.#outgoing?.close();
    this.#outgoing = undefined;
    if (offer.format !== own.format) {
      return new Error(
        `states go as JSON, as the peer's version and profile are "${offer.format}", and not "${own.format}"`,
      );
    }
    this.#outgoing = new Outgoing(localPeerId, { profile, mtu: mtuOf(this.#asBytes) });
    return undefined;
  }

  receive(now: number, { packet, flush }: Frame): Item[] {
    if (flush) return this.incoming.receive(now, packet, flush);
    this.#outgoing?.receive(now, packet);
    return [];
  }

  apply(now: number, verdict: Verdict): void {
    this.#outgoing?.apply(verdict);
    this.incoming.apply(now, verdict);
  }

  /** The messages to send to the peer now. */
  poll(now: number): unknown[] {
    const frames = [...(this.#outgoing?.poll(now) ?? []), ...this.incoming.poll(now)];
    return frames.map((frame) => writeFrame(frame, this.#asBytes));
  }

  stats(): LinkStats | undefined {
    if (!this.#outgoing) return undefined;
    return {
      entitiesSent: this.#outgoing.entityCount,
      entitiesReceived: this.incoming.entityCount,
      incoming: this.incoming.stats(),
    };
  }

  free(): void {
    this.#outgoing?.close();
    this.incoming.free();
  }
}
