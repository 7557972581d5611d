import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createSocket } from "node:dgram";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Client, init, ClientBinding } from "snapwire";

import { newRules, PROTOCOL } from "./support/game.js";

await init();

test("a Node client follows a native server over loopback", { timeout: 900_000 }, async (context) => {
  const schemas = [PROTOCOL.fields, PROTOCOL.commands].map((schema) => JSON.stringify(schema));
  const server = spawn(
    "cargo",
    ["run", "--locked", "--quiet", "--package", "snapwire-test-server", ...schemas],
    {
      stdio: ["ignore", "pipe", "inherit"],
    },
  );
  const socket = createSocket("udp4");
  context.after(() => (server.kill(), socket.close()));
  const lines = createInterface(server.stdout)[Symbol.asyncIterator]();
  const port = Number((await lines.next()).value);

  const client = new Client(PROTOCOL);
  const prediction = new ClientBinding(client, newRules(3).rules);
  const heard: unknown[] = [];
  socket.on("message", (packet) => client.receive(performance.now(), packet));
  socket.bind(0, "127.0.0.1");
  const playUntil = async (isDone: () => unknown) => {
    for (const limit = performance.now() + 60_000; !isDone(); await sleep(2)) {
      const now = performance.now();
      assert(now < limit, `this never held: ${isDone.toString()}`);
      for (const event of client.pollEvents()) if (event.type === "message") heard.push(event.message.json());
      while (client.tick(now)) prediction.step();
      for (const packet of client.pollTransmit(now)) socket.send(packet, port, "127.0.0.1");
    }
  };

  client.send({ chat: "héllo" });
  await playUntil(() => heard.length > 0 && prediction.poses().length === 2);
  assert.deepEqual(heard, [{ chat: "héllo" }]);
  const [moon, walker] = [client.find("moon")!, client.find("walker")!];
  assert.deepEqual([moon.description, walker.fields], [{ radius: 0.3 }, { fuel: 100 }]);
  assert(prediction.isPredicted(walker.id) && !prediction.isPredicted(moon.id));

  // The moon's replica is a ball under gravity, which only the server's states keep in its orbit.
  const quarters = new Set<string>();
  client.setCommand({ stick: { x: 1, y: 0 } });
  await playUntil(() => {
    const { x, y, z } = prediction.pose(moon.id)!.position;
    if (Math.hypot(Math.hypot(x, z) - 2, y - 5) < 0.02) quarters.add(`${x > 0} ${z > 0}`);
    return quarters.size === 3 && client.entity(walker.id)!.fields.fuel === 0;
  });

  client.setCommand({ stick: { x: 0, y: 0 } });
  const confirmed = () => client.entity(walker.id)!.state!.position.x;
  await playUntil(() => Math.abs(prediction.pose(walker.id)!.position.x - confirmed()) < 0.006);
  assert(confirmed() > 1.6);

  client.leave();
  const last = lines.next();
  await playUntil(() => server.exitCode !== null);
  assert.equal((await last).value, "ClosedByPeer");
});
