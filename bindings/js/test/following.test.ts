import assert from "node:assert/strict";
import { describe, test } from "node:test";

import {
  type BodyReading,
  capture,
  type Corrector,
  correctMover,
  type Engine,
  Follower,
  init,
  type Mover,
  StreamBinding,
} from "snapwire";

import { distance, DT } from "./support/link.js";
import { type Body, DIMENSIONS, newWorld } from "./support/rapier.js";
import { Stream } from "./support/stream.js";

await init();

/** An owner's world, and a replica's that follows it at 50 ms, 5% loss and 20 updates a second. */
function worlds(dimensions: 3, corrector: Corrector, make: "addBall" | "addBox" = "addBall") {
  const stream = new Stream({ dimensions, sendRate: 20 }, 50);
  const [owner, replica] = [newWorld(dimensions), newWorld(dimensions)];
  const hooks = { create: (): Body => replica[make]() };
  const binding = new StreamBinding(stream.receiver, replica.engine, {
    corrector,
    create: () => hooks.create(),
  });
  const bodies = new Map<string, Body>();
  const idOf = (name: string) => stream.receiver.find(name)?.id ?? assert.fail(`${name} has not arrived`);
  return {
    ...{ stream, owner, replica, binding, bodies, hooks, idOf },
    share(name: string, body: Body) {
      stream.sender.spawn(name);
      bodies.set(name, body);
      return body;
    },
    run(ticks: number, afterEach = () => {}) {
      return Array.from({ length: ticks }, () => {
        for (const [name, body] of bodies) {
          stream.sender.setState(stream.sender.find(name)!, stream.now, capture(owner.engine, body));
        }
        stream.exchange();
        const events = binding.correct(stream.now, DT);
        owner.world.step();
        replica.world.step();
        binding.finishStep();
        stream.now += DT;
        afterEach();
        return events;
      }).flat();
    },
    error: (name: string) => distance(binding.pose(idOf(name))!.position, bodies.get(name)!.translation()),
  };
}

