import type { Fields, Schema } from "./fields.js";
import type { Dimensions, EntityId, State } from "./state.js";

/** A copy of what an end knows of an entity. It does not change afterwards. */
interface AnyEntity<D extends Dimensions, F extends Schema> {
  id: EntityId;
  name: string;
  /** The latest state, unless it has none. */
  state: State<D> | undefined;
  fields: Fields<F>;
  /** What is needed in order to create it. Like `data` and `input`, it is a JSON value or a `Uint8Array`. */
  description: unknown;
  data: unknown;
  input: unknown;
  /** The ownership generation. */
  epoch: number;
}

/** An entity of a `Receiver` or a `Client`. */
export interface Entity<D extends Dimensions = 3, F extends Schema = Schema> extends AnyEntity<D, F> {
  owner: string;
  /** The name of the peer that holds or controls it. */
  holder: string | undefined;
  /** The name of the entity that its state is relative to. */
  parent: string | undefined;
  /** When its state was captured, on the sender's clock. */
  capturedAt: number;
  receivedAt: number;
}

/** An entity of a `Room`. Its state is in the world's frame, even while it is attached. */
export interface RoomEntity<D extends Dimensions = 3, F extends Schema = Schema> extends AnyEntity<D, F> {
  /** It has none before the first, and until one that has gone is replaced. */
  owner: string | undefined;
  parent: EntityId | undefined;
  isMine: boolean;
  isHeld: boolean;
  isLocked: boolean;
  isPersistent: boolean;
  isShown: boolean;
  /** Whether its body should be kinematic on this peer. */
  isKinematic: boolean;
}

export type RemovalReason = "despawned" | "outOfRange" | "restarted";

/** Why a session ended: the other end's goodbye, this end's, silence, a new client at the address, or a refusal. */
export type DisconnectReason = "closedByPeer" | "closedLocally" | "timedOut" | "replaced" | "refused";

/** How a link is doing. Counts are totals, without the transport's own headers. */
export interface Stats {
  /** In milliseconds, once there has been one. */
  roundTrip: number | undefined;
  jitter: number;
  /** The share of recent state packets that were lost, from 0 to 1. */
  loss: number;
  /** A sender's estimate of its link, in bytes a second. */
  estimatedRate: number | undefined;
  bytesInFlight: number;
  isCongested: boolean;
  bytesSent: number;
  bytesReceived: number;
  packetsSent: number;
  packetsReceived: number;
  /** Packets that came too late to be of use. */
  stale: number;
  duplicate: number;
  /** Packets that gave an error. */
  refused: number;
}
