// Reads from the engine's messages which entities their senders will stop sending.

import { isItemOf, isKeyed, isState, type Item } from "./messages.js";

export interface Ownership {
  owner: string;
  epoch: number;
  isPossessed: boolean;
}

/** What a message says of an entity: whether it puts an end to some ownership of it. */
export interface Verdict {
  id: string;
  ends: (ownership: Ownership) => boolean;
}

export function ownershipOf(item: Item): Ownership {
  return { owner: item.owner, epoch: item.epoch, isPossessed: typeof item.pp === "string" };
}

export function verdictsOf(sender: string, message: unknown): Verdict[] {
  if (isState(message)) {
    return message.items
      .filter((item) => isItemOf(sender, item))
      .map((item) => {
        const bid = ownershipOf(item);
        return { id: item.id, ends: (held) => held.owner !== sender && beats(bid, held) };
      });
  }
  if (!isKeyed(message)) return [];
  const { entityId, epoch } = message;
  switch (message.t) {
    case "claim":
      return bidFor(entityId, message.candidate, epoch, false);
    case "possess":
      return bidFor(entityId, message.peerId, epoch, true);
    case "release":
      return bidFor(entityId, sender, epoch, false);
    case "takeover":
      return listed(message.entityIds).flatMap((id, index) =>
        message.peerId === sender
          ? givenUp(id, sender)
          : bidFor(id, sender, listed(message.epochs)[index], false),
      );
    case "relinquish":
      return listed(message.ids).flatMap((id) => givenUp(id, sender));
    case "despawn":
      return typeof entityId === "string" ? [{ id: entityId, ends: () => true }] : [];
    default:
      return [];
  }
}

function bidFor(id: unknown, owner: unknown, epoch: unknown, isPossessed: boolean): Verdict[] {
  if (typeof id !== "string" || typeof owner !== "string" || typeof epoch !== "number") return [];
  return [{ id, ends: (held) => beats({ owner, epoch, isPossessed }, held) }];
}

function givenUp(id: unknown, owner: string): Verdict[] {
  return typeof id === "string" ? [{ id, ends: (held) => held.owner === owner }] : [];
}

/** The engine's tie-break. */
function beats(bid: Ownership, held: Ownership): boolean {
  if (bid.epoch !== held.epoch) return bid.epoch > held.epoch;
  if (bid.isPossessed !== held.isPossessed) return bid.isPossessed;
  return bid.owner < held.owner;
}

function listed(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
