import assert from "node:assert/strict";
import { test } from "node:test";

import * as snapwire from "snapwire";
import {
  capture,
  Follower,
  ServerBinding,
  init,
  Receiver,
  Room,
  RoomBinding,
  Sender,
  Server,
  StreamBinding,
} from "snapwire";

import { Game } from "./support/game.js";
import { DT, seeded } from "./support/link.js";
import { newWorld } from "./support/rapier.js";
import { Table } from "./support/room.js";
import { Stream } from "./support/stream.js";

const ORIGIN = { x: 0, y: 0, z: 0 };

await test("before init, and after one that failed, the error says what to do", async () => {
  const { engine, addBall } = newWorld();
  await assert.rejects(init(Uint8Array.of(1, 2, 3)));
  const uses = [
    () => new Sender("a"),
    () => snapwire.recipientOf(Uint8Array.of(1)),
    () => capture(engine, addBall()),
  ];
  for (const use of uses) assert.throws(use, /await init\(\)/);
  await init();
});

/** One of each class, in the middle of a game, and values that suit their methods. */
function everything() {
  const [game, table, stream] = [new Game(), new Table(), new Stream({ fields: { fuel: 1 } })];
  game.join("ball");
  table.ann.binding.spawn(0, "box", table.ann.addBox());
  table.run(20);
  const { engine, addBall } = newWorld();
  const binding = new StreamBinding(stream.receiver, engine, { create: () => addBall() });
  stream.sender.setState(stream.sender.spawn("ball"), 0, { position: ORIGIN });
  stream.tick();
  binding.correct(0, DT);
  const bindings = [binding, new Follower(engine, addBall()), game.host, game.prediction, table.bob.binding];
  const objects = [...bindings, stream.sender, stream.receiver, game.server, game.client, table.bob.room];
  const bodies = [addBall(), game.truth.addBall(), table.bob.addBox()];
  return {
    objects,
    suitable: [...objects, ...bodies, engine, game.copy.rules, ...stream.receiver.updates(0, DT)],
  };
}

/** The calls of an object's public methods and getters, but for `free`. */
function membersOf(object: object) {
  const members = new Map<string, (...values: unknown[]) => unknown>();
  for (let type: unknown = object; (type = Object.getPrototypeOf(type)) !== Object.prototype;) {
    for (const [name, member] of Object.entries(Object.getOwnPropertyDescriptors(type))) {
      if (["constructor", "free", "spawnWith"].includes(name)) continue;
      const call = member.get?.bind(object) ?? (member.value as () => unknown).bind(object);
      members.set(`${object.constructor.name}.${name}`, call);
    }
  }
  return members;
}

const detached = new Uint8Array(8);
structuredClone(detached, { transfer: [detached.buffer] });
const circular: Record<string, unknown> = {};
circular.self = circular;
// prettier-ignore
const ODD_VALUES = [
  1, 1, 1, 2, 3, 0, DT, 2000, 2 ** 25 + 1, -1, 0.5, 1e-30, 4e12, -4e12, 1e21, 1e300, 2 ** 53, NaN, Infinity, 5n,
  undefined, null, true, Symbol("odd"), "", "0", "ann", "ball", "history", "\ud800", "x".repeat(70_000), () => {},
  {}, [], [1], new Map(), circular, Object.create(null) as object, new ArrayBuffer(4), new Float32Array(3),
  new Uint8Array(0), Uint8Array.of(0x80, 1, 2, 3), new Uint8Array(70_000), detached,
  { position: ORIGIN }, { position: { ...ORIGIN, x: NaN } }, { position: { ...ORIGIN, y: 3e38 } }, { position: 1 },
  { kind: "mover", position: ORIGIN }, { fuel: 1e300 }, { fuel: {} }, { stick: ORIGIN }, { about: 1 },
  { point: ORIGIN, radius: 1e38 }, { type: "history", window: 1e21 }, { maxEntities: 2 ** 32 - 1, mtu: 0 },
  [{ id: 1, state: { position: ORIGIN } }, { id: NaN }, null],
  new Proxy({}, { get: () => assert.fail("a getter threw") }),
];

function assertIsNoTrap(name: string, call: () => unknown) {
  try {
    call();
  } catch (error) {
    const isOurs = error instanceof Error && !(error instanceof WebAssembly.RuntimeError);
    assert(isOurs && !/rust|recursive use/i.test(error.message), `${name} threw ${String(error)}`);
  }
}

