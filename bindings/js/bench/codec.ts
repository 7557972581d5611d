// Times snapwire against JSON on a 3D trace, from objects to packets and back to objects.
//
//   snapwire record --scene cubes cubes.jsonl.gz
//   npm run bench -- cubes.jsonl.gz

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";

import { type EntityId, init, type Quaternion, Receiver, Sender, type StateInit, type Vector3 } from "snapwire";

const ROUNDS = 20;

interface StateMessage {
  items: { id: string; ts: number; s: { p: Vector3; r: Quaternion; lv: Vector3; av: Vector3; s: boolean } }[];
}

interface Tick {
  message: StateMessage;
  now: number;
  bodies: { name: string; state: StateInit }[];
}

interface Cost {
  encode: number;
  decode: number;
  bytes: number;
  updates: number;
}

function readTrace(path: string): Tick[] {
  const lines = gunzipSync(readFileSync(path)).toString().trim().split("\n");
  return lines.flatMap((line) => {
    const message = JSON.parse(line) as StateMessage;
    const bodies = message.items.map(({ id, s }) => ({
      name: id,
      state: { position: s.p, rotation: s.r, linearVelocity: s.lv, angularVelocity: s.av, asleep: s.s },
    }));
    return message.items[0] ? { message, now: message.items[0].ts, bodies } : [];
  });
}

function timed<R>(cost: Cost, part: "encode" | "decode", work: () => R): R {
  const start = performance.now();
  const result = work();
  cost[part] += performance.now() - start;
  return result;
}

function runJson(trace: Tick[]): Cost {
  const cost = { encode: 0, decode: 0, bytes: 0, updates: 0 };
  for (const { message } of trace) {
    const text = timed(cost, "encode", () => JSON.stringify(message));
    cost.bytes += Buffer.byteLength(text);
    cost.updates += timed(cost, "decode", () => JSON.parse(text) as StateMessage).items.length;
  }
  return cost;
}

/** Acknowledgements count too: writing them as decoding, and reading them as encoding. */
function runSnapwire(trace: Tick[]): Cost {
  const cost = { encode: 0, decode: 0, bytes: 0, updates: 0 };
  const [sender, receiver] = [new Sender("host"), new Receiver()];
  const peer = sender.addPeer();
  const idOf = (name: string): EntityId => sender.find(name) ?? sender.spawn(name);
  for (const { now, bodies } of trace) {
    const ids = bodies.map(({ name }) => idOf(name));
    const packets = timed(cost, "encode", () => {
      bodies.forEach(({ state }, index) => sender.setState(ids[index]!, now, state));
      return sender.pollTransmit(now);
    });
    const acks = timed(cost, "decode", () => {
      for (const { packet } of packets) {
        receiver.receive(now, packet);
        cost.updates += receiver.updated().length;
      }
      return receiver.pollTransmit(now);
    });
    timed(cost, "encode", () => acks.forEach((ack) => sender.receive(peer, now, ack)));
    for (const { packet } of packets) cost.bytes += packet.length;
  }
  sender.free();
  receiver.free();
  return cost;
}

/** Nanoseconds and bytes for each update that arrived, from the quickest round. */
function perUpdate(rounds: Cost[]): Omit<Cost, "updates"> {
  const least = (part: keyof Cost): number => Math.min(...rounds.map((cost) => cost[part] / cost.updates));
  return { encode: 1e6 * least("encode"), decode: 1e6 * least("decode"), bytes: least("bytes") };
}

const path = process.argv[2];
assert(path, "usage: npm run bench -- TRACE.jsonl.gz");
await init();
const trace = readTrace(path);
const rounds = Array.from({ length: ROUNDS }, () => ({ json: runJson(trace), snapwire: runSnapwire(trace) }));
const json = perUpdate(rounds.map((round) => round.json));
const snapwire = perUpdate(rounds.map((round) => round.snapwire));
for (const [part, unit] of [["encode", "ns"], ["decode", "ns"], ["bytes", "B"]] as const) {
  const [theirs, ours] = [json[part], snapwire[part]];
  console.log(`${part}: JSON ${theirs.toFixed(0)} ${unit}, snapwire ${ours.toFixed(1)} ${unit}, ${(theirs / ours).toFixed(1)} times less`);
}
