import type { EntityId } from "../types/state.js";

export interface MessageOptions {
  /** By default a message arrives exactly once and in order. Otherwise it arrives at most once, in any order. */
  reliable?: boolean;
  /** It goes only to peers that see this entity, and comes after its spawn and before its removal. */
  about?: EntityId;
  /** It is handed over when replicas are drawn as they were at its sending. */
  atPlayback?: boolean;
}

/** Something that happened once, such as a shot or a line of chat. */
export interface Message {
  bytes: Uint8Array;
  /** The entity that it is about, by this end's id. */
  about: EntityId | undefined;
  isReliable: boolean;
  /** Reads a message that was not sent as bytes. It throws if the peer sent something else. */
  json(): unknown;
}

const utf8 = /* @__PURE__ */ new TextDecoder("utf-8", { fatal: true });

function json(this: Message): unknown {
  return JSON.parse(utf8.decode(this.bytes));
}

/** @internal Gives the messages in an event from the wasm their method. */
export function withMessages<E>(event: E): E {
  const { message, undelivered = [] } = event as { message?: Message; undelivered?: Message[] };
  for (const each of message ? [message] : undelivered) Object.defineProperty(each, "json", { value: json });
  return event;
}
