// Times snapwire against JSON on a 3D trace, from objects to packets and back to objects.
//
//   snapwire record --scene cubes cubes.jsonl.gz
//   npm run bench -- cubes.jsonl.gz

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { brotliCompressSync, gunzipSync, gzipSync } from "node:zlib";

import { type EntityId, init, type Quaternion, Receiver, Sender, type Vector3 } from "snapwire";

const ROUNDS = 20;

interface StateMessage {
  items: { id: string; ts: number; s: { p: Vector3; r: Quaternion; lv: Vector3; av: Vector3; s: boolean } }[];
}

/** Of one round through the trace, with times in milliseconds. */
class Cost {
  encode = 0;
  decode = 0;
  bytes = 0;

  time<R>(part: "encode" | "decode", work: () => R): R {
    const start = performance.now();
    const result = work();
    this[part] += performance.now() - start;
    return result;
  }
}

/** Each tick's objects are made just before they are encoded, as a game's are. */
function* messagesOf(lines: string[]): Generator<StateMessage> {
  for (const line of lines) yield JSON.parse(line) as StateMessage;
}

function runJson(lines: string[]): Cost {
  const cost = new Cost();
  for (const message of messagesOf(lines)) {
    const text = cost.time("encode", () => JSON.stringify(message));
    cost.time("decode", () => JSON.parse(text) as unknown);
    cost.bytes += Buffer.byteLength(text);
  }
  return cost;
}

/** Acknowledgements count too: writing them as decoding, and reading them as encoding. */
function runSnapwire(lines: string[], afterTick?: (message: StateMessage, receiver: Receiver) => void): Cost {
  const cost = new Cost();
  const [sender, receiver] = [new Sender("host"), new Receiver()];
  const peer = sender.addPeer();
  const ids = new Map<string, EntityId>();
  for (const message of messagesOf(lines)) {
    const now = message.items[0]?.ts;
    if (now === undefined) continue;
    const bodies = message.items.map(({ id: name, s }) => {
      if (!ids.has(name)) ids.set(name, sender.spawn(name));
      const state = {
        position: s.p,
        rotation: s.r,
        linearVelocity: s.lv,
        angularVelocity: s.av,
        asleep: s.s,
      };
      return { id: ids.get(name)!, state };
    });
    const packets = cost.time("encode", () => {
      sender.setStates(now, bodies);
      return sender.pollTransmit(now);
    });
    const acks = cost.time("decode", () => {
      for (const { packet } of packets) {
        receiver.receive(now, packet);
        receiver.updated();
      }
      return receiver.pollTransmit(now);
    });
    cost.time("encode", () => acks.forEach((ack) => sender.receive(peer, now, ack)));
    for (const { packet } of packets) cost.bytes += packet.length;
    afterTick?.(message, receiver);
  }
  sender.free();
  receiver.free();
  return cost;
}

/** A sender that held updates back would seem quicker than it is. */
function checkArrival({ items }: StateMessage, receiver: Receiver): void {
  for (const { id, s } of items) {
    const position = receiver.find(id)?.state?.position;
    assert(
      position && Math.hypot(position.x - s.p.x, position.y - s.p.y, position.z - s.p.z) < 0.001,
      `${id} is late`,
    );
  }
}

const path = process.argv[2];
assert(path, "usage: npm run bench -- TRACE.jsonl.gz");
await init();
const lines = gunzipSync(readFileSync(path)).toString().trim().split("\n");
const updates = [...messagesOf(lines)].reduce((sum, { items }) => sum + items.length, 0);
runSnapwire(lines, checkArrival);
const rounds = Array.from({ length: ROUNDS }, () => ({ json: runJson(lines), snapwire: runSnapwire(lines) }));
const perUpdate = (part: "encode" | "decode" | "bytes", scale: number): Record<string, number> => {
  const least = (codec: "json" | "snapwire"): number =>
    Math.min(...rounds.map((round) => round[codec][part]));
  const figures = {
    json: least("json") * (scale / updates),
    snapwire: least("snapwire") * (scale / updates),
  };
  const withRatio = Object.entries({ ...figures, ratio: figures.json / figures.snapwire });
  return Object.fromEntries(withRatio.map(([name, figure]) => [name, Number(figure.toFixed(1))]));
};
console.table({
  "encode, ns an update": perUpdate("encode", 1e6),
  "decode, ns an update": perUpdate("decode", 1e6),
  "bytes an update": perUpdate("bytes", 1),
});
const wasm = readFileSync(new URL(import.meta.resolve("snapwire/snapwire.wasm")));
const kilobytes = (bytes: Uint8Array): string => `${Math.round(bytes.length / 1000)} kB`;
console.log(
  `The wasm is ${kilobytes(gzipSync(wasm, { level: 9 }))} gzipped, and ${kilobytes(brotliCompressSync(wasm))} with Brotli.`,
);
