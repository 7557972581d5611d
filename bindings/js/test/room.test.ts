import assert from "node:assert/strict";
import { test } from "node:test";

import { init, Room, RoomBinding } from "snapwire";

import { distance } from "./support/link.js";
import { DIMENSIONS, newWorld } from "./support/rapier.js";
import { Table } from "./support/room.js";

await init();

const START = { x: 0, y: 0.3, z: 0 };

for (const dimensions of DIMENSIONS) {
  for (const format of ["binary-v2", "json"] as const) {
    test(`a box is grabbed, thrown and inherited, in ${dimensions}D and ${format}`, () => {
      const table = new Table({ dimensions, format });
      const { ann, bob } = table;
      const contents = {
        description: { size: 0.6 },
        data: { tag: 1 },
        fields: { hits: 2, badge: Uint8Array.of(7) },
      };
      const anns = ann.binding.spawn(0, "box", ann.addBox(START), contents);
      table.run(60);
      const { id, description, data, fields } = bob.room.find("box")!;
      assert.deepEqual({ description, data, fields }, contents);

      const body = bob.binding.body(id)!;
      bob.room.grab(id);
      table.run(1);
      for (let tick = 0; tick < 20; tick++) {
        body.setNextKinematicTranslation({ x: 0.1 * tick, y: 0.3 + 0.05 * tick, z: 0 });
        table.run(1);
      }
      assert(body.isKinematic() && ann.room.entity(anns)!.isHeld);
      bob.room.release(id);
      bob.room.setFields(id, { hits: 3 });
      table.run(400);
      assert(body.translation().x > 3, "it flew on");
      assert(distance(ann.binding.pose(anns)!.position, body.translation()) < 0.03);
      assert(ann.binding.body(anns)!.isSleeping());

      table.present.delete("bob");
      table.run(400);
      const inherited = ann.room.entity(anns)!;
      assert.deepEqual([inherited.isMine, inherited.fields.hits, ann.room.members()], [true, 3, []]);
      assert(distance(ann.binding.pose(anns)!.position, body.translation()) < 0.03);
    });
  }
}

test("replicas come to sleep, alone or stacked, and none sinks beside a body of this peer's that stays awake", () => {
  const table = new Table();
  const { ann, bob } = table;
  const places = {
    alone: START,
    low: { ...START, x: 5 },
    high: { x: 5, y: 0.9, z: 0 },
    stand: { ...START, x: 9 },
  };
  for (const [name, place] of Object.entries(places)) ann.binding.spawn(0, name, ann.addBox(place));
  table.run(20);
  const top = bob.addBall({ x: 9, y: 0.9, z: 0 });
  table.run(500, () => top.setAngvel({ x: 0, y: 3, z: 0 }, true));
  for (const [name, place] of Object.entries(places)) {
    const replica = bob.binding.body(bob.room.find(name)!.id)!;
    assert(distance(replica.translation(), place) < 0.02, name);
    assert.equal(replica.isSleeping(), name !== "stand", name);
  }
});

test("a joiner's pile of sleepers comes to sleep, and stays put when the joiner inherits it", () => {
  const table = new Table();
  const { ann, bob } = table;
  for (let row = 0; row < 4; row++) {
    for (let place = row; place < 4; place++) {
      const at = { x: 0.75 * (place - row / 2), y: 0.3 + 0.6 * row, z: 0 };
      ann.binding.spawn(0, `${row} ${place}`, ann.addBox(at));
    }
  }
  table.present.delete("bob");
  table.run(200);
  table.present.add("bob");
  table.run(300);
  assert.deepEqual(
    [bob.world.bodies.len(), bob.world.bodies.getAll().every((body) => body.isSleeping())],
    [10, true],
  );

  table.present.delete("ann");
  bob.room.removePeer("ann");
  table.run(200);
  for (const { id, name, isMine } of bob.room.entities()) {
    assert(
      isMine && distance(bob.binding.pose(id)!.position, ann.room.find(name)!.state!.position) < 0.01,
      name,
    );
  }
  assert.deepEqual(bob.room.peers(), []);
  assert.throws(() => bob.room.statsTo("ann"), /peer must be the name of one that was added, but is "ann"/);
});

