import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test, type TestContext } from "node:test";

import { init, Receiver, Sender } from "snapwire";
import { BinaryTransport } from "snapwire/gg-web-engine";

import { simulateBoxes } from "./support/gg-boxes.js";
import { type Item, type Message, type Owned, Peer, type PeerOptions } from "./support/gg-controller.js";
import {
  type Conditions,
  kindOf,
  MemoryTransport,
  Network,
  type Sent,
  sizeOf,
} from "./support/gg-network.js";

await init();

const ZERO = { x: 0, y: 0, z: 0 };
const UPRIGHT = { ...ZERO, w: 1 };
const BAD_LINK = { delay: 40, jitter: 120, loss: 0.25, duplication: 0.2 };

function resting(x: number): Record<string, unknown> {
  return { p: { ...ZERO, x }, r: UPRIGHT, lv: ZERO, av: ZERO, s: true };
}

function moving(x: number): Record<string, unknown> {
  return { ...resting(x), lv: { ...ZERO, x: 1 }, s: false };
}

function character(keys: object = {}): object {
  return { p: ZERO, r: UPRIGHT, fv: ZERO, ahv: ZERO, crouch: false, ...keys };
}

function xOf(item: Owned | undefined): number | undefined {
  return (item?.s as { p: { x: number } } | undefined)?.p.x;
}

/** Two peers that have found each other. */
function pair(
  context: TestContext,
  options: PeerOptions = {},
  conditions: Partial<Conditions> = {},
  seed = 1,
): { network: Network; a: Peer; b: Peer } {
  const network = new Network(context, conditions, seed);
  network.carriesBytes = options.bytes ?? false;
  const [a, b] = [new Peer(network, "a", options), new Peer(network, "b", { ...options, clockOrigin: -5.5 })];
  network.run(1100);
  return { network, a, b };
}

/** Moves an entity to the owner's time on each flush, so that each of its states tells when it was captured. */
function keepMoving(peer: Peer, id: string): void {
  peer.beforeFlush = (): void => void peer.owned.set(id, { s: moving(peer.network.now) });
}

function isStateTraffic(sent: Sent): boolean {
  return ["state", "sw", "bytes"].includes(kindOf(sent));
}

function stateKinds(sent: Sent[]): string[] {
  return [...new Set(sent.filter(isStateTraffic).map(kindOf))].sort();
}

function assertBelow(smaller: number, larger: number): void {
  assert.ok(smaller < larger, `${smaller} is not below ${larger}`);
}

function asJson<T>(value: T): T {
  return JSON.parse(JSON.stringify(value)) as T;
}

/** Compares a received state with the sent one at the engine's steps. Further keys must be exactly the same. */
function assertSameState(actual: unknown, sent: unknown): void {
  const round = (value: unknown, steps: number): unknown =>
    JSON.parse(JSON.stringify(value), (_, part: unknown) =>
      typeof part === "number" ? Math.round(part * steps) / steps + 0 : part,
    );
  const expected = { ...(sent as Record<string, unknown>) };
  for (const key of ["p", "lv", "av", "fv", "ahv", "v"])
    if (key in expected) expected[key] = round(expected[key], 1e3);
  const { r } = actual as { r: number | object };
  if (typeof r === "object") {
    const [got, wanted] = [r, expected.r as object].map((it) => Object.values(it) as number[]);
    const sign = Math.sign(got!.reduce((dot, axis, index) => dot + axis * wanted![index]!, 0));
    const error = Math.max(...got!.map((axis, index) => Math.abs(axis - sign * wanted![index]!)));
    assert.ok(error < 2.001e-5 && got![3]! >= 0, `the rotation ${JSON.stringify(r)} is off by ${error}`);
    expected.r = r;
  }
  assert.deepEqual(actual, { ...expected, r: round(expected.r, 1e5) });
}

