import {
  Client,
  type ClientEvent,
  type EntityId,
  ServerBinding,
  type Mover,
  ClientBinding,
  Server,
  type ServerEvent,
  type Simulation,
} from "snapwire";

import { DT, Link } from "./link.js";
import { type Body, newWorld } from "./rapier.js";

export const PROTOCOL = {
  sendRate: 30,
  fields: { fuel: { int: [0, 100] } },
  commands: { stick: { vec2: 0.01 } },
} as const;

export type Rules = Simulation<Body, 3, typeof PROTOCOL.fields, typeof PROTOCOL.commands>;

/** A ball has a thruster that burns fuel, and a walker goes where its stick says. */
export function newRules(dimensions: 3) {
  const { world, engine, addBall } = newWorld(dimensions);
  const walkers = new Map<EntityId, Mover>();
  const zero = { x: 0, y: 0, z: 0 };
  const rotation = (dimensions === 3 ? { ...zero, w: 1 } : 0) as Mover["rotation"];
  const rules: Rules = {
    engine,
    create: () => addBall(),
    mover(id) {
      const still = { position: zero, rotation, fallVelocity: zero, airVelocity: zero, displacement: zero };
      return walkers.get(id) ?? walkers.set(id, { kind: "mover", crouching: false, ...still }).get(id);
    },
    step(tick) {
      for (const id of tick.simulated) {
        const [x, fuel] = [tick.commandFor(id)?.values.stick.x ?? 0, tick.fields(id).fuel ?? 100];
        const body = tick.body(id);
        if (!body || x === 0 || fuel === 0) continue;
        body.applyImpulse({ x: 0.01 * x, y: 0, z: 0 }, true);
        tick.setFields(id, { fuel: fuel - 1 });
      }
      for (const [id, walker] of walkers) {
        if (!tick.shouldMove(id)) continue;
        const way = ((tick.commandFor(id)?.values.stick.x ?? 0) * tick.length) / 1000 + walker.displacement.x;
        Object.assign(walker, {
          position: { ...walker.position, x: walker.position.x + way },
          displacement: zero,
        });
      }
      world.step();
    },
  };
  return { rules, addBall };
}

/** A server and one client, 50 ms apart with 5% loss. */
export class Game {
  server;
  host;
  truth;
  client;
  copy;
  prediction;
  now = 0;
  serverEvents: ServerEvent[] = [];
  clientEvents: ClientEvent<typeof PROTOCOL.fields>[] = [];
  #down = new Link(1);
  #up = new Link(2);

  constructor(dimensions: 3 = 3, clientOptions = {}) {
    this.server = new Server({ ...PROTOCOL, dimensions, nonce: 1 });
    this.truth = newRules(dimensions);
    this.host = new ServerBinding(this.server, this.truth.rules);
    this.client = new Client({ ...PROTOCOL, dimensions, nonce: 2, ...clientOptions });
    this.copy = newRules(dimensions);
    this.prediction = new ClientBinding(this.client, this.copy.rules);
  }

  run(frames: number, afterTick = () => {}) {
    const { server, client } = this;
    for (let frame = 0; frame < frames; frame++) {
      const now = (this.now += DT);
      for (const packet of this.#up.arrived(now))
        this.#logRefusal(() => server.receive("client", now, packet));
      this.serverEvents.push(...server.pollEvents());
      while (server.tick(now)) this.host.step();
      for (const { packet } of server.pollTransmit(now)) this.#down.send(now, packet);

      for (const packet of this.#down.arrived(now)) this.#logRefusal(() => client.receive(now, packet));
      this.clientEvents.push(...client.pollEvents());
      while (client.tick(now)) {
        this.prediction.step();
        afterTick();
      }
      for (const packet of client.pollTransmit(now)) this.#up.send(now, packet);
    }
  }

  /** Late packets of a session that is over are refused, which is no fault. */
  #logRefusal(receive: () => void) {
    try {
      receive();
    } catch (error) {
      if (Object.getPrototypeOf(error) !== Error.prototype) throw error;
    }
  }

  /** Lets the client join, and gives it an entity. */
  join(kind: "ball" | "walker") {
    this.run(40);
    const [peer] = this.server.peers();
    const id = this.server.spawn(kind, { controller: peer! });
    if (kind === "ball") this.host.addBody(id, this.truth.addBall({ x: 0, y: 0.3, z: 0 }));
    else this.host.addMover(id);
    this.run(40);
    return { peer: peer!, id, own: this.client.find(kind)!.id };
  }
}