for (const dimensions of DIMENSIONS) {
  describe(`Rapier in ${dimensions}D`, () => {
    const meanErrors = { history: 0.03, forecast: 0.06, blend: 0.25, interpolation: 0.5 };
    for (const [corrector, limit] of Object.entries(meanErrors) as [keyof typeof meanErrors, number][]) {
      test(`${corrector} follows boxes that only the owner kicks, and they end where the owner's do`, () => {
        const game = worlds(dimensions, corrector, "addBox");
        const names = ["a", "b", "c", "d"];
        names.forEach((name, index) => game.share(name, game.owner.addBox({ x: 10 * index, y: 2, z: 0 })));
        assert.equal(game.run(60).filter(({ type }) => type === "shown").length, names.length);
        for (const body of game.bodies.values()) body.setLinvel({ x: 3, y: 5, z: 1 }, true);
        const errors: number[] = [];
        game.run(180, () => errors.push(...names.map(game.error)));
        const mean = errors.reduce((sum, error) => sum + error) / errors.length;
        assert(mean > 0 && mean < limit, `the mean error is ${mean}`);

        game.run(300);
        assert(names.every((name) => game.error(name) < 0.03));
        const body = game.binding.body(game.idOf("a"))!;
        assert(corrector === "interpolation" ? body.isKinematic() : body.isSleeping());
        assert.equal(game.binding.idOf(body), game.idOf("a"));
      });
    }

    test("a despawn destroys the replica's body, and so does clear", () => {
      const game = worlds(dimensions, "history");
      ["a", "b"].forEach((name, x) => game.share(name, game.owner.addBall({ x, y: 1, z: 0 })));
      game.run(30);
      const id = game.idOf("a");
      game.bodies.delete("a");
      game.stream.sender.despawn(game.stream.sender.find("a")!);
      assert.deepEqual(game.run(30), [{ type: "removed", id }]);
      assert.equal(game.replica.world.bodies.len(), 1);
      game.binding.clear();
      assert.equal(game.replica.world.bodies.len(), 0);
    });

    test("a body that the game has removed is never touched again", () => {
      const game = worlds(dimensions, "forecast");
      game.share("a", game.owner.addBall());
      game.run(20);
      game.replica.world.removeRigidBody(game.binding.body(game.idOf("a"))!);
      const successor = game.replica.addBox({ x: 50, y: 0.3, z: 0 });
      game.run(60);
      assert.equal(game.binding.body(game.idOf("a")), undefined);
      assert(Math.abs(successor.translation().x - 50) < 0.01);
    });

    test("a replica is not extrapolated through a thin wall", () => {
      const game = worlds(dimensions, "history");
      for (const { rapier, addFixed } of [game.owner, game.replica]) {
        addFixed(rapier.ColliderDesc.cuboid(0.02, 50, 50), 2, 0);
      }
      const ball = game.share("a", game.owner.addBall({ x: 0, y: 0.3, z: 0 }));
      ball.enableCcd(true);
      game.run(60);
      ball.setLinvel({ x: 40, y: 0, z: 0 }, true);
      let furthest = 0;
      game.run(60, () => (furthest = Math.max(furthest, game.binding.body(game.idOf("a"))!.translation().x)));
      assert(furthest > 0.5 && furthest < 2, `it reached ${furthest}`);
    });

    test("the adapter lists joints, and the contacts that push a body", () => {
      const { rapier, world, engine, addBall } = newWorld(dimensions);
      const [low, high] = [addBall({ x: 0, y: 0.3, z: 0 }), addBall({ x: 1, y: 0.3, z: 0 })];
      const [anchor, otherAnchor] = [0.25, -0.75].map((x) => ({ x, y: 0, z: 0 }));
      const pivot = dimensions === 3 ? rapier.JointData.spherical(anchor!, otherAnchor!) : undefined;
      world.createImpulseJoint(
        pivot ?? rapier.JointData.revolute(anchor!, otherAnchor!, anchor!),
        low,
        high,
        true,
      );
      for (let tick = 0; tick < 5; tick++) world.step();

      const [joint] = engine.joints!(high);
      assert.equal(joint?.other, low);
      assert.deepEqual([joint.anchor.x, joint.otherAnchor.x], [-0.75, 0.25]);
      assert.deepEqual([joint.locksPosition, joint.locksRotation], [true, false]);
      world.createImpulseJoint(rapier.JointData.rope(5, anchor!, anchor!), addBall(), low, true);
      assert.deepEqual(Array.from(engine.joints!(low), (it) => it.locksPosition).sort(), [false, true]);
      const [contact] = engine.contacts!(low);
      assert(contact && contact.normal.y > 0.99 && Math.abs(contact.offset.y + 0.3) < 0.01);
    });

    test("a weight stays on a kinematic hook that a room has put to sleep", () => {
      const { rapier, world, engine, addBox } = newWorld(dimensions);
      const [hook, weight] = [addBox({ x: 0, y: 5, z: 0 }), addBox({ x: 0, y: 4, z: 0 })];
      const pivot = rapier.JointData.revolute(
        { x: 0, y: 0, z: 0 },
        { x: 0, y: 1, z: 0 },
        { x: 0, y: 0, z: 1 },
      );
      world.createImpulseJoint(pivot, hook, weight, true);
      engine.setKinematic(hook, true);
      for (let tick = 0; tick < 60; tick++) {
        weight.wakeUp();
        engine.setAsleep(hook, true);
        engine.relaxSleep!(hook);
        world.step();
      }
      assert(Math.abs(weight.translation().y - 4) < 0.01);
    });

    test("a link of a multibody is never made kinematic", () => {
      const game = worlds(dimensions, "interpolation");
      const { rapier, world, addBall } = game.replica;
      const root = addBall();
      game.hooks.create = () => {
        const [link, anchor] = [addBall(), { x: 1, y: 0, z: 0 }];
        world.createMultibodyJoint(rapier.JointData.revolute(anchor, anchor, anchor), root, link, true);
        return link;
      };
      game.share("a", game.owner.addBall());
      game.run(60);
      assert(game.binding.body(game.idOf("a"))!.isDynamic());
    });

    test("a replica that is made kinematic still fires sensors", () => {
      const game = worlds(dimensions, "interpolation");
      const { rapier, world, addFixed } = game.replica;
      const sensor = addFixed(rapier.ColliderDesc.ball(1).setSensor(true), 0, 0);
      game.share("a", game.owner.addBall({ x: 0, y: 3, z: 0 }));
      game.run(180);
      const body = game.binding.body(game.idOf("a"))!;
      assert(body.isKinematic() && world.intersectionPair(sensor, body.collider(0)));
    });

    test("an owner's locks reach the replica", () => {
      const game = worlds(dimensions, "history");
      const axes = { x: false, y: false, z: false };
      const state = capture(game.owner.engine, game.owner.addBall());
      const id = game.stream.sender.spawn("a");
      game.stream.sender.setState(id, 0, {
        ...state,
        locks: { translation: { ...axes, y: true }, rotation: axes },
      });
      game.run(30);
      assert.equal(game.binding.body(game.idOf("a"))!.effectiveInvMass().y, 0);
    });

    test("a disabled body is captured as asleep", () => {
      const { engine, addBall } = newWorld(dimensions);
      const ball = addBall();
      ball.setLinvel({ x: 1, y: 0, z: 0 }, true);
      assert.deepEqual([capture(engine, ball).asleep, capture(engine, ball).linearVelocity.x], [false, 1]);
      ball.setEnabled(false);
      assert.deepEqual([capture(engine, ball).asleep, capture(engine, ball).linearVelocity.x], [true, 0]);
    });
  });
}

