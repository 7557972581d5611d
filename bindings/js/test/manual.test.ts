import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { type DrawnPose, init, type ServerTransmit, type Transmit } from "snapwire";

import { distance, DT } from "./support/link.js";
import { newWorld } from "./support/rapier.js";

await init();

const FOLDER = "build/manual";
const blocks = [...readFileSync("docs/manual.md", "utf8").matchAll(/^```ts\n(.*?)^```/gms)].map(
  (match) => match[1]!,
);
const files = blocks.map((_, index) => `${FOLDER}/${index}.ts`);
mkdirSync(FOLDER, { recursive: true });
blocks.forEach((block, index) => writeFileSync(files[index]!, block));
const flags =
  "--ignoreConfig --strict --noUncheckedIndexedAccess --skipLibCheck --module nodenext --target es2022";
execFileSync("npx", ["tsc", ...flags.split(" "), ...files], { stdio: "inherit" });

interface End {
  onPacket(...values: unknown[]): unknown;
  step(now: number): void;
  frame(now: number, stick?: object): DrawnPose[];
  posesToDraw(fraction: number): DrawnPose[];
  grab(): void;
}

async function example<Name extends string>(index: number) {
  const url = pathToFileURL(resolve(`${FOLDER}/${index}.js`)).href;
  return (await import(url)) as Record<Name, (...values: unknown[]) => End>;
}

/** Runs frames on a simulated `performance.now`. */
function run(frames: number, frame: (now: number) => void) {
  for (let count = 0; count < frames; count++) frame((clock += DT));
}
let clock = 0;
performance.now = () => clock;

test("the manual's stream follows a falling ball", async () => {
  const { own, follow } = await example<"own" | "follow">(0);
  const { world, addBall } = newWorld();
  const ball = addBall();
  const owner: End = own(world, ball, ({ packet }: Transmit) => replica.onPacket(packet));
  const replica: End = follow(newWorld().world, (packet: Uint8Array) => owner.onPacket(packet));
  run(60, (now) => [owner, replica].forEach((end) => end.step(now)));
  assert(
    ball.translation().y < 5 && distance(replica.posesToDraw(1)[0]!.position, ball.translation()) < 0.05,
  );
});

test("the manual's player joins, chats and pushes its ball", async (context) => {
  const log = context.mock.method(console, "log", () => {});
  const { serve, play } = await example<"serve" | "play">(1);
  const { world } = newWorld();
  const server: End = serve(world, ({ packet }: ServerTransmit) => player.onPacket(packet));
  const player: End = play(newWorld().world, (packet: Uint8Array) => server.onPacket("player", packet));
  let poses: DrawnPose[] = [];
  run(120, (now) => (server.frame(now), (poses = player.frame(now, { x: 1, y: 0 }))));
  assert(poses[0]!.position.x > 1 && world.bodies.getAll()[0]!.translation().x > 1);
  assert.deepEqual(log.mock.calls[0]?.arguments, [{ chat: "hello" }]);
});

test("the manual's room shares its box", async () => {
  const { join } = await example<"join">(2);
  const [anns, bobs] = [newWorld().world, newWorld().world];
  const ann: End = join("ann", ["bob"], anns, ({ packet }: Transmit) => bob.onPacket("ann", packet));
  const bob: End = join("bob", ["ann"], bobs, ({ packet }: Transmit) => ann.onPacket("bob", packet));
  const step = (now: number) => [ann, bob].forEach((end) => end.step(now));
  run(200, step);
  bob.grab();
  run(2, step);
  bobs.bodies.getAll()[0]!.setNextKinematicTranslation({ x: 1, y: 1, z: 0 });
  run(60, step);
  assert(distance(anns.bodies.getAll()[0]!.translation(), { x: 1, y: 1, z: 0 }) < 0.05);
});