test("a binding that is made later creates the bodies that have come before", () => {
  const table = new Table();
  const { ann, bob } = table;
  ann.binding.spawn(0, "box", ann.addBox({ ...START, x: 2 }));
  table.run(300);
  bob.binding.free();
  const { engine, world, addBox } = newWorld();
  Object.assign(bob, { world, binding: new RoomBinding(bob.room, engine, { create: () => addBox() }) });
  table.run(30);
  assert(distance(bob.binding.poses()[0]!.position, { ...START, x: 2 }) < 0.02);
});

test("a scene body gets one owner, a transient one leaves with its own, and a removal destroys the bodies", () => {
  const table = new Table();
  const { ann, bob } = table;
  for (const { binding, addBox } of [ann, bob])
    binding.spawn(0, "crate", addBox(START), { lifetime: "scene" });
  bob.binding.spawn(0, "avatar", bob.addBox({ ...START, x: 5 }), { lifetime: "transient" });
  assert.deepEqual(ann.binding.poses(), []);
  table.run(200);
  assert.equal([ann, bob].filter(({ room }) => room.find("crate")!.isMine).length, 1);
  assert.equal(ann.binding.poses().length, 2);

  bob.room.leave();
  table.run(60);
  assert(bob.room.hasLeft);
  assert.deepEqual(
    ann.room.entities().map(({ name, owner }) => [name, owner]),
    [["crate", "ann"]],
  );
  ann.room.remove(ann.room.find("crate")!.id);
  table.run(30);
  assert.equal(ann.world.bodies.len(), 0);
});

test("a veto and a lock both refuse a grab", () => {
  const table = new Table();
  const { ann, bob } = table;
  const [statue] = ["statue", "vase"].map((name, x) =>
    ann.binding.spawn(0, name, ann.addBox({ ...START, x })),
  );
  ann.room.setLocked(statue!, true);
  ann.room.setVeto(({ entity, claimant, isHeld }) => entity === "vase" && claimant === "bob" && isHeld);
  table.run(60);
  assert.throws(() => bob.room.grab(bob.room.find("statue")!.id), /lock/);
  bob.room.grab(bob.room.find("vase")!.id);
  table.run(120);
  assert.equal(bob.room.find("vase")?.owner, "ann");
  assert(ann.room.stats().vetoed > 0);
});

test("an attached body rides on its parent", () => {
  const table = new Table();
  const { ann, bob } = table;
  const cart = ann.room.spawn(0, "cart", { state: { position: { ...START, x: 4 }, kinematic: true } });
  const load = ann.room.spawn(0, "load", { state: { position: START } });
  ann.room.attach(load, 0, cart, { position: { x: 0, y: 2, z: 0 } });
  table.run(90);
  const seen = bob.room.find("load")!;
  assert.equal(seen.parent, bob.room.find("cart")?.id);
  assert(distance(bob.binding.pose(seen.id)!.position, { x: 4, y: 2.3, z: 0 }) < 0.01);
});

test("messages arrive, and a saved room comes back", () => {
  const table = new Table();
  const { ann, bob } = table;
  ann.binding.spawn(0, "box", ann.addBox({ ...START, x: 2 }), { description: "wooden" });
  ann.room.send("bob", ["hello", 1]);
  table.run(60);
  const heard = bob.events.flatMap((event) =>
    event.type === "message" ? [event.from, event.message.json()] : [],
  );
  assert.deepEqual(heard, ["ann", ["hello", 1]]);

  const later = new Room("cy");
  later.restore(0, bob.room.save());
  const box = later.find("box")!;
  assert.equal(box.description, "wooden");
  assert.throws(() => new Room("di").restore(0, Uint8Array.of(1, 2, 3, 4, 5)), /not a saved room/);
});