test("no arguments make any call trap, or spoil its object", () => {
  for (let seed = 1; seed <= Number(process.env.SNAPWIRE_SEEDS ?? 10); seed++) {
    const random = seeded(7919 * seed);
    const pick = <T>(choices: T[]) => choices[Math.floor(random() * choices.length)]!;
    const { objects, suitable } = everything();
    const exported = Object.entries(snapwire).filter(([name]) => name !== "init");
    const makers = exported.map(([name, maker]) => {
      const make = (...values: unknown[]): unknown =>
        /^[A-Z]/.test(name) ? Reflect.construct(maker, values) : Reflect.apply(maker, undefined, values);
      return [name, make] as const;
    });
    const calls = [...objects.flatMap((object) => [...membersOf(object)]), ...makers];
    for (let count = 0; count < 8000; count++) {
      const [name, call] = pick(calls);
      const value = () => pick<unknown>(pick([ODD_VALUES, ODD_VALUES, ODD_VALUES.slice(0, 8), suitable]));
      assertIsNoTrap(name, () => call(...Array.from({ length: pick([1, 2, 3, 4]) }, value)));
    }
    for (const object of objects) object.free();
  }
});

test("after free, every call throws an error that says so", () => {
  const { objects, suitable } = everything();
  for (const object of objects) {
    object.free();
    object.free();
    const attempts = [
      [],
      [0, 0, { position: ORIGIN }],
      [0, { position: ORIGIN }],
      [0, 0, 0, { position: ORIGIN }],
    ];
    attempts.push(
      ["a"] as never,
      [() => true] as never,
      ...suitable.flatMap((it) => [[it], [0, it]] as never[]),
    );
    for (const [name, call] of membersOf(object)) {
      const messages = attempts.map((values) => {
        try {
          call(...values);
        } catch (error) {
          return String(error);
        }
        return assert.fail(`${name} did not throw`);
      });
      assert(
        messages.includes(`Error: this ${object.constructor.name} has been freed`),
        `${name}: ${messages[0]}`,
      );
    }
  }
});

