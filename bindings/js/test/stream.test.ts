import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { init, Receiver, recipientOf, Sender, type State, type StreamOptions } from "snapwire";

import { Stream } from "./support/stream.js";

await init();

const ORIGIN = { x: 0, y: 0, z: 0 };
const locks = { translation: { x: false, y: true, z: false }, rotation: { x: false, y: false, z: true } };
const STATES_3D: State[] = [
  {
    kind: "body",
    position: { x: 1, y: -2, z: 3.5 },
    rotation: { x: 0, y: 0.6, z: 0, w: 0.8 },
    linearVelocity: { x: 4, y: 5, z: -6 },
    angularVelocity: { x: 0.5, y: 1, z: 1.5 },
    asleep: false,
    kinematic: true,
    locks,
  },
  {
    kind: "mover",
    position: { x: 7, y: 8, z: 9 },
    rotation: { x: 0, y: 0, z: 0, w: 1 },
    fallVelocity: { x: 0, y: -3, z: 0 },
    airVelocity: { x: 1, y: 0, z: 2 },
    crouching: true,
    velocity: { x: 1.5, y: -3, z: 2.5 },
  },
];
const STATES_2D: State<2>[] = [
  {
    kind: "body",
    position: { x: 1, y: -2 },
    rotation: 0.5,
    linearVelocity: { x: 4, y: 5 },
    angularVelocity: -2,
    asleep: true,
    kinematic: false,
  },
  {
    kind: "mover",
    position: { x: 7, y: 8 },
    rotation: -1,
    fallVelocity: { x: 0, y: -3 },
    airVelocity: { x: 1, y: 0 },
    crouching: false,
  },
];
const fields = {
  health: { int: [0, 100] },
  fuel: 0.25,
  alive: "bool",
  aim: { vec2: 0.5 },
  title: "text",
  badge: "bytes",
  target: "entity",
} as const;

function rounded(value: unknown): unknown {
  const round = (_: string, part: unknown) =>
    typeof part === "number" ? Math.round(part * 100) / 100 : part;
  return JSON.parse(JSON.stringify(value, round));
}

for (const format of ["binary-v2", "binary-v1", "json"] as const) {
  describe(format, () => {
    test("bodies and movers come back as the same objects, in 2D and 3D", () => {
      for (const [dimensions, states] of [
        [2, STATES_2D],
        [3, STATES_3D],
      ] as const) {
        const stream = new Stream<2 | 3>({ format, dimensions });
        states.forEach((state, index) =>
          stream.sender.setState(stream.sender.spawn(`${index}`), -0.25, state),
        );
        stream.tick();
        const updated = stream.receiver.updated();
        assert.deepEqual(rounded(updated.map(({ state }) => state)), states);
        assert.deepEqual(
          updated.map(({ id }) => stream.receiver.entity(id)?.name),
          ["0", "1"],
        );
        assert(Math.abs(updated[0]!.capturedAt + 0.25) < 1);
        assert.deepEqual(stream.receiver.find("1")?.state, updated[1]?.state);
      }
    });

    test("fields, data and descriptions arrive, change and go", () => {
      const stream = new Stream({ format, fields });
      const values = {
        health: 80,
        fuel: 2.5,
        alive: true,
        aim: { x: 1, y: -0.5 },
        title: "Zoë 🚀",
        target: "b",
      };
      const badge = new Uint8Array([0, 255]);
      const id = stream.sender.spawn("a", {
        fields: { ...values, badge },
        data: { gear: 3 },
        description: badge,
      });
      assert.deepEqual(
        stream.tick().map(({ type }) => type),
        ["spawned", "fields"],
      );
      const entity = stream.receiver.find("a")!;
      assert.deepEqual(entity.fields, { ...values, badge });
      assert.deepEqual([entity.data, entity.description, entity.state], [{ gear: 3 }, badge, undefined]);

      stream.sender.setFields(id, { health: 79, title: null });
      assert.deepEqual(stream.tick(), [{ type: "fields", id: entity.id, changed: ["health", "title"] }]);
      assert.equal(stream.receiver.drawnFields(entity.id)?.health, 79);
      assert(!("title" in stream.receiver.entity(entity.id)!.fields));

      stream.sender.setHolder(id, "ann");
      stream.sender.setInput(id, { jump: 1 });
      assert.deepEqual(stream.tick(), [{ type: "input", id: entity.id, input: { jump: 1 } }]);
      assert.equal(stream.receiver.entity(entity.id)?.holder, "ann");

      stream.sender.despawn(id);
      assert.deepEqual(stream.tick(), [{ type: "removed", id: entity.id, name: "a", reason: "despawned" }]);
      assert.deepEqual(stream.receiver.entities(), []);
    });
  });
}

test("a field that is refused names itself, and the others are still set", () => {
  const sender = new Sender("host", { fields });
  const id = sender.spawn("a");
  assert.throws(
    () => sender.setFields(id, { health: 101, alive: true }),
    /entity "a": field "health" is out of range/,
  );
  assert.deepEqual(sender.fields(id), { alive: true });
});

