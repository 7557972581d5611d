import { Room, RoomBinding, type RoomEvent, type RoomOptions } from "snapwire";

import { DT, Link } from "./link.js";
import { newWorld } from "./rapier.js";

const fields = { hits: { int: [0, 9] }, badge: "bytes" } as const;

function newPeer(name: string, options: RoomOptions) {
  const physics = newWorld(options.dimensions);
  const room = new Room(name, { ...options, fields, nonce: name.charCodeAt(0) });
  const hooks = { create: () => physics.addBox() };
  const binding = new RoomBinding(room, physics.engine, { create: () => hooks.create() });
  return { ...physics, room, binding, hooks, events: [] as RoomEvent<typeof fields>[] };
}

/** Two peers, 50 ms apart with 5% loss. */
export class Table {
  ann;
  bob;
  now = 0;
  present;
  #links = { ann: new Link(1), bob: new Link(2) };

  constructor(options: RoomOptions = {}) {
    this.ann = newPeer("ann", options);
    this.bob = newPeer("bob", options);
    this.ann.room.addPeer("bob");
    this.bob.room.addPeer("ann");
    this.present = new Set(["ann", "bob"] as const);
  }

  run(ticks: number, beforeStep = () => {}) {
    for (let tick = 0; tick < ticks; tick++, this.now += DT) {
      for (const name of this.present) {
        const [{ room, binding, world, events }, now] = [this[name], this.now];
        const other = name === "ann" ? "bob" : "ann";
        for (const packet of this.#links[name].arrived(now)) room.receive(other, now, packet);
        events.push(...room.pollEvents(now));
        beforeStep();
        binding.correct(now, DT);
        world.step();
        binding.finishStep(now + DT);
        for (const { packet } of room.pollTransmit(now + DT)) this.#links[other].send(now + DT, packet);
      }
    }
  }
}
