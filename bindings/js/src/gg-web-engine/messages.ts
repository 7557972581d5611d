// The engine's own shapes. Its multiplayer package is not on npm, so they are declared here.

import type { Observable } from "rxjs";

/** What gg-web-engine's network controller needs of a transport. */
export interface GgTransport {
  readonly localPeerId: string;
  readonly peers: Iterable<string>;
  readonly messages$: Observable<{ from: string; msg: unknown }>;
  readonly peers$: Observable<unknown>;
  readonly peerLeft$: Observable<string>;
  connect(): unknown;
  disconnect(): unknown;
  send(to: string, channel: string, msg: unknown): void;
}

export type Keyed = Record<string, unknown>;

/** One entity in a `state` message. */
export interface Item extends Keyed {
  id: string;
  owner: string;
  epoch: number;
  seq: number;
  ts: number;
}

/** One round of a controller's sending, which stamps all its items alike. */
export interface Flush {
  seq: number;
  ts: number;
}

/** How often a controller sends an entity that has not changed, in milliseconds. */
export const REPEAT_INTERVAL = 500;

export function isKeyed(value: unknown): value is Keyed {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isState(message: unknown): message is Keyed & { items: unknown[] } {
  return isKeyed(message) && message.t === "state" && Array.isArray(message.items);
}

/** Whether it is a well-formed item of this owner. A controller ignores those that name another than their sender. */
export function isItemOf(owner: string, item: unknown): item is Item {
  return (
    isKeyed(item) &&
    item.owner === owner &&
    typeof item.id === "string" &&
    Number.isInteger(item.epoch) &&
    Number.isInteger(item.seq) &&
    Number.isFinite(item.ts)
  );
}