test("a corrector's settings take effect, and one body can have another", () => {
  const lag = (corrector: Corrector) => {
    const game = worlds(3, "history");
    game.share("a", game.owner.addBall({ x: 0, y: 0.3, z: 0 })).setLinvel({ x: 7, y: 0, z: 0 }, true);
    game.run(20);
    game.binding.setCorrector(game.idOf("a"), corrector);
    game.run(600);
    return (1000 * game.error("a")) / game.bodies.get("a")!.linvel().x;
  };
  assert(lag("history") < 10);
  assert(Math.abs(lag({ type: "interpolation", minDelay: 400 }) - 400) < 30);
});

/** The least that an engine has to be: points that fly straight, named by numbers. */
class Points implements Engine<number, 2> {
  dimensions = 2 as const;
  gravity = { x: 0, y: 0 };
  bodies = new Map<number, BodyReading<2>>();

  add(name: number) {
    const zero = { x: 0, y: 0 };
    const still = { position: zero, rotation: 0, linearVelocity: zero, angularVelocity: 0 };
    this.bodies.set(name, { type: "dynamic", asleep: false, ...still });
    return name;
  }

  step() {
    for (const body of this.bodies.values()) {
      const { position, linearVelocity } = body;
      body.position = { x: position.x + (linearVelocity.x * DT) / 1000, y: position.y };
    }
  }

  #setter<K extends keyof BodyReading<2>>(key: K) {
    return (body: number, value: BodyReading<2>[K]) => void (this.read(body)[key] = value);
  }

  has = (body: number) => this.bodies.has(body);
  read = (body: number) => this.bodies.get(body)!;
  setPosition = this.#setter("position");
  setRotation = this.#setter("rotation");
  setLinearVelocity = this.#setter("linearVelocity");
  setAngularVelocity = this.#setter("angularVelocity");
  setAsleep = this.#setter("asleep");
  setKinematic = (body: number, is: boolean) =>
    this.#setter("type")(body, is ? "kinematicPosition" : "dynamic");
  setEnabled = () => {};
  remove = (body: number) => void this.bodies.delete(body);
}

function flyingPoint() {
  const stream = new Stream({ dimensions: 2, sendRate: 20 }, 50);
  const id = stream.sender.spawn("point");
  const place = () => ({ x: (2 * stream.now) / 1000, y: 1 });
  const send = (kind: "body" | "mover" = "body") => {
    const [position, velocity] = [place(), { x: 2, y: 0 }];
    const state = kind === "body" ? { position, linearVelocity: velocity } : { kind, position, velocity };
    stream.sender.setState(id, stream.now, state);
    stream.exchange();
  };
  return { stream, place, send };
}

test("another engine needs only the required members, and may name a body 0", () => {
  const { stream, place, send } = flyingPoint();
  const engine = new Points();
  const binding = new StreamBinding(stream.receiver, engine, { create: () => engine.add(0) });
  for (; stream.now < 3000; stream.now += DT) {
    send();
    binding.correct(stream.now, DT);
    engine.step();
    binding.finishStep();
  }
  const [[drawn], [earlier]] = [binding.poses(), binding.poses(0.5)];
  assert(distance(drawn!.position, place()) < 0.02);
  assert(Math.abs(drawn!.position.x - earlier!.position.x - DT / 1000) < 0.002);
});

test("a follower corrects one body by hand, with this tick's update", () => {
  const { stream, place, send } = flyingPoint();
  const engine = new Points();
  const follower = new Follower(engine, engine.add(7), { corrector: "forecast" });
  const outcomes = [];
  for (; stream.now < 3000; stream.now += DT) {
    send();
    outcomes.push(...stream.receiver.updates(stream.now, DT).map((update) => follower.correct(update)));
    engine.step();
    follower.finishStep();
  }
  assert.equal(outcomes[0], "snap");
  assert(distance(follower.pose().position, place()) < 0.04);

  const [old] = stream.receiver.updates(stream.now, DT);
  assert(old!.age > 40 && old!.age < 200);
  stream.receiver.updates(stream.now, DT);
  assert.throws(() => follower.correct(old!), /the update is out of date/);
});

test("a character is corrected through its displacement", () => {
  const { stream, place, send } = flyingPoint();
  const binding = new StreamBinding(stream.receiver, new Points(), {
    create: () => assert.fail("it is no body"),
  });
  const zero = { x: 0, y: 0 };
  const still = { position: zero, rotation: 0, fallVelocity: zero, airVelocity: zero, displacement: zero };
  const mover: Mover<2> = { kind: "mover", crouching: true, ...still };
  for (; stream.now < 3000; stream.now += DT) {
    send("mover");
    binding.correct(stream.now, DT);
    for (const update of binding.unbound()) correctMover(mover, update);
    // It walks too slowly by itself.
    const { position, displacement } = mover;
    mover.position = { x: position.x + (1.8 * DT) / 1000 + displacement.x, y: position.y + displacement.y };
    mover.displacement = zero;
  }
  assert(distance(mover.position, place()) < 0.1 && !mover.crouching);
});
