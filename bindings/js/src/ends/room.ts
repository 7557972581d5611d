import * as wasm from "#wasm";

import { guard } from "../boundary/callback.js";
import { checkFlag, checkFunction, checkObject, checkKeys, wrongArgument } from "../boundary/check.js";
import { encode, encodeOptional } from "../boundary/payload.js";
import { withState } from "../boundary/read-rows.js";
import { writeState } from "../boundary/write-row.js";
import { Slot } from "../boundary/slot.js";
import type { RoomEntity, Stats } from "../types/entity.js";
import type { Schema } from "../types/fields.js";
import type { Following, RoomOptions } from "../types/options.js";
import type { Dimensions, EntityId, PeerId, StateInit } from "../types/state.js";
import { type Message, type MessageOptions, withMessages } from "./message.js";
import { OwningEnd } from "./owning.js";
import type { Recipient, Transmit } from "./sender.js";
import type { SpawnOptions } from "./sending.js";
import { LatestUpdates, type Update } from "./update.js";

/** What a game applies to its world. A `RoomBinding` does that for rigid bodies. */
export type RoomEvent<F extends Schema = Schema> =
  | { type: "peerJoined" | "peerLeft"; name: string }
  /** Another peer or a saved room brought it. It is hidden until `show`. */
  | { type: "spawned"; id: EntityId }
  | { type: "show" | "ownerChanged" | "makeKinematic" | "makeDynamic"; id: EntityId }
  | { type: "removed"; id: EntityId; name: string }
  | { type: "fields"; id: EntityId; changed: (keyof F & string)[] }
  | { type: "message"; from: string; message: Message }
  /** The room has given up on a reliable message, which may have arrived all the same. */
  | {
      type: "undelivered";
      to: string;
      message: Message;
      reason: "disconnected" | "unsupported" | "notReading";
    };

export interface RoomSpawnOptions<
  D extends Dimensions = 3,
  F extends Schema = Schema,
> extends SpawnOptions<F> {
  state?: StateInit<D>;
  /**
   * The default, `"persistent"`, gets another owner when this peer goes, and `"transient"` is removed then.
   * Every peer spawns a `"scene"` body under the same name, and it is hidden until it has an owner.
   */
  lifetime?: "persistent" | "transient" | "scene";
  ownershipTimer?: number;
}

/** A peer's bid to become the owner of an entity. */
export interface Claim {
  entity: string;
  claimant: string;
  owner: string | undefined;
  /** Whether it is a grab. */
  isHeld: boolean;
}

/** The updates that a room has turned away, and how much it holds. */
export type RoomStats = Record<"ignored" | "forged" | "vetoed" | "refused" | "entities" | "removals", number>;

/**
 * One peer's end of a shared world, in which any peer can grab any body. It knows peers by their names.
 *
 * On each tick, `receive` what has arrived, `pollEvents`, correct the replicas, step, set this peer's states, and send
 * what `pollTransmit` gives.
 */
export class Room<D extends Dimensions = 3, const F extends Schema = Schema> extends OwningEnd<D, F> {
  /** @internal A call that can change an owner is lent, as it may ask the veto. */
  readonly slot: Slot<wasm.Room>;
  /** @internal A binding sees each event before the next is polled. */
  observer: ((event: RoomEvent<F>) => void) | undefined;
  /** @internal The entities whose `spawned` has been polled, for a binding that is made later. */
  readonly arrivals = new Set<EntityId>();
  readonly name: string;
  readonly #ids = new Map<string, PeerId>();
  readonly #names = new Map<PeerId, string>();
  readonly #updates = new LatestUpdates();
  /** Those that are polled and not yet returned, so that none is lost if a callback throws. */
  #events: RoomEvent<F>[] = [];

  /** A room with only this peer in it, under a name that no other peer has. */
  constructor(name: string, options?: RoomOptions<D, F>) {
    super(options);
    this.slot = new Slot("Room", new wasm.Room(name, options));
    this.name = name;
  }