describe("the engine's own messages", () => {
  const lines = readFileSync("../../tests/vectors/messages.jsonl", "utf8");
  const messages = lines
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line) as Message);

  function sendAlone(context: TestContext, message: Message): { sent: Sent[]; received: Message[] } {
    const { network, a, b } = pair(context);
    a.isPaused = b.isPaused = true;
    const [since, count] = [network.now, b.messages.length];
    a.transport.send("b", message.t === "state" ? "unreliable" : "reliable", message);
    network.run(100);
    assert.deepEqual([...a.errors, ...b.errors], []);
    return { sent: network.sent("a", "b", since), received: b.messages.slice(count) };
  }

  for (const [index, message] of messages.slice(0, 8).entries()) {
    test(`the states of line ${index + 1} cross in binary and come back the same`, (context) => {
      const { sent, received } = sendAlone(context, message);
      assert.deepEqual(stateKinds(sent), ["sw"]);
      const items = received.flatMap((it) => it.items ?? []);
      assert.equal(items.length, message.items!.length);
      for (const { s, ...keys } of asJson(message.items!)) {
        const { s: actual, ...actualKeys } = items.find(({ id }) => id === keys.id)!;
        assert.deepEqual(actualKeys, keys);
        // 100 km from the origin, the nearest 32-bit float is 2 mm away.
        if (keys.id === "far") (s as { p: { x: number } }).p.x = 100_000.125;
        assertSameState(actual, s);
      }
    });
  }

  for (const [index, message] of messages.slice(8, 12).entries()) {
    test(`the bad state of line ${index + 9} goes on as JSON`, (context) => {
      const { sent, received } = sendAlone(context, message);
      const plain = sent
        .filter((it) => kindOf(it) === "state")
        .map(({ wire }) => JSON.parse(wire as string) as Message);
      assert.deepEqual(plain, [{ t: "state", items: message.items!.slice(0, 1) }]);
      assert.deepEqual(
        received.flatMap((it) => it.items ?? []),
        message.items,
      );
    });
  }

  test("all other kinds arrive untouched", (context) => {
    const { network, a, b } = pair(context);
    a.isPaused = true;
    b.messages.length = 0;
    const others = messages.slice(12);
    for (const message of others) a.transport.send("all", "reliable", message);
    network.run(100);
    assert.equal(others.length, 24);
    assert.deepEqual(b.messages, others);
  });
});

