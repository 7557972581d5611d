// How a packet crosses the engine's transport: as bytes, or as `{"t":"sw","d":"base64"}`.
//
// The first byte says which end wrote the packet. A sender's has the owner's latest flush before it: `seq` in
// 4 bytes, `ts` in 8, and a check of both in 2, since the packet's own check does not cover them.

import { type Flush, isKeyed } from "./messages.js";

/** A packet of the stream has a flush, and a reply to it has none. */
export interface Frame {
  packet: Uint8Array;
  flush?: Flush;
}

export const MAX_SEQ = 0xffff_ffff;

const TAG = "sw";
const FROM_SENDER = 0x10;
const FROM_RECEIVER = 0x11;
const SEQ = 1;
const TS = 5;
const CHECK = 13;
const HEADER = 15;

/** The largest message that is sure to cross a WebRTC data channel in one datagram. */
const DATAGRAM = 1191;

/** The largest packet whose frame fits a datagram. */
export function mtuOf(asBytes: boolean): number {
  const textRoom = DATAGRAM - JSON.stringify({ t: TAG, d: "" }).length;
  return (asBytes ? DATAGRAM : 3 * Math.floor(textRoom / 4)) - HEADER;
}

export function writeFrame({ packet, flush }: Frame, asBytes: boolean): unknown {
  const start = flush ? HEADER : 1;
  const bytes = new Uint8Array(start + packet.length);
  bytes[0] = flush ? FROM_SENDER : FROM_RECEIVER;
  bytes.set(packet, start);
  if (flush) {
    const view = new DataView(bytes.buffer);
    view.setUint32(SEQ, flush.seq);
    view.setFloat64(TS, flush.ts);
    view.setUint16(CHECK, checkOf(bytes));
  }
  return asBytes ? bytes : { t: TAG, d: btoa(String.fromCharCode(...bytes)) };
}

/** Gives nothing for a message that is no frame, and throws for a frame that is damaged. */
export function readFrame(message: unknown): Frame | undefined {
  const bytes = bytesOf(message);
  if (!bytes) return undefined;
  if (bytes[0] === FROM_RECEIVER) return { packet: bytes.subarray(1) };
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  if (bytes[0] !== FROM_SENDER || bytes.length < HEADER || view.getUint16(CHECK) !== checkOf(bytes)) {
    throw new Error("a frame's header is damaged");
  }
  return { packet: bytes.subarray(HEADER), flush: { seq: view.getUint32(SEQ), ts: view.getFloat64(TS) } };
}

function bytesOf(message: unknown): Uint8Array | undefined {
  const bytes = message instanceof ArrayBuffer ? new Uint8Array(message) : message;
  if (bytes instanceof Uint8Array) {
    return bytes[0] === FROM_SENDER || bytes[0] === FROM_RECEIVER ? bytes : undefined;
  }
  if (!isKeyed(message) || message.t !== TAG) return undefined;
  if (typeof message.d !== "string") throw new Error("a frame has no text in `d`");
  return Uint8Array.from(atob(message.d), (character) => character.charCodeAt(0));
}

function checkOf(frame: Uint8Array): number {
  return frame.subarray(0, CHECK).reduce((check, byte) => (check * 257 + byte) % 65_521, 0);
}
