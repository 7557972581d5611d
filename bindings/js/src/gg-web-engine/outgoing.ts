import { type Dimensions, type EntityId, type PeerId, Sender, type StreamOptions } from "../index.js";
import { type Frame, MAX_SEQ } from "./frame.js";
import { type Parts, split } from "./item.js";
import { type Flush, isItemOf, type Item, REPEAT_INTERVAL } from "./messages.js";
import { type Ownership, ownershipOf, type Verdict } from "./ownership.js";

/** A flush this long after an entity's last would have included it, if the controller still sent it. */
const LEFT_OUT_AFTER = REPEAT_INTERVAL + 50;
/** A controller that has sent nothing for this long has no entities, or has lost them to its peers. */
const SILENT_AFTER = 3000;
/** Longer data would travel in fragments, and so arrive later than the state that it belongs to. */
const MAX_REST_BYTES = 600;

const UTF_8 = new TextEncoder();

interface Stream {
  sender: Sender<Dimensions>;
  peer: PeerId;
  flush: Flush;
  /** The controller's clock, which the stream runs on, minus the wrapper's. */
  clockOffset: number;
}

interface Streamed {
  id: EntityId;
  ownership: Ownership;
  ts: number;
  restText: string | undefined;
}

/** The stream of the local controller's entities to one peer. */
export class Outgoing {
  readonly #owner: string;
  readonly #options: StreamOptions;
  readonly #entities = new Map<string, Streamed>();
  /** The first body opens it, and decides its dimensions. */
  #stream: Stream | undefined;

  constructor(owner: string, options: StreamOptions) {
    this.#owner = owner;
    this.#options = options;
  }

  get entityCount(): number {
    return this.#entities.size;
  }

  /** Takes the items of a `state` message, and gives back those that have to go as they are. */
  put(now: number, items: unknown[]): unknown[] {
    return items.filter((item) => {
      if (!isItemOf(this.#owner, item)) return true;
      if (this.#tryToStream(now, item)) return false;
      this.#remove(item.id);
      return true;
    });
  }

  apply({ id, ends }: Verdict): void {
    const entity = this.#entities.get(id);
    if (entity && ends(entity.ownership)) this.#remove(id);
  }

  receive(now: number, reply: Uint8Array): void {
    this.#stream?.sender.receive(this.#stream.peer, now + this.#stream.clockOffset, reply);
  }

  poll(now: number): Frame[] {
    if (!this.#stream) return [];
    const { sender, flush, clockOffset } = this.#stream;
    const oldest = Math.max(flush.ts - LEFT_OUT_AFTER, now + clockOffset - SILENT_AFTER);
    for (const [name, { ts }] of this.#entities) if (ts < oldest) this.#remove(name);
    return sender.pollTransmit(now + clockOffset).map(({ packet }) => ({ packet, flush }));
  }

  /** Frees the stream. A later item opens a new one. */
  close(): void {
    this.#stream?.sender.free();
    this.#stream = undefined;
    this.#entities.clear();
  }

  #tryToStream(now: number, item: Item): boolean {
    const { seq, ts } = item;
    const parts = split(item);
    if (!parts || seq < 0 || seq > MAX_SEQ) return false;
    // A lower `seq` is a new controller's, and its clock may have another origin.
    if (this.#stream && seq < this.#stream.flush.seq) this.close();
    const stream = (this.#stream ??= this.#open(parts.dimensions));
    if (parts.dimensions !== stream.sender.dimensions) return false;
    try {
      this.#set(stream.sender, item, parts);
    } catch {
      // The codec has refused a name or a value, which JSON can still carry.
      return false;
    }
    stream.flush = { seq, ts };
    stream.clockOffset = ts - now;
    return true;
  }

  #open(dimensions: Dimensions): Stream {
    // The transport names the owner, so the stream's own name is never read.
    const sender = new Sender("gg", { ...this.#options, dimensions });
    return { sender, peer: sender.addPeer(), flush: { seq: 0, ts: 0 }, clockOffset: 0 };
  }

  #set(sender: Sender<Dimensions>, item: Item, { state, rest }: Parts): void {
    const known = this.#entities.get(item.id);
    const restText = rest && JSON.stringify(rest);
    const id = known?.id ?? sender.spawn(item.id);
    this.#entities.set(item.id, { id, ownership: ownershipOf(item), ts: item.ts, restText });
    if (restText !== known?.restText) {
      if (UTF_8.encode(restText).length > MAX_REST_BYTES) throw new RangeError("the item is too long");
      sender.setData(id, rest);
    }
    sender.setState(id, item.ts, state);
  }

  #remove(name: string): void {
    const entity = this.#entities.get(name);
    if (!entity) return;
    this.#stream?.sender.despawn(entity.id);
    this.#entities.delete(name);
  }
}