describe("items", () => {
  test("each flush comes back with its own seq and ts, on the owner's clock", (context) => {
    const { network, a, b } = pair(context);
    const send = context.mock.method(a.transport, "send");
    keepMoving(a, "ball");
    network.run(2000);
    const sent = send.mock.calls.flatMap((call) => (call.arguments[2] as Message).items ?? []);
    a.isPaused = true;
    network.run(20);
    assert.equal(sent.length, 60);
    assert.deepEqual(
      b.arrivals.map(({ item }) => item),
      sent,
    );
    assert.deepEqual(
      b.messages.filter((message) => "n" in message),
      [],
    );
  });

  test("epoch, possessor, input and further keys come and go", (context) => {
    const { network, a, b } = pair(context);
    const steps: Owned[] = [
      { s: resting(1), epoch: -1 },
      { s: { ...resting(1), gear: -1, shiftMs: 83.41234567 }, epoch: 1, pp: "a", i: { brake: 0.1, gear: 2 } },
      { s: resting(1), epoch: 2, pp: null, i: null },
      { s: character({ v: ZERO, name: "é🚗" }), epoch: 2, i: 0, future: [1] } as Owned,
      { s: character(), epoch: 2 },
      { s: { open: true }, epoch: 2 },
      { s: resting(2), epoch: 2 },
    ];
    for (const step of steps) {
      a.owned.set("thing", step);
      network.run(60);
      const item = b.replicas.get("thing")!;
      assert.deepEqual(item, { id: "thing", owner: "a", seq: item.seq, ts: item.ts, ...step });
    }
  });

  test("a 2D world keeps its whole turns and pixels, and halves round up", (context) => {
    const { network, a, b } = pair(context);
    const s = {
      p: { x: 1920.0625, y: -0.0625 },
      r: -100.12345,
      lv: { x: -0.0001, y: 4000.001 },
      av: 7,
      s: false,
    };
    a.owned.set("wheel", { s });
    network.run(60);
    assert.deepEqual(b.replicas.get("wheel")?.s, {
      ...s,
      p: { x: 1920.063, y: -0.062 },
      lv: { x: 0, y: 4000.001 },
    });
    assert.deepEqual(stateKinds(network.log), ["sw"]);
  });

  const unfit: Record<string, [string, Owned]> = {
    "a door": ["x", { s: { open: true } }],
    "a state of null": ["x", { s: null }],
    "a list": ["x", { s: [1, 2] }],
    "a body without its sleep flag": ["x", { s: { ...resting(1), s: undefined } }],
    "a vector with a further key": ["x", { s: { ...resting(1), p: { ...ZERO, cell: 3 } } }],
    "a 2D body in a 3D world": ["x", { s: { p: { x: 1, y: 2 }, r: 0, lv: { x: 0, y: 0 }, av: 0, s: true } }],
    "a position of NaN": ["x", { s: resting(NaN) }],
    "a position out of range": ["x", { s: resting(3e6) }],
    "an input that is not finite": ["x", { s: resting(1), i: { throttle: Infinity } }],
    "long further keys": ["x", { s: { ...resting(1), text: "é".repeat(400) } }],
    "a long id": ["x".repeat(300), { s: resting(1) }],
    "an id with half a surrogate pair": ["x\ud83d", { s: resting(1) }],
  };
  for (const [name, [id, owned]] of Object.entries(unfit)) {
    test(`${name} goes as JSON beside the stream`, (context) => {
      const { network, a, b } = pair(context);
      a.owned.set("crate", { s: resting(5) }).set(id, owned);
      network.run(2000);
      const item = b.replicas.get(id)!;
      assert.deepEqual(item, { id, owner: "a", epoch: 0, seq: item.seq, ts: item.ts, ...asJson(owned) });
      assert.equal(xOf(b.replicas.get("crate")), 5);
      assert.equal(b.wrapper.stats("a")?.entitiesReceived, 1);
      assert.deepEqual([...a.errors, ...b.errors], []);
    });
  }

  test("a stream whose first body was refused carries the next", (context) => {
    const { network, a, b } = pair(context, { clockOrigin: -1e9 });
    a.owned.set("x", { s: resting(NaN) });
    network.run(1000);
    keepMoving(a, "x");
    const since = network.now;
    network.run(3000);
    assertBelow(b.longestSilence("x", since), 60);
    assert.deepEqual(stateKinds(network.sent("a", "b", since + 1)), ["sw"]);
  });

  test("another owner's item, a malformed one and a reliable state go as they are", (context) => {
    const { network, a, b } = pair(context);
    const own = { id: "x", owner: "a", epoch: 0, seq: 1, ts: 0, s: resting(1) };
    const odd = {
      t: "state",
      items: [{ ...own, owner: "c" }, { ...own, seq: 2 ** 32 }, { ...own, ts: "now" }, 7],
    };
    const reliable = { t: "state", items: [own], n: 3 };
    a.transport.send("b", "unreliable", odd);
    a.transport.send("b", "reliable", reliable);
    network.run(30);
    assert.deepEqual(b.messages.slice(-2), [odd, reliable]);
  });

  test("an entity that has gone over to JSON is not repeated from the stream", (context) => {
    const { network, a, b } = pair(context);
    a.owned.set("crate", { s: resting(1) }).set("other", { s: resting(0) });
    // By now the owner has flushed again, and the crate's next repeat is nearly due.
    network.run(1000);
    network.loses = (sent): boolean => kindOf(sent) === "sw";
    a.owned.set("crate", { s: resting(3e6) });
    network.run(60);
    const since = network.now;
    network.run(1000);
    assert.deepEqual([...new Set(b.arrivalsOf("crate", since).map(({ item }) => xOf(item)))], [3e6]);
  });

  test("each peer gets only what was sent to it", (context) => {
    const { network, a, b } = pair(context);
    const c = new Peer(network, "c");
    network.run(200);
    const item = { owner: "a", epoch: 0, seq: 9, ts: 5, s: resting(1) };
    a.transport.send("b", "unreliable", { t: "state", items: [{ ...item, id: "near b" }] });
    a.transport.send("c", "unreliable", { t: "state", items: [{ ...item, id: "near c" }] });
    network.run(500);
    assert.deepEqual([[...b.replicas.keys()], [...c.replicas.keys()]], [["near b"], ["near c"]]);
    assert.deepEqual(stateKinds(network.log), ["sw"]);
  });
});

