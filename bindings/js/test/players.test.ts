import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { init } from "snapwire";

import { Game } from "./support/game.js";
import { distance, DT } from "./support/link.js";
import { DIMENSIONS } from "./support/rapier.js";

await init();

for (const dimensions of DIMENSIONS) {
  describe(`${dimensions}D`, () => {
    test("a ball and its fuel answer the stick at once, and the server agrees", () => {
      const game = new Game(dimensions);
      const { peer, id, own } = game.join("ball");
      const { client, prediction, server } = game;
      assert(client.controls(own) && prediction.isPredicted(own) && server.controller(id) === peer);

      client.setCommand({ stick: { x: 0.999, y: 0 } });
      game.run(2);
      assert(prediction.body(own)!.linvel().x > 0 && game.host.body(id)!.linvel().x === 0);
      assert(prediction.fields(own)!.fuel! < 100 && client.entity(own)!.fields.fuel === undefined);
      game.run(60);
      assert.deepEqual(server.command(peer)?.values, { stick: { x: 1, y: 0 } });

      const predicted = new Map<number, number>();
      game.run(120, () => predicted.set(client.tickNumber, prediction.body(own)!.translation().x));
      assert(Math.abs(game.host.body(id)!.translation().x - predicted.get(server.tickNumber)!) < 0.01);
      assert.deepEqual([server.fields(id), prediction.fields(own)], [{ fuel: 0 }, { fuel: 0 }]);
    });

    test("a kick that only the server knows of is replayed", () => {
      const game = new Game(dimensions);
      const { id, own } = game.join("ball");
      game.host.body(id)!.setLinvel({ x: 0, y: 6, z: 0 }, true);
      let [replayed, highest] = [0, 0];
      game.run(400, () => {
        replayed += game.prediction.replayedTicks;
        highest = Math.max(highest, game.prediction.pose(own)!.position.y);
      });
      assert(replayed > 5 && highest > 2);
      assert(distance(game.prediction.pose(own)!.position, game.host.body(id)!.translation()) < 0.01);
    });

    test("a character is predicted, and the server can look up where it was", () => {
      const game = new Game(dimensions);
      const { peer, id, own } = game.join("walker");
      game.client.setCommand({ stick: { x: 1, y: 0 } });
      game.run(120);
      const { server } = game;
      const [past, present] = [server.tickTime - 500, server.tickTime].map((time) => server.poseAt(id, time));
      assert(Math.abs(present!.position.x - past!.position.x - 0.5) < 0.001);
      const lead = ((game.client.tickNumber - server.tickNumber) * DT) / 1000;
      assert(Math.abs(game.prediction.pose(own)!.position.x - present!.position.x - lead) < 0.01);
      assert(server.viewTime(peer)! < server.tickTime);
      assert.throws(() => server.poseAt(id, server.tickTime - 1500), /1s/);
    });
  });
}

test("the game chooses what else is predicted", () => {
  const game = new Game();
  game.copy.rules.isPredicted = ({ name }) => name === "near";
  for (const name of ["near", "far"]) game.host.addBody(game.server.spawn(name), game.truth.addBall());
  game.run(60);
  assert.deepEqual(
    game.client.entities().map(({ id }) => game.prediction.isPredicted(id)),
    [true, false],
  );
  assert.equal(game.prediction.poses(game.client.tickFraction(game.now)).length, 2);
  assert.deepEqual(game.prediction.step(), []);
});

test("messages go both ways, in order, as JSON or bytes", () => {
  const game = new Game();
  const { peer, id, own } = game.join("ball");
  const large = Uint8Array.from({ length: 20_000 }, (_, index) => index);
  game.client.send({ chat: "héllo" });
  game.client.send(large);
  game.server.send(peer, "boom", { about: id });
  game.server.broadcast(null);
  game.run(200);

  const heard = game.serverEvents.flatMap((event) => (event.type === "message" ? event.message : []));
  assert.deepEqual([heard[0]?.json(), heard[1]?.bytes, heard.length], [{ chat: "héllo" }, large, 2]);
  assert.throws(() => heard[1]?.json());
  const told = game.clientEvents.flatMap((event) => (event.type === "message" ? event.message : []));
  assert.deepEqual(
    told.map((message) => [message.json(), message.about]),
    [
      ["boom", own],
      [null, undefined],
    ],
  );
});

test("a full queue is an error that lists its peer, and what it held comes back when the peer is gone", () => {
  const game = new Game();
  const { peer, id } = game.join("ball");
  const flood = () => Array.from({ length: 9 }, () => game.server.broadcast(new Uint8Array(200_000)));
  assert.throws(flood, { peers: [peer] });
  game.server.tick(game.now + 6000);
  game.server.pollTransmit(game.now + 6000);
  const [left] = game.server.pollEvents();
  assert(left?.type === "left");
  assert.deepEqual([left.reason, left.entities, left.undelivered.length], ["timedOut", [id], 5]);
});

test("a goodbye reaches both ends", () => {
  const game = new Game();
  game.join("ball");
  game.client.leave();
  game.run(60);
  const reasons = [game.serverEvents.at(-1), game.clientEvents.at(-1)].map(
    (it) => it?.type === "left" && it.reason,
  );
  assert.deepEqual(reasons, ["closedByPeer", "closedLocally"]);
});

test("a server that closes says goodbye", () => {
  const game = new Game();
  game.join("ball");
  game.server.close();
  assert(!game.server.isClosed);
  game.run(120);
  const left = game.clientEvents.at(-1);
  assert(game.server.isClosed && left?.type === "left" && left.reason === "closedByPeer");
});

test("a client of another game is told why it is refused", () => {
  const game = new Game(3, { tickRate: 30 });
  game.run(60);
  const [left] = game.clientEvents;
  assert(left?.type === "left" && left.reason === "refused");
  assert.match(left.refusal!, /tick/);
});
