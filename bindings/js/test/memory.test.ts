import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

import { capture, type EntityId, init, StreamBinding } from "snapwire";

import { DT } from "./support/link.js";
import { newWorld } from "./support/rapier.js";
import { Stream } from "./support/stream.js";

await init();
// The package does not export the wasm's memory.
const instance = new URL("boundary/instance.js", import.meta.resolve("snapwire"));
const { memory } = (await import(instance.href)) as { memory: () => WebAssembly.Memory };
setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc") as () => void;

function usage() {
  collectGarbage();
  return { wasm: memory().buffer.byteLength, heap: process.memoryUsage().heapUsed };
}

/** Keeps 200 entities moving over a lossy link, and replaces two of them on each tick. */
function churn() {
  const stream = new Stream({ fields: { age: 1 } }, 50);
  const ids: EntityId[] = [];
  let spawned = 0;
  const tick = () => {
    const { sender, now } = stream;
    for (const id of ids.splice(0, 2)) sender.despawn(id);
    while (ids.length < 200)
      ids.push(sender.spawn(`${spawned++}`, { description: spawned, fields: { age: now } }));
    ids.forEach((id, x) =>
      sender.setState(id, now, { position: { x, y: 2 + Math.sin(now / 500 + x), z: 0 } }),
    );
    stream.tick();
  };
  return { stream, tick };
}

function assertIsFlat(ticks: number, tick: () => void) {
  for (let count = 0; count < 1000; count++) tick();
  const before = usage();
  for (let count = 0; count < ticks; count++) tick();
  const after = usage();
  // A leak of one byte for each of a million updates would be more than this.
  assert(after.wasm - before.wasm <= 4 * 65_536 && after.heap - before.heap < 500_000);
}

test("memory stays flat over a million updates, with spawns and removals", () => {
  const { stream, tick } = churn();
  let updates = 0;
  assertIsFlat(5200, () => {
    tick();
    updates += stream.receiver.updates(stream.now, DT).length;
  });
  assert(updates > 1_200_000);
});

test("a binding lets go of the bodies that it destroys, and of those that the game does", async () => {
  const { stream, tick } = churn();
  const { engine, world, addBall } = newWorld();
  const made: WeakRef<object>[] = [];
  const create = () => {
    const body = addBall();
    made.push(new WeakRef(body));
    return body;
  };
  const binding = new StreamBinding(stream.receiver, engine, { corrector: "blend", create });
  for (let count = 0; count < 1000; count++) {
    tick();
    binding.correct(stream.now, DT);
    binding.finishStep();
    const debris = create();
    capture(engine, debris);
    world.removeRigidBody(debris);
  }
  // A weak reference holds its target until the task that made it has ended.
  await setImmediate();
  collectGarbage();
  const kept = made.filter((body) => body.deref()).length;
  assert(
    made.length > 3000 && kept >= world.bodies.len() && kept < 600,
    `${kept} of ${made.length} are kept`,
  );
});

test("free gives the memory back", () => {
  assertIsFlat(2000, () => {
    const stream = new Stream();
    stream.sender.spawn("a", { data: new Uint8Array(900) });
    stream.tick();
    stream.receiver.updates(0, DT);
    stream.sender.free();
    stream.receiver.free();
  });
});