describe("resting entities", () => {
  const up = { ...ZERO, z: 1 };
  const unchanged = {
    "a sleeping body": resting(1),
    "an awake body at rest": { ...resting(1), s: false },
    "a sleeping body with a velocity": { ...moving(1), s: true },
    "a body that is held against its velocity": moving(1),
    "a body that only spins": { ...resting(1), av: up, s: false },
    "a standing character": character(),
    "a standing character with a fall velocity": character({ fv: up, v: ZERO }),
    "a character that walks against a wall": character({ v: up }),
    "a character whose velocities cancel": character({ fv: up, ahv: { ...ZERO, z: -1 } }),
    "a character that hangs in the air": character({ ahv: up }),
  };
  for (const [name, s] of Object.entries(unchanged)) {
    test(`${name} is never long unheard of`, (context) => {
      const { network, a, b } = pair(context);
      const since = network.now;
      a.owned.set("x", { s });
      network.run(10_000);
      assertBelow(b.longestSilence("x", since), 750);
      for (const { item, isAccepted, at } of b.arrivalsOf("x")) {
        assert.equal(isAccepted, true);
        assert.deepEqual(item.s, s);
        const age = at + (a.clock - network.now) - item.ts;
        assert.ok(age >= 19.5 && age < 800, `its age is ${age}`);
      }
    });
  }

  test("are repeated every 500 ms at no cost, each time as new objects", (context) => {
    const { network, a, b } = pair(context);
    for (let index = 0; index < 100; index++) a.owned.set(`crate${index}`, { s: resting(index), i: {} });
    network.run(2000);
    const since = network.now;
    network.run(10_000);
    const repeats = b.arrivalsOf("crate7", since).map(({ item }) => item);
    assert.ok(repeats.length >= 18 && repeats.length <= 20, String(repeats.length));
    assert.equal(new Set(repeats.flatMap(({ s, i }) => [s, i])).size, 2 * repeats.length);
    const bytes = network
      .sent("a", "b", since)
      .filter(isStateTraffic)
      .reduce((sum, sent) => sum + sizeOf(sent), 0);
    assert.ok(bytes < 4000, `${bytes} bytes in 10 s`);
  });

  const silences: Record<string, (network: Network, owner: Peer) => void> = {
    "the link is down": (network) => (network.loses = (): boolean => true),
    "the owner's controller has stopped": (_, owner) => (owner.isPaused = true),
    "the owner no longer sends them": (_, owner) => owner.owned.delete("crate"),
  };
  for (const [name, silence] of Object.entries(silences)) {
    test(`are not repeated while ${name}, and are again afterwards`, (context) => {
      const { network, a, b } = pair(context);
      a.owned.set("crate", { s: resting(1) });
      keepMoving(a, "ball");
      network.run(2000);
      const since = network.now;
      silence(network, a);
      network.run(5000);
      assert.deepEqual(b.arrivalsOf("crate", since + 600), []);

      network.loses = (): boolean => false;
      a.isPaused = false;
      a.owned.set("crate", { s: resting(1) });
      network.run(3000);
      assertBelow(b.longestSilence("crate", since + 5000), 750);
    });
  }

  test("a lost last state is repaired although the game sends nothing more", (context) => {
    const { network, a, b } = pair(context);
    a.owned.set("crate", { s: resting(1) });
    network.run(1000);
    network.loses = (): boolean => true;
    a.owned.set("crate", { s: resting(2) });
    network.run(33);
    a.isPaused = b.isPaused = true;
    network.loses = (): boolean => false;
    assert.equal(xOf(b.replicas.get("crate")), 1);
    network.run(500);
    assert.equal(xOf(b.replicas.get("crate")), 2);
  });

  test("a repeat does not shut out a lost state of the same flush", (context) => {
    const { network, a, b } = pair(context, {}, { delay: 150 });
    a.isPaused = true;
    const flush = (seq: number, id: string, x: number): void => {
      const item = { id, owner: "a", epoch: 0, seq, ts: a.clock, s: resting(x) };
      a.transport.send("b", "unreliable", { t: "state", items: [item] });
    };
    flush(1, "crate", 1);
    network.run(480);
    network.loses = (): boolean => true;
    flush(2, "crate", 2);
    network.loses = (): boolean => false;
    flush(2, "other", 0);
    network.run(1500);
    assert.deepEqual(
      b.arrivalsOf("crate").map(({ item }) => [xOf(item), item.seq]),
      [
        [1, 1],
        [1, 2],
        [2, 3],
      ],
    );
  });
});

