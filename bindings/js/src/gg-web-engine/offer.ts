// How wrappers find each other. The offer is one more key on the pings and heartbeats that a controller sends anyway.
// So a peer without a wrapper gets no message of an unknown kind, and one that restarts without it is soon noticed.

import type { Profile } from "../index.js";
import { isKeyed, type Keyed } from "./messages.js";

export interface Offer {
  /** The version of the frames and the profile, which two peers must have alike. */
  format: string;
  /** Whether the peer's transport carries bytes. */
  bytes: boolean;
}

const VERSION = 1;

export function offerOf(profile: Required<Profile>, bytes: boolean): Offer {
  const { position, rotation, linearVelocity, angularVelocity } = profile;
  return { format: [VERSION, position, rotation, linearVelocity, angularVelocity].join(" "), bytes };
}

export function bearsOffer(message: unknown): message is Keyed {
  return isKeyed(message) && (message.t === "ping" || message.t === "heartbeat");
}

export function withOffer(message: Keyed, offer: Offer): Keyed {
  return { ...message, sw: offer };
}

/** Parts a message into its offer, if it has one, and what the controller sent. */
export function takeOffer({ sw, ...message }: Keyed): { offer: Offer | undefined; message: Keyed } {
  if (!isKeyed(sw) || typeof sw.format !== "string") return { offer: undefined, message };
  return { offer: { format: sw.format, bytes: sw.bytes === true }, message };
}
