import * as wasm from "#wasm";

import { encode } from "../boundary/payload.js";
import { Slot } from "../boundary/slot.js";
import type { DisconnectReason } from "../types/entity.js";
import type { Command, Fields, Schema } from "../types/fields.js";
import type { EndpointOptions } from "../types/options.js";
import type { Dimensions, EntityId } from "../types/state.js";
import { type EntityEvent, FollowingEnd } from "./following.js";
import { type Message, type MessageOptions, withMessages } from "./message.js";

export type ClientEvent<F extends Schema = Schema> =
  | EntityEvent<F>
  | { type: "joined" }
  | { type: "message"; message: Message }
  /** The last event. `refusal` says why the server refused, and `undelivered` may or may not have arrived. */
  | { type: "left"; reason: DisconnectReason; refusal: string | undefined; undelivered: Message[] };

/**
 * A player's end of the link to a server, which may be written in Rust. It joins by itself.
 *
 * On each frame, `receive` what has arrived, run the game while there is a `tick`, and send what `pollTransmit` gives.
 */
export class Client<
  D extends Dimensions = 3,
  const F extends Schema = Schema,
  const C extends Schema = Schema,
> extends FollowingEnd<D, F> {
  /** @internal */
  readonly slot: Slot<wasm.Client>;

  constructor(options?: EndpointOptions<D, F, C>) {
    super(options);
    this.slot = new Slot("Client", new wasm.Client(options));
  }

  /** Takes a packet that arrived at `now`. An error concerns that packet alone: log it and go on. */
  receive(now: number, packet: Uint8Array): void {
    this.slot.raw.receive(now, packet);
  }

  /** What has happened since the last call. Call it on every frame. */
  pollEvents(): ClientEvent<F>[] {
    return (this.slot.raw.poll_events() as ClientEvent<F>[]).map(withMessages);
  }

  get isConnected(): boolean {
    return this.slot.raw.is_connected();
  }

  /** Begins the next tick, if it is due. Until it returns false, set the command and step the world. */
  tick(now: number): boolean {
    return this.slot.raw.tick(now);
  }

  /** The server's tick that the present command is for. */
  get tickNumber(): number {
    return this.slot.raw.tick_number();
  }

  /** The time of the present tick, to correct replicas at. */
  get tickTime(): number {
    return this.slot.raw.tick_time();
  }

  /** In milliseconds. */
  get tickLength(): number {
    return this.slot.raw.tick_length() as number;
  }

  /** How far `now` is from the present tick to the next, from 0 to 1, to draw between steps. */
  tickFraction(now: number): number {
    return this.slot.raw.tick_fraction(now);
  }

  /** Changes some of the command's values, which they keep until they are set again. */
  setCommand(command: Fields<C>): void {
    this.slot.lend((raw) => raw.set_command(command));
  }

  /** The present tick's command, as the server will get it. */
  command(): Command<C> | undefined {
    return this.slot.raw.command() as Command<C> | undefined;
  }

  /** The command that drives an entity: this client's, or the latest that was forwarded of another's. */
  commandFor(id: EntityId): Command<C> | undefined {
    return this.slot.raw.command_for(id) as Command<C> | undefined;
  }

  /** Whether this client's commands drive an entity. */
  controls(id: EntityId): boolean {
    return this.slot.raw.controls(id);
  }

  /** Says how far in the server's past the others are drawn. A `ClientBinding` does this for its corrector. */
  setViewDelay(delay: number | null): void {
    this.slot.raw.set_view_delay(delay);
  }

  /** Says at which `tickFraction` the frame was drawn that a shot was aimed in. */
  setViewFraction(fraction: number): void {
    this.slot.raw.set_view_fraction(fraction);
  }

  /** Queues a JSON value or a `Uint8Array` for the server. It may be called before the client has joined. */
  send(message: unknown, options?: MessageOptions): void {
    this.slot.lend((raw) => raw.send(encode("message", message), options));
  }

  /** Says goodbye after the reliable messages. Go on receiving and polling until the `left` event. */
  leave(): void {
    this.slot.raw.leave();
  }
}