test("many states are set at once, and those that are refused cost no other", () => {
  const stream = new Stream();
  const states = Array.from({ length: 150 }, (_, x) => ({
    id: stream.sender.spawn(`${x}`),
    state: { position: { ...ORIGIN, x } },
  }));
  states[3]!.state.position.y = NaN;
  states[70]!.state.position.y = "1" as never;
  states[140]!.id = -1;
  assert.throws(() => stream.sender.setStates(0, states), /entity "3": position \(p\) is not finite/);
  assert.throws(() => stream.sender.setStates(0, states.slice(4)), /position.y must be a number/);
  assert.throws(
    () => stream.sender.setStates(0, states.slice(71)),
    /id must be the id of an entity, but is -1/,
  );
  for (let tick = 0; tick < 5; tick++) stream.tick();
  const missing = stream.receiver.entities().filter(({ name, state }) => state?.position.x !== Number(name));
  assert.deepEqual(
    [stream.receiver.entities().length, missing.map(({ name }) => name)],
    [150, ["3", "70", "140"]],
  );
});

test("a spawn that is refused in part leaves no entity", () => {
  const sender = new Sender("host", { fields });
  assert.throws(() => sender.spawn("a", { fields: { health: -1 } }), /health/);
  assert.equal(sender.find("a"), undefined);
});

test("a field that a peer has named __proto__ is a plain key", () => {
  const sender = new Sender("host", { fields: { ["__proto__"]: { vec2: 1 } } });
  const receiver = new Receiver();
  sender.addPeer();
  sender.spawn("a", { fields: { ["__proto__"]: { x: 1, y: 2 } } });
  for (const { packet } of sender.pollTransmit(0)) receiver.receive(0, packet);
  assert.deepEqual(Object.entries(receiver.find("a")!.fields), [["__proto__", { x: 1, y: 2 }]]);
});

test("an id is never that of a later entity", () => {
  const sender = new Sender("host");
  const ids = Array.from({ length: 200 }, () => {
    const id = sender.spawn("a");
    sender.despawn(id);
    return id;
  });
  assert.equal(new Set([...ids, sender.spawn("a")]).size, 201);
  for (const id of ids) assert.throws(() => sender.setState(id, 0, { position: ORIGIN }), /no such entity/);
});

test("each end takes a nonce of its own, unless it is given one", () => {
  const firstPacket = (options: StreamOptions) => {
    const sender = new Sender("host", options);
    sender.addPeer();
    return sender.pollTransmit(0)[0]!.packet;
  };
  assert.notDeepEqual(firstPacket({}), firstPacket({}));
  assert.deepEqual(firstPacket({ nonce: 5 }), firstPacket({ nonce: 5 }));
  assert.equal(recipientOf(firstPacket({})), "receiver");
});

test("no id is falsy, and an interest in 2D ignores a z", () => {
  const stream = new Stream({ dimensions: 2 });
  const [id, point] = [stream.sender.spawn("a"), { x: 1, y: 2, z: 100 }];
  stream.sender.setState(id, 0, { position: point });
  stream.sender.setInterest(stream.peer, { point, radius: 5 });
  stream.tick();
  assert(id && stream.peer && stream.receiver.find("a")?.id);
});

test("a peer sees what its interest covers", () => {
  const stream = new Stream();
  const { sender, peer } = stream;
  for (const x of [1, 100]) sender.setState(sender.spawn(`at ${x}`), 0, { position: { ...ORIGIN, x } });
  const seen = () => (stream.tick(), stream.tick(), stream.receiver.entities().map(({ name }) => name));
  sender.setInterest(peer, { point: ORIGIN, radius: 10 });
  assert.deepEqual(seen(), ["at 1"]);
  sender.setVisibility(sender.find("at 1")!, "hidden");
  sender.setRelevant(peer, sender.find("at 100")!, true);
  assert.deepEqual(seen(), ["at 100"]);
});

test("a world in pixels scales the default steps, and not those that are given", () => {
  const arrives = (options: StreamOptions<2>) => {
    const stream = new Stream<2>({ dimensions: 2, ...options });
    stream.sender.setState(stream.sender.spawn("a"), 0, { position: { x: 12.34, y: 0 } });
    stream.tick();
    return rounded(stream.receiver.find("a")?.state?.position.x);
  };
  assert.equal(arrives({}), 12.34);
  assert.equal(arrives({ unitsPerMetre: 100 }), 12.3);
  assert.equal(arrives({ unitsPerMetre: 100, profile: { position: 2 } }), 12);
});

test("everything arrives over a lossy link, whose figures are in milliseconds", () => {
  const stream = new Stream({}, 100);
  const ids = Array.from({ length: 300 }, (_, index) => stream.sender.spawn(`${index}`));
  for (let tick = 0; tick < 400; tick++) {
    const y = Math.min(tick, 200);
    ids.forEach((id, x) => stream.sender.setState(id, stream.now, { position: { x, y, z: 0 } }));
    stream.tick();
  }
  assert(stream.sender.isAcknowledged(stream.peer));
  assert.deepEqual(new Set(stream.receiver.entities().map(({ state }) => state?.position.y)), new Set([200]));
  assert(Math.abs(stream.receiver.stats().roundTrip! - 220) < 40);
});
