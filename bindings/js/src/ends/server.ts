import * as wasm from "#wasm";

import { checkObject, checkKeys } from "../boundary/check.js";
import { encode } from "../boundary/payload.js";
import { firstRow, readPose } from "../boundary/read-rows.js";
import { writeState } from "../boundary/write-row.js";
import { Slot } from "../boundary/slot.js";
import type { DisconnectReason } from "../types/entity.js";
import type { Command, Schema } from "../types/fields.js";
import type { EndpointOptions } from "../types/options.js";
import type { Dimensions, EntityId, PeerId, Pose, StateInit } from "../types/state.js";
import { type Message, type MessageOptions, withMessages } from "./message.js";
import { SendingEnd, type SpawnOptions } from "./sending.js";

export type ServerEvent =
  | { type: "joined"; peer: PeerId }
  | { type: "message"; peer: PeerId; message: Message }
  /** The `entities` that it controlled stay until they are despawned. `undelivered` may or may not have arrived. */
  | { type: "left"; peer: PeerId; reason: DisconnectReason; entities: EntityId[]; undelivered: Message[] };

/** A packet, and the address of the client to send it to. */
export interface ServerTransmit {
  address: string;
  packet: Uint8Array<ArrayBuffer>;
}

/**
 * Owns the world, and takes one command a tick from each client.
 *
 * On each frame, `receive` what has arrived, run the game while there is a `tick`, and send what `pollTransmit` gives.
 */
export class Server<
  D extends Dimensions = 3,
  const F extends Schema = Schema,
  const C extends Schema = Schema,
> extends SendingEnd<D, F> {
  /** @internal */
  readonly slot: Slot<wasm.Server>;

  constructor(options?: EndpointOptions<D, F, C>) {
    super(options);
    this.slot = new Slot("Server", new wasm.Server(options));
  }

  /** Takes a packet. The address is any text that tells its client from others. Log an error, and go on. */
  receive(address: string, now: number, packet: Uint8Array): void {
    this.slot.raw.receive(address, now, packet);
  }

  /** The packets to send now. Call it after each frame's ticks. */
  pollTransmit(now: number): ServerTransmit[] {
    return this.slot.raw.poll_transmit(now) as ServerTransmit[];
  }

  /** What has happened since the last call. Call it on every frame. */
  pollEvents(): ServerEvent[] {
    return (this.slot.raw.poll_events() as ServerEvent[]).map(withMessages);
  }

  /** Begins the next tick, if it is due. Until it returns false, apply the commands, step and set the states. */
  tick(now: number): boolean {
    return this.slot.raw.tick(now);
  }

  get tickNumber(): number {
    return this.slot.raw.tick_number();
  }

  /** The time that the present tick's states are captured at. */
  get tickTime(): number {
    return this.slot.raw.tick_time();
  }

  /** In milliseconds. */
  get tickLength(): number {
    return this.slot.raw.tick_length() as number;
  }

  /** How far `now` is from the present tick to the next, from 0 to 1, for a server that draws. */
  tickFraction(now: number): number {
    return this.slot.raw.tick_fraction(now);
  }

  /** The clients that have joined. */
  peers(): PeerId[] {
    return this.slot.raw.peers() as PeerId[];
  }

  address(peer: PeerId): string | undefined {
    return this.slot.raw.address(peer) as string | undefined;
  }

  /** Says goodbye to a client, after the reliable messages that it has been sent. */
  disconnect(peer: PeerId): void {
    this.slot.raw.disconnect(peer);
  }

  /** Disconnects every client, and refuses new ones. Go on receiving and polling until it `isClosed`. */
  close(): void {
    this.slot.raw.close();
  }

  get isClosed(): boolean {
    return this.slot.raw.is_closed();
  }

  /** Adds an entity, which the commands of its `controller` drive. */
  spawn(name: string, options: SpawnOptions<F> & { controller?: PeerId } = {}): EntityId {
    checkKeys("options", options, ["description", "data", "fields", "controller"]);
    return this.spawnWith(name, options, (id) => this.setController(id, options.controller ?? null));
  }

  /** Gives an entity's state at the end of the present tick. A `ServerBinding` does this for its bodies. */
  setState(id: EntityId, state: StateInit<D>): void {
    writeState(checkObject("state", state), this.dimensions);
    this.slot.raw.set_state(id);
  }

  /** Lets a client's commands drive an entity, or nobody's. That client always sees it, and is its holder. */
  setController(id: EntityId, peer: PeerId | null): void {
    this.slot.raw.set_controller(id, peer);
  }

  controller(id: EntityId): PeerId | undefined {
    return this.slot.raw.controller(id) as PeerId | undefined;
  }

  /** A client's command for the present tick. It has none until the tick of its first. */
  command(peer: PeerId): Command<C> | undefined {
    return this.slot.raw.command(peer) as Command<C> | undefined;
  }

  /** The command of the client that controls an entity. */
  commandFor(id: EntityId): Command<C> | undefined {
    return this.slot.raw.command_for(id) as Command<C> | undefined;
  }

  /** The time that a client says it was drawing when it gave the present command, for `poseAt`. */
  viewTime(peer: PeerId): number | undefined {
    return this.slot.raw.view_time(peer) as number | undefined;
  }

  /** Where an entity was at a recent time, to judge a shot. It throws for a time beyond `maxRewind`. */
  poseAt(id: EntityId, time: number): Pose<D> {
    this.slot.raw.publish_pose_at(id, time, this.dimensions === 2);
    return readPose(firstRow());
  }

  /** Queues a JSON value or a `Uint8Array` for one client. It goes with the next states. */
  send(peer: PeerId, message: unknown, options?: MessageOptions): void {
    this.slot.lend((raw) => raw.send(peer, encode("message", message), options));
  }

  /** The same for every client. If some queues are full, the others get it, and the error's `peers` lists those. */
  broadcast(message: unknown, options?: MessageOptions): void {
    this.slot.lend((raw) => raw.broadcast(encode("message", message), options));
  }
}