test("a wrong argument is named, and the crate's own errors keep their words", () => {
  const sender = new Sender("host");
  const id = sender.spawn("a");
  const { engine, addBall } = newWorld();
  const [ball, room, ticked] = [addBall(), new Room("ann"), new Server()];
  const binding = new RoomBinding(room, engine);
  ticked.tick(0);
  const capturing = {
    get position() {
      return capture(engine, ball).position;
    },
  };
  class Inherits {
    get health() {
      return 1;
    }
  }
  const wrong = (value: unknown) => value as never;
  const faults: [() => unknown, RegExp][] = [
    [
      () => new Sender("a", wrong({ sendrate: 20 })),
      /options has the unknown key "sendrate", and may have .*sendRate/,
    ],
    [
      () => new Sender("a", wrong({ profile: { position: "1" } })),
      /options.profile.position must be a finite number/,
    ],
    [() => new Sender("a", { sendRate: -1 }), /send_rate must be .*, but is -1/],
    [
      () => new Receiver(wrong({ fields: { hp: "int" } })),
      /options.fields: field "hp" must be a step, .*those}$/,
    ],
    [() => new Server(wrong({ format: "json" })), /version 2/],
    [() => new Room("a", wrong({ dimensions: 4 })), /options.dimensions must be 2 or 3, but is 4/],
    [() => sender.spawn("a"), /"a"/],
    [() => sender.spawn("\ud800"), /name must be well-formed Unicode/],
    [() => sender.despawn(wrong(null)), /id must be the id of an entity, but is null/],
    [() => sender.pollTransmit(NaN), /now must be a time in milliseconds.*, but is NaN/],
    [
      () => sender.setState(id, 0, wrong({ position: { x: 1, y: 2 } })),
      /position.z must be a number, unless `dim/,
    ],
    [
      () => sender.setState(id, 0, { position: { ...ORIGIN, x: NaN } }),
      /entity "a": position \(p\) is not finite/,
    ],
    [() => sender.setData(id, { speed: Infinity }), /speed in data must be a JSON value, but is Infinity/],
    [
      () => new Receiver().receive(0, wrong(new ArrayBuffer(1))),
      /packet must be a Uint8Array, but is an ArrayBuffer/,
    ],
    [() => new Receiver().receive(0, new TextEncoder().encode("{}")), /binary/],
    [
      () => new StreamBinding(new Receiver(), wrong(newWorld().world), { create: () => 0 }),
      /engine.has must be a fun/,
    ],
    [
      () => new StreamBinding(new Receiver(), newWorld(wrong(2)).engine, wrong({ create() {} })),
      /has 2 dimensions/,
    ],
    [() => capture(newWorld().engine, newWorld().addBall()), /body must be a body in the engine/],
    [
      () => sender.setState(id, 0, wrong({ position: ORIGIN, velocity: ORIGIN })),
      /state has the unknown key "velocity"/,
    ],
    [() => sender.setState(id, 0, capturing), /a getter of a state/],
    [
      () => sender.setInterest(sender.addPeer(), wrong({ point: { x: 0, y: 0 }, radius: 1 })),
      /point.z must be a num/,
    ],
    [() => sender.setData(id, Promise.resolve()), /data must be a JSON value, but is a Promise/],
    [
      () => sender.setData(id, { icon: Buffer.of(1) }),
      /icon in data must be a JSON value, but is a Uint8Array/,
    ],
    [() => sender.setData(id, new Inherits()), /data must be a JSON value/],
    [() => sender.setFields(id, wrong(new Inherits())), /fields must be a plain object/],
    [() => new ServerBinding(new Server(), { engine, step() {} }).step(), /no tick is due/],
    [
      () => new ServerBinding(new Server(), { engine, step() {} }).addMover(id),
      /simulation.mover must be a function/,
    ],
    [() => new ServerBinding(ticked, { engine, step: wrong(async () => {}) }).step(), /step cannot be async/],
    [() => ["a", "b"].map((name) => binding.spawn(0, name, ball)), /the body is another entity's/],
    [
      () => (room.setVeto(wrong(() => Promise.resolve())), room.spawn(0, "c")),
      /veto gives must be true or false/,
    ],
  ];
  for (const [call, message] of faults) assert.throws(call, message);
});

test("a damaged packet is at most an error, and the stream goes on", () => {
  for (const format of ["binary-v2", "binary-v1", "json"] as const) {
    const random = seeded(1);
    const stream = new Stream({ format });
    const { sender, receiver } = stream;
    const id = sender.spawn("a");
    for (let x = 0; x < 300; x++) {
      sender.setState(id, stream.now, { position: { ...ORIGIN, x } });
      for (const { packet } of x % 3 === 1 ? sender.pollTransmit(stream.now) : []) {
        const damaged = packet.map((byte) => (random() < 0.3 ? 256 * random() : byte));
        assertIsNoTrap(format, () => receiver.receive(stream.now, damaged));
      }
      assertIsNoTrap(format, () => stream.tick());
    }
    assert(receiver.stats().refused > 0, format);
    // Version 1 has no check, so it may take a damaged packet for a state.
    if (format !== "binary-v1") assert.equal(receiver.find("a")?.state?.position.x, 299);
  }
});

test("what the game's step throws comes out of ours, and the game goes on", () => {
  const game = new Game();
  const { id, own } = game.join("ball");
  const { rules } = game.copy;
  const step = rules.step.bind(rules);
  const fault = new Error("the game's own");
  let kept = () => {};
  const misuses: [typeof step, RegExp | Error][] = [
    [() => assert.ifError(fault), /the game's own/],
    [() => game.client.send("shot"), /a Client cannot be used from a callback of its own/],
    [() => game.prediction.free(), /a ClientBinding cannot be used from a callback of its own/],
    [(tick) => ((kept = () => tick.name(own)), tick.setFields(own, { fuel: 101 })), /"fuel" is out of range/],
  ];
  for (const [misuse, error] of misuses) {
    rules.step = misuse;
    assert.throws(() => game.run(3), error);
  }
  assert.throws(kept, /the tick is over/);

  rules.step = step;
  game.client.setCommand({ stick: { x: 1, y: 0 } });
  game.run(60);
  assert(game.host.body(id)!.translation().x > 0.1 && game.prediction.pose(own)!.position.x > 0.1);
});

test("a create that throws costs no other entity its body, and no event", () => {
  const stream = new Stream();
  const { engine, addBall } = newWorld();
  let isBroken = true;
  const create = ({ name }: { name: string }) =>
    isBroken && name === "a" ? assert.fail("no mesh") : addBall();
  const binding = new StreamBinding(stream.receiver, engine, { create });
  for (const name of ["a", "b"]) stream.sender.setState(stream.sender.spawn(name), 0, { position: ORIGIN });
  stream.tick();
  assert.throws(() => binding.correct(stream.now, DT), /no mesh/);
  isBroken = false;
  assert.deepEqual(
    binding.correct(stream.now, DT).map(({ id }) => stream.receiver.entity(id)?.name),
    ["b", "a"],
  );

  const table = new Table();
  table.bob.hooks.create = () => assert.fail("no mesh");
  table.ann.binding.spawn(0, "box", table.ann.addBox());
  assert.throws(() => table.run(30), /no mesh/);
  table.run(1);
  assert(table.bob.events.some(({ type }) => type === "spawned"));
});

test("a state is whole even if a getter of its own grows the memory", () => {
  const stream = new Stream();
  let hoard: Sender | undefined;
  const position = {
    ...{ x: 1, y: 2 },
    get z() {
      hoard ??= new Sender("hoard");
      if (hoard.find("0") === undefined) {
        for (let index = 0; index < 4000; index++) hoard.spawn(`${index}`, { data: new Uint8Array(16_000) });
      }
      return 3;
    },
  };
  stream.sender.setState(stream.sender.spawn("a"), 0, { position });
  stream.tick();
  assert.deepEqual(stream.receiver.find("a")?.state?.position, { x: 1, y: 2, z: 3 });
});