describe("ownership", () => {
  const item: Item = { id: "crate", owner: "c", epoch: 1, seq: 1, ts: 0, s: resting(9) };
  const claim = { t: "claim", entityId: "crate", candidate: "c" };
  // Who sends it, and whether it ends the ownership of "b", which is at epoch 1.
  const cases: [string, "b" | "c", object, boolean][] = [
    ["a claim", "c", { ...claim, epoch: 2 }, true],
    ["a handover", "b", { ...claim, epoch: 2 }, true],
    ["a claim that wins the tie by its id", "c", { ...claim, epoch: 1, candidate: "a" }, true],
    ["a possession that wins the tie", "c", { t: "possess", entityId: "crate", epoch: 1, peerId: "c" }, true],
    ["a release", "b", { t: "release", entityId: "crate", epoch: 2 }, true],
    ["the owner's despawn", "b", { t: "despawn", entityId: "crate", epoch: 1 }, true],
    ["another's despawn", "c", { t: "despawn", entityId: "crate", epoch: -1, shared: true }, true],
    ["a takeover", "c", { t: "takeover", peerId: "b", entityIds: ["x", "crate"], epochs: [0, 2] }, true],
    ["going away", "b", { t: "takeover", peerId: "b", entityIds: ["crate"], epochs: [1] }, true],
    ["relinquishing", "b", { t: "relinquish", ids: ["crate"] }, true],
    ["a state that wins", "c", { t: "state", items: [{ ...item, epoch: 2 }] }, true],
    ["a possessed state that wins the tie", "c", { t: "state", items: [{ ...item, pp: "c" }] }, true],
    ["a claim that loses the tie", "c", { ...claim, epoch: 1 }, false],
    ["an old possession", "c", { t: "possess", entityId: "crate", epoch: 0, peerId: "c" }, false],
    ["another's relinquishing", "c", { t: "relinquish", ids: ["crate"] }, false],
    ["a state that loses the tie", "c", { t: "state", items: [item] }, false],
    ["a state in another's name", "c", { t: "state", items: [{ ...item, owner: "a", epoch: 2 }] }, false],
    ["a malformed takeover", "c", { t: "takeover", entityIds: ["crate", null], epochs: 3 }, false],
  ];

  function trio(context: TestContext): { network: Network; a: Peer; b: Peer; c: Peer } {
    const { network, a, b } = pair(context);
    const c = new Peer(network, "c");
    b.owned.set("crate", { s: resting(1), epoch: 1 });
    keepMoving(b, "ball");
    network.run(1300);
    return { network, a, b, c };
  }

  for (const [name, sender, message, ends] of cases) {
    const channel = "items" in message ? "unreliable" : "reliable";

    test(`${name} ${ends ? "takes an entity out of" : "leaves an entity in"} its owner's streams`, (context) => {
      const peers = trio(context);
      peers.b.isPaused = true;
      peers[sender].broadcast(channel, message);
      peers.network.run(100);
      assert.equal(peers.a.wrapper.stats("b")?.entitiesReceived, ends ? 1 : 2);
    });

    test(`${name} ${ends ? "stops" : "does not stop"} repeats while the owner's stream lags`, (context) => {
      const peers = trio(context);
      const { network, a } = peers;
      network.loses = (sent): boolean => sent.from === "b" && kindOf(sent) === "sw";
      peers[sender].broadcast(channel, message);
      const since = network.now + 21;
      network.run(1000);
      assert.equal(a.arrivalsOf("crate", since).filter((it) => it.item.owner === "b").length, ends ? 0 : 1);
    });
  }

  test("an entity goes to another peer and back", (context) => {
    const { network, a, b, c } = trio(context);
    for (const [from, to, epoch] of [
      [b, c, 2],
      [c, b, 3],
    ] as const) {
      to.broadcast("reliable", { ...claim, epoch, candidate: to.id });
      to.owned.set("crate", { s: resting(1), epoch });
      network.run(20);
      from.owned.delete("crate");
      const since = network.now + 1;
      network.run(4000);
      assert.deepEqual(
        a.arrivalsOf("crate", since).filter(({ item }) => item.owner !== to.id || item.epoch !== epoch),
        [],
      );
      assertBelow(a.longestSilence("crate", since), 750);
    }
  });

  test("a name that is used again lives on, even if its despawn comes late", (context) => {
    const { network, a, b } = pair(context);
    a.owned.set("crate", { s: resting(1) });
    network.run(1000);
    network.conditions.delay = 300;
    a.broadcast("reliable", { t: "despawn", entityId: "crate", epoch: 0 });
    network.conditions.delay = 20;
    a.owned.set("crate", { s: resting(2) });
    const since = network.now;
    network.run(8000);
    assert.equal(xOf(b.replicas.get("crate")), 2);
    assertBelow(b.longestSilence("crate", since), 2200);
  });
});

