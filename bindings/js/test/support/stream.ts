import { type Dimensions, Receiver, type Schema, Sender, type StreamOptions } from "snapwire";

import { DT, Link } from "./link.js";

/** A sender and its receiver. Without a delay, the link is perfect. */
export class Stream<D extends Dimensions = 3, const F extends Schema = Schema> {
  sender;
  receiver;
  peer;
  now = 0;
  #down;
  #up;

  constructor(options: StreamOptions<D, F> = {}, delay = 0) {
    this.sender = new Sender("host", { nonce: 1, ...options });
    this.receiver = new Receiver({ nonce: 2, ...options });
    this.peer = this.sender.addPeer();
    this.#down = new Link(1, delay, delay && 0.05);
    this.#up = new Link(2, delay, delay && 0.05);
  }

  exchange() {
    const { sender, receiver, now } = this;
    for (const { packet } of sender.pollTransmit(now)) this.#down.send(now, packet);
    const events = this.#down.arrived(now).flatMap((packet) => receiver.receive(now, packet));
    for (const packet of receiver.pollTransmit(now)) this.#up.send(now, packet);
    for (const packet of this.#up.arrived(now)) sender.receive(this.peer, now, packet);
    return events;
  }

  /** Exchanges packets, and lets a tick pass. */
  tick() {
    const events = this.exchange();
    this.now += DT;
    return events;
  }
}