  /** Starts to exchange packets with a peer. In a mesh each adds every other. In a star each adds the relay, and it adds all. */
  addPeer(peer: string): void {
    const id = this.slot.raw.add_peer(peer) as PeerId;
    this.#ids.set(peer, id);
    this.#names.set(id, peer);
  }

  /** Forgets a peer that will not return. What it owned is taken over without waiting for its silence. */
  removePeer(peer: string): void {
    const id = this.#idOf(peer);
    this.slot.lend((raw) => {
      raw.remove_peer(id);
      this.#ids.delete(peer);
      this.#names.delete(id);
    });
  }

  /** The peers that have been added and not removed, whether or not they are heard. */
  peers(): string[] {
    this.slot.checkIsUsable();
    return [...this.#ids.keys()];
  }

  #idOf(peer: string): PeerId {
    this.slot.checkIsUsable();
    const id = this.#ids.get(peer);
    if (id === undefined) throw wrongArgument("peer", "the name of one that was added", peer);
    return id;
  }

  /** Raises the largest packet that a peer is sent. */
  setMtu(peer: string, mtu: number): void {
    this.slot.raw.set_mtu(this.#idOf(peer), mtu);
  }

  /** The names of the other peers that are in the room now. */
  members(): string[] {
    return this.slot.raw.members() as string[];
  }

  /** Lets the game refuse a change of owner by returning true, as throwing does. Give every peer the same rule. */
  setVeto(refuses: (claim: Claim) => boolean): void {
    checkFunction("refuses", refuses);
    this.slot.raw.set_veto((claim: Claim) =>
      guard(true, () => checkFlag("what the veto gives", refuses(claim))),
    );
  }

  /** Takes a packet from a peer, unless it is the `"application"`'s. Log an error, and go on. */
  receive(peer: string, now: number, packet: Uint8Array): Recipient {
    const id = this.#idOf(peer);
    return this.slot.lend((raw) => raw.receive(id, now, packet) as Recipient);
  }

  /** Runs the room's timers, and gives what has happened. Call it on every tick, after receiving. */
  pollEvents(now: number): RoomEvent<F>[] {
    for (let event = this.#poll(now); event; event = this.#poll(now));
    return this.#events.splice(0);
  }

  #poll(now: number): RoomEvent<F> | undefined {
    let event: RoomEvent<F> | undefined;
    try {
      this.slot.lend((raw) => (event = raw.poll_event(now) as RoomEvent<F> | undefined));
    } finally {
      // A veto that threw must not cost the event.
      if (event) {
        this.#events.push(withMessages(event));
        if (event.type === "spawned") this.arrivals.add(event.id);
        if (event.type === "removed") this.arrivals.delete(event.id);
        this.observer?.(event);
      }
    }
    return event;
  }

  /** The packets to send now. Call it on every tick, after setting the states. */
  pollTransmit(now: number): Transmit<string>[] {
    const transmits = this.slot.lend((raw) => raw.poll_transmit(now) as Transmit[]);
    return transmits.map(({ peer, packet }) => ({ peer: this.#names.get(peer)!, packet }));
  }

  /** The replicas' snapshots, to correct them by hand in a step of `dt`. Do not call it beside a binding. */
  updates(now: number, dt: number): Update<D>[] {
    return this.#updates.replace(this.slot.raw.updates(now, dt));
  }

  entity(id: EntityId): RoomEntity<D, F> | undefined {
    return withState<RoomEntity<D, F>>(this.slot.raw.entity(id));
  }

  find(name: string): RoomEntity<D, F> | undefined {
    const id = this.slot.raw.find(name) as EntityId | undefined;
    return id === undefined ? undefined : this.entity(id);
  }

  /** Copies every entity, hidden ones included. */
  entities(): RoomEntity<D, F>[] {
    return (this.slot.raw.ids() as EntityId[]).flatMap((id) => this.entity(id) ?? []);
  }

  /** Adds an entity that this peer has created. `RoomBinding.spawn` also ties it to its body. */
  spawn(now: number, name: string, options: RoomSpawnOptions<D, F> = {}): EntityId {
    checkKeys("options", options, ["state", "lifetime", "description", "data", "fields", "ownershipTimer"]);
    const { state, ...rest } = options;
    const description = encodeOptional("description", options.description);
    const encoded = { ...rest, description, data: encodeOptional("data", options.data) };
    writeState(state, this.dimensions);
    return this.slot.lend((raw) => raw.spawn(now, name, encoded) as EntityId);
  }

  /** Removes an entity for every peer, whoever owns it, unless another has locked it. */
  remove(id: EntityId): void {
    this.slot.lend((raw) => raw.remove(id));
  }

  /** Takes an entity at once, and holds it. It is kinematic until `release`, so move it by hand. */
  grab(id: EntityId): void {
    this.slot.lend((raw) => raw.grab(id));
  }

  /** Lets go of an entity, which stays with this peer and becomes dynamic again. */
  release(id: EntityId): void {
    this.slot.lend((raw) => raw.release(id));
  }

  /** Takes an entity without holding it, as when a local body has hit it. */
  take(id: EntityId): void {
    this.slot.lend((raw) => raw.take(id));
  }

  /** Stops the other peers from taking or removing an entity of this peer's. */
  setLocked(id: EntityId, locked: boolean): void {
    this.slot.lend((raw) => raw.set_locked(id, locked));
  }

  /** Sets the state of an entity of this peer's, after the step. While it is attached, that is relative. */
  setState(id: EntityId, now: number, state: StateInit<D>): void {
    writeState(checkObject("state", state), this.dimensions);
    this.slot.raw.set_state(id, now);
  }

  /** Attaches an entity of this peer's to a parent, such as a hand or a platform. */
  attach(id: EntityId, now: number, parent: EntityId, relative: StateInit<D>): void {
    writeState(checkObject("relative", relative), this.dimensions);
    this.slot.raw.attach(id, now, parent);
  }

  /** Frees an entity of this peer's from its parent, with this state in the world. */
  detach(id: EntityId, now: number, state: StateInit<D>): void {
    writeState(checkObject("state", state), this.dimensions);
    this.slot.raw.detach(id, now);
  }

  /** Sets the input that drives an entity of this peer's: a JSON value, a `Uint8Array` or `null`. */
  setInput(id: EntityId, input: unknown): void {
    this.slot.raw.set_input(id, encodeOptional("input", input));
  }

  /** Sets how an entity follows on this peer while another owns it. */
  setFollowing(id: EntityId, following: Following): void {
    this.slot.raw.set_following(id, following);
  }

  /** Sends a JSON value or a `Uint8Array` to the peer of this name. */
  send(to: string, message: unknown, options?: MessageOptions): void {
    this.slot.lend((raw) => raw.send(to, encode("message", message), options));
  }

  broadcast(message: unknown, options?: MessageOptions): void {
    this.slot.lend((raw) => raw.broadcast(encode("message", message), options));
  }

  /** Tells the others that this peer goes, so that they take over at once. Exchange packets until `hasLeft`. */
  leave(): void {
    this.slot.lend((raw) => raw.leave());
  }

  get hasLeft(): boolean {
    return this.slot.raw.has_left();
  }

  /** The persistent entities as this peer knows them. */
  save(): Uint8Array {
    return this.slot.raw.save();
  }

  /** Brings back what `save` gave, in a room that is new. */
  restore(now: number, saved: Uint8Array): void {
    this.slot.lend((raw) => raw.restore(now, saved));
  }

  stats(): RoomStats {
    return this.slot.raw.stats() as RoomStats;
  }

  /** How the stream to a peer is doing. */
  statsTo(peer: string): Stats | undefined {
    return this.slot.raw.stats_to(this.#idOf(peer)) as Stats | undefined;
  }

  /** How the stream from a peer is doing. */
  statsFrom(peer: string): Stats | undefined {
    return this.slot.raw.stats_from(this.#idOf(peer)) as Stats | undefined;
  }

  override free(): void {
    super.free();
    this.#updates.free();
  }
}