describe("peers", () => {
  for (const sendsToEach of [false, true]) {
    test(`one without a wrapper gets plain messages from ${sendsToEach ? "its own sends" : "a broadcast"}`, (context) => {
      const { network, a, b } = pair(context, { sendsToEach });
      const plain = new Peer(network, "plain", { isWrapped: false });
      keepMoving(a, "ball");
      keepMoving(plain, "cart");
      network.run(3000);
      assert.deepEqual(new Set(plain.messages.map(({ t }) => t)), new Set(["state", "ping", "heartbeat"]));
      const counts = plain.messages.filter(({ t }) => t === "state").map(({ n }) => n);
      assert.deepEqual(
        counts,
        Array.from({ length: 90 }, (_, index) => index + 1),
      );
      assert.deepEqual(b.replicas.get("ball"), plain.replicas.get("ball"));
      assert.deepEqual(stateKinds(network.sent("a", "b")), ["sw"]);
      assert.equal(a.arrivalsOf("cart").length, 91);
      assert.equal(a.wrapper.stats("plain"), undefined);
    });
  }

  test("one with another profile is reported once, and exchanges JSON", (context) => {
    const network = new Network(context);
    const [a, b] = [new Peer(network, "a"), new Peer(network, "b", { profile: { position: 0.01 } })];
    a.owned.set("crate", { s: resting(1) });
    network.run(3000);
    assert.deepEqual(stateKinds(network.log), ["state"]);
    assert.equal(xOf(b.replicas.get("crate")), 1);
    assert.equal(a.errors.length, 1);
    assert.match(a.errors[0]!, /^b: states go as JSON.*"1 0\.01 /);
  });

  test("bytes are sent only where both transports carry them", (context) => {
    const { network, a, b } = pair(context, { bytes: true });
    const c = new Peer(network, "c");
    network.run(100);
    for (let index = 0; index < 300; index++)
      a.owned.set(`crate${index}`, { s: resting(1000 * network.random()) });
    const since = network.now;
    network.run(500);
    assert.deepEqual(stateKinds(network.sent("a", "b", since)), ["bytes"]);
    assert.deepEqual(stateKinds(network.sent("a", "c", since)), ["sw"]);
    for (const peer of [b, c]) {
      assert.equal(peer.replicas.size, 300);
      const largest = Math.max(...network.sent("a", peer.id, since).map(sizeOf));
      assert.ok(largest > 1100 && largest <= 1191, String(largest));
    }
  });

  test("a late joiner, and one that comes back, gets every resting entity", (context) => {
    const { network, a } = pair(context);
    a.owned.set("crate", { s: resting(1) });
    network.run(3000);
    const c = new Peer(network, "c");
    c.owned.set("cart", { s: resting(2) });
    for (let visit = 0; visit < 2; visit++) {
      const since = network.now;
      network.run(4000);
      assertBelow(c.longestSilence("crate", since), 750);
      assertBelow(a.longestSilence("cart", since), 750);
      assert.deepEqual(stateKinds(network.sent("a", "c", since + 2000)), ["sw"]);
      c.leave();
      network.run(2000);
      assert.deepEqual(a.arrivalsOf("cart", network.now - 1970), []);
      assert.equal(a.wrapper.stats("c"), undefined);
      c.join();
    }
    assert.deepEqual([...a.errors, ...c.errors], []);
  });

  for (const isWrapped of [true, false]) {
    test(`one restarts unannounced ${isWrapped ? "with" : "without"} a wrapper, on another clock`, (context) => {
      const { network, a, b } = pair(context);
      a.owned.set("crate", { s: resting(1) });
      b.owned.set("old", { s: resting(2) });
      network.run(5000);
      const reborn = new Peer(network, "b", { isWrapped, clockOrigin: -network.now - 9000 });
      b.leave();
      reborn.owned.set("new", { s: resting(3) });
      const since = network.now;
      network.run(6000);
      assertBelow(reborn.longestSilence("crate", since), 1500);
      assertBelow(a.longestSilence("new", since), 1500);
      assert.deepEqual(a.arrivalsOf("old", since + 600), []);
      assert.deepEqual(stateKinds(network.sent("a", "b", since + 2000)), [isWrapped ? "sw" : "state"]);
      assert.deepEqual([...a.errors, ...reborn.errors], []);
    });
  }

  test("a late packet from a peer's previous run does not stamp repeats", (context) => {
    const { network, a, b } = pair(context);
    keepMoving(b, "ball");
    network.run(20_000);
    const late = network.sent("b", "a").findLast((sent) => kindOf(sent) === "sw")!.wire as string;
    const reborn = new Peer(network, "b");
    b.leave();
    reborn.owned.set("crate", { s: resting(1) });
    network.run(3000);
    const since = network.now;
    network.tickers.add(() => a.inner.messages$.next({ from: "b", msg: JSON.parse(late) }));
    network.run(3000);
    assertBelow(a.longestSilence("crate", since), 750);
    assertBelow(a.replicas.get("crate")!.seq, 6000 / 33 + 1);
  });

  test("a new controller on the same wrapper is followed from its first seq", (context) => {
    const { network, a, b } = pair(context);
    a.owned.set("old", { s: resting(1) });
    network.run(2000);
    a.isPaused = true;
    const since = network.now;
    for (let seq = 1; seq <= 8; seq++) {
      const item = { id: "new", owner: "a", epoch: 0, seq, ts: 500 * seq, s: resting(2) };
      a.transport.send("b", "unreliable", { t: "state", items: [item] });
      network.run(500);
    }
    assertBelow(b.longestSilence("new", since), 1500);
    assert.equal(b.wrapper.stats("a")?.entitiesReceived, 1);
  });
});

describe("bad links", () => {
  for (let seed = 1; seed <= 5; seed++) {
    test(`loss, duplicates and reordering never take a state back, with seed ${seed}`, (context) => {
      const { network, a, b } = pair(context, {}, BAD_LINK, seed);
      const ids = Array.from({ length: 20 }, (_, index) => `box${index}`);
      const captured = new Map<number, number>();
      // Each box moves, rests, and sometimes has a state that only JSON can carry.
      a.beforeFlush = (): void => {
        captured.set(network.now, a.clock);
        for (const [index, id] of ids.entries()) {
          const phase = Math.floor(network.now / 700 + index / 3) % 4;
          const wasMoving = (a.owned.get(id)?.s as { s: boolean } | undefined)?.s !== true;
          const s = phase === 0 ? moving(network.now) : resting(network.now);
          if (phase === 0 && index % 5 === 0) s.text = "x".repeat(700);
          if (phase === 0 || wasMoving) a.owned.set(id, { s });
        }
      };
      const since = network.now;
      network.run(14_000);
      a.beforeFlush = (): void => undefined;
      network.run(3000);
      for (const id of ids) {
        const accepted = b.arrivalsOf(id).flatMap(({ item, isAccepted }) => (isAccepted ? item : []));
        const times = accepted.map((item) => xOf(item)!);
        assert.deepEqual(
          times,
          times.toSorted((first, second) => first - second),
          id,
        );
        for (const item of accepted.filter(
          (it) => !(it.s as { s: boolean }).s && xOf(it)! < since + 13_900,
        )) {
          assert.ok(
            Math.abs(item.ts - captured.get(xOf(item)!)!) <= 0.25,
            "a moving state keeps its own time",
          );
        }
        assert.deepEqual(b.replicas.get(id)?.s, a.owned.get(id)?.s);
        assertBelow(b.longestSilence(id, since), 2000);
      }
      assert.deepEqual([...a.errors, ...b.errors], []);
    });
  }

  test("a damaged frame is reported, and the stream goes on", (context) => {
    const { network, a, b } = pair(context, { bytes: true });
    keepMoving(a, "ball");
    network.run(500);
    const frame = network
      .sent("a", "b")
      .findLast((sent) => kindOf(sent) === "bytes" && sent.wire[0] === 0x10);
    const good = frame!.wire as Uint8Array;
    const bad = [
      { t: "sw" },
      { t: "sw", d: "%" },
      { t: "sw", d: "" },
      good.subarray(0, 9),
      good.subarray(0, 15),
      Uint8Array.of(...good.subarray(0, 15), 0x0d, 1, 2),
      ...Array.from({ length: 14 }, (_, at) => good.with(at + 1, good[at + 1]! ^ 0x40)),
    ];
    const count = b.messages.length;
    for (const msg of bad) b.inner.messages$.next({ from: "a", msg });
    a.inner.messages$.next({ from: "b", msg: Uint8Array.of(0x11, 0x0d) });
    assert.deepEqual([a.errors.length, b.errors.length, b.messages.length], [1, bad.length, count]);
    const since = network.now;
    network.run(1000);
    assert.equal(b.longestSilence("ball", since), 33);
  });

  test("a packet with any byte damaged gives no wrong state", (context) => {
    const { network, a, b } = pair(context, { bytes: true });
    keepMoving(a, "ball");
    network.run(500);
    network.loses = ({ from, wire }): boolean => {
      if (from !== "a" || typeof wire === "string" || network.random() < 0.5) return false;
      const at = 1 + Math.floor(network.random() * (wire.length - 1));
      wire[at]! ^= 1 << Math.floor(8 * network.random());
      return false;
    };
    const since = network.now;
    network.run(10_000);
    assertBelow(100, b.errors.length);
    assertBelow(b.longestSilence("ball", since), 500);
    for (const { item } of b.arrivals)
      assert.deepEqual(item.s, moving(Math.round(item.ts - a.clock + network.now)));
  });

  test("the game's own binary messages pass", (context) => {
    const { b } = pair(context);
    const msg = Uint8Array.of(1, 2, 3);
    b.inner.messages$.next({ from: "a", msg });
    assert.equal(b.messages.at(-1), msg);
  });

  test("a send that throws is reported and repaired", (context) => {
    const { network, a, b } = pair(context);
    a.owned.set("crate", { s: resting(1) });
    network.loses = (sent): boolean => {
      if (sent.from === "a" && kindOf(sent) === "sw") throw new Error("the channel is full");
      return false;
    };
    network.run(100);
    network.loses = (): boolean => false;
    network.run(1000);
    assert.equal(a.errors[0], "b: the channel is full");
    assert.equal(xOf(b.replicas.get("crate")), 1);
  });
});

describe("resources", () => {
  test("entities that are no longer sent are forgotten at both ends", (context) => {
    const { network, a, b } = pair(context);
    a.beforeFlush = (): void => {
      a.owned.clear();
      a.owned.set(`shot${network.now}`, { s: moving(1) });
    };
    const counts = (): unknown[] => [
      a.wrapper.stats("b")?.entitiesSent,
      b.wrapper.stats("a")?.entitiesReceived,
    ];
    network.run(10_000);
    assertBelow(300, b.replicas.size);
    assert.deepEqual(counts(), [17, 17]);
    a.isPaused = true;
    network.run(3200);
    assert.deepEqual(counts(), [0, 0]);
  });

  test("a departure and `disconnect` free the streams and stop the timer", (context) => {
    const { network, a, b } = pair(context);
    let clockReads = 0;
    const c = new Peer(network, "c", { now: () => (clockReads++, network.now) });
    for (const peer of [a, b, c]) keepMoving(peer, peer.id);
    network.run(1100);
    const frees = [Sender, Receiver].map((end) =>
      context.mock.method(end.prototype as { free(): void }, "free"),
    );
    const freed = (): number[] => frees.map((free) => free.mock.callCount());
    b.leave();
    assert.deepEqual(freed(), [4, 4]);
    c.leave();
    assert.deepEqual(freed(), [6, 6]);
    clockReads = 0;
    network.run(500);
    assert.equal(clockReads, 0);
    // Neither stragglers from a departed peer nor those to a disconnected one open a link.
    const ping = network.sent("a", "c").find((sent) => kindOf(sent) === "ping")!.wire as string;
    a.inner.messages$.next({ from: "c", msg: JSON.parse(ping) });
    c.inner.messages$.next({ from: "a", msg: JSON.parse(ping) });
    assert.deepEqual([a.wrapper.stats("c"), c.wrapper.stats("a")], [undefined, undefined]);
  });

  test("a peer that the transport no longer lists is dropped without `peerLeft$`", (context) => {
    const { network, a } = pair(context);
    assert.notEqual(a.wrapper.stats("b"), undefined);
    network.members.delete("b");
    network.run(25);
    assert.equal(a.wrapper.stats("b"), undefined);
  });

  test("the game may disconnect while it is handed a repeat", (context) => {
    const { network, a, b } = pair(context);
    a.owned.set("crate", { s: resting(1) });
    network.run(200);
    b.transport.messages$.subscribe(({ msg }) => (msg as Message).t === "state" && b.leave());
    network.run(2000);
    assert.equal(b.arrivalsOf("crate").length, 2);
    assert.deepEqual(b.errors, []);
  });

  test("a bad profile is refused at once", (context) => {
    const inner = new MemoryTransport(new Network(context), "a");
    assert.throws(() => new BinaryTransport(inner, { profile: { position: -1 } }), /position/);
  });
});

describe("traffic of 100 Rapier boxes", () => {
  const coarse = { rotation: 0.001, linearVelocity: 0.01, angularVelocity: 0.01 };
  const setups: [string, PeerOptions, number][] = [
    ["text", {}, 15],
    ["bytes", { bytes: true }, 21],
    ["text, coarse", { profile: coarse }, 24],
    ["bytes, coarse", { bytes: true, profile: coarse }, 35],
  ];
  for (const [name, options, leastRatio] of setups) {
    test(name, (context) => {
      const { network, a, b } = pair(context, options, { delay: 25 });
      const plain = new Peer(network, "plain", { isWrapped: false });
      const world = simulateBoxes(a, 100);
      const since = network.now;
      network.run(10_000);
      world.free();
      const rate = (peer: string): number => {
        const sent = [...network.sent("a", peer, since), ...network.sent(peer, "a", since)];
        return sent.filter(isStateTraffic).reduce((sum, it) => sum + sizeOf(it), 0) / 10_000;
      };
      const [json, binary] = [rate("plain"), rate("b")];
      context.diagnostic(
        `${name}: ${json.toFixed(1)} to ${binary.toFixed(1)} kB/s, ${(json / binary).toFixed(1)} times less`,
      );
      assertBelow(leastRatio, json / binary);

      assert.equal(b.replicas.size, 100);
      for (const [id, item] of plain.replicas) assert.equal(xOf(b.replicas.get(id)), xOf(item));
      if (options.profile) return;
      const sent = new Map(plain.arrivals.map(({ item }) => [`${item.id} ${item.seq}`, item.s]));
      const matches = b.arrivals.filter(({ item }) => sent.has(`${item.id} ${item.seq}`));
      assertBelow(0.9 * sent.size, matches.length);
      for (const { item } of matches) assertSameState(item.s, sent.get(`${item.id} ${item.seq}`));
    });
  }
});
