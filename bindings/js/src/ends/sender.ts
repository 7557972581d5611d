import * as wasm from "#wasm";

import { checkObject, checkKeys } from "../boundary/check.js";
import { memory } from "../boundary/instance.js";
import { encodeOptional } from "../boundary/payload.js";
import { writeBatches, writeState } from "../boundary/write-row.js";
import { Slot } from "../boundary/slot.js";
import type { Schema } from "../types/fields.js";
import type { StreamOptions } from "../types/options.js";
import type { Dimensions, EntityId, PeerId, StateInit } from "../types/state.js";
import { SendingEnd, type SpawnOptions } from "./sending.js";

/** A packet, and the peer to send it to. */
export interface Transmit<Peer = PeerId> {
  peer: Peer;
  packet: Uint8Array<ArrayBuffer>;
}

/** Whom a packet is for. First bytes from 0x10 to 0x1f are kept free for the application's own. */
export type Recipient = "sender" | "receiver" | "application";

/** Sorts the packets of a connection that carries a stream each way. */
export function recipientOf(packet: Uint8Array): Recipient {
  memory();
  return wasm.recipient_of(packet) as Recipient;
}

/**
 * Turns an owner's entities into packets for any number of peers.
 *
 * On each tick, `receive` what has arrived, `setState` of the entities, and send what `pollTransmit` gives.
 */
export class Sender<D extends Dimensions = 3, const F extends Schema = Schema> extends SendingEnd<D, F> {
  /** @internal */
  readonly slot: Slot<wasm.Sender>;

  constructor(name: string, options?: StreamOptions<D, F>) {
    super(options);
    this.slot = new Slot("Sender", new wasm.Sender(name, options));
  }

  /** Starts a stream to another peer. One with a name can be a holder, and one of an old release needs version 1. */
  addPeer(options?: { name: string } | { format: "binary-v1" }): PeerId {
    return this.slot.lend((raw) => raw.add_peer(options) as PeerId);
  }

  /** Ends a stream. The peer is not told. */
  removePeer(peer: PeerId): void {
    this.slot.raw.remove_peer(peer);
  }

  /** Adds an entity, which replicas know by its name. */
  spawn(name: string, options: SpawnOptions<F> = {}): EntityId {
    checkKeys("options", options, ["description", "data", "fields"]);
    return this.spawnWith(name, options);
  }

  /** Gives an entity's state as of `now`. Set it on every tick: one that rests is not sent again. */
  setState(id: EntityId, now: number, state: StateInit<D>): void {
    writeState(checkObject("state", state), this.dimensions);
    this.slot.raw.set_state(id, now);
  }

  /** The same for many entities, and quicker. If one is refused the others are still set. */
  setStates(now: number, states: readonly { id: EntityId; state: StateInit<D> }[]): void {
    this.slot.lend((raw) => writeBatches(states, this.dimensions, (count) => raw.set_states(now, count)));
  }

  /** Names the peer that holds or controls an entity, which alone is sent its `holder_only` fields. */
  setHolder(id: EntityId, holder: string | null): void {
    this.slot.raw.set_holder(id, holder);
  }

  /** Forwards the holder's input: a JSON value, a `Uint8Array` or `null`. */
  setInput(id: EntityId, input: unknown): void {
    this.slot.raw.set_input(id, encodeOptional("input", input));
  }

  /** For a game that settles ownership by itself. By default an entity is this sender's, at epoch 0. */
  setOwnership(id: EntityId, ownership: { owner: string; epoch: number; holder?: string | null }): void {
    this.slot.lend((raw) => raw.set_ownership(id, ownership));
  }

  /** Takes a packet from a peer's receiver. An error concerns that packet alone: log it and go on. */
  receive(peer: PeerId, now: number, packet: Uint8Array): void {
    this.slot.raw.receive(peer, now, packet);
  }

  /** The packets to send now. Call it on every tick, even if nothing has changed. */
  pollTransmit(now: number): Transmit[] {
    return this.slot.raw.poll_transmit(now) as Transmit[];
  }

  /** Whether a peer has acknowledged every entity and removal as they now are. */
  isAcknowledged(peer: PeerId): boolean {
    return this.slot.raw.is_acknowledged(peer);
  }
}
