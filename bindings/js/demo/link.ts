// The transport. A real game puts a WebRTC data channel or WebTransport here.

import type { Format, Settings } from "./settings.js";

export interface Datagram {
  from: string;
  format: Format;
  packet: Uint8Array;
}

/** Carries packets between tabs, as late and as unreliably as the settings say. */
export class Link {
  /** The bytes so far. */
  readonly totals = { sent: 0, received: 0 };
  readonly #name: string;
  readonly #channels = new Map<string, BroadcastChannel>();
  readonly #arrived: Datagram[] = [];
  #delayed: { due: number; to: string; datagram: Datagram }[] = [];

  constructor(name: string) {
    this.#name = name;
    // Every tab listens on a channel of its own, so a packet wakes no other.
    this.#channelOf(name).onmessage = ({ data }: MessageEvent<Datagram>): void => {
      this.totals.received += data.packet.length;
      this.#arrived.push(data);
    };
  }

  send(to: string, now: number, packet: Uint8Array, { format, delay, loss }: Settings): void {
    this.totals.sent += packet.length;
    if (Math.random() * 100 < loss) return;
    this.#delayed.push({ due: now + delay, to, datagram: { from: this.#name, format, packet } });
  }

  /** Posts the packets whose delay is over. */
  flush(now: number): void {
    for (const { due, to, datagram } of this.#delayed)
      if (due <= now) this.#channelOf(to).postMessage(datagram);
    this.#delayed = this.#delayed.filter(({ due }) => due > now);
  }

  receive(): Datagram[] {
    return this.#arrived.splice(0);
  }

  #channelOf(name: string): BroadcastChannel {
    const channel = this.#channels.get(name) ?? new BroadcastChannel(`snapwire-demo/${name}`);
    this.#channels.set(name, channel);
    return channel;
  }
}
