// Rapier boxes on a floor, captured as gg-web-engine captures them.

import RAPIER from "@dimforge/rapier3d-compat";

import type { Peer } from "./gg-controller.js";

await RAPIER.init();

/** Has a peer own and simulate boxes, of which one is kicked on each flush. */
export function simulateBoxes(peer: Peer, count: number): RAPIER.World {
  const random = (): number => peer.network.random() - 0.5;
  const world = new RAPIER.World({ x: 0, y: 0, z: -9.81 });
  world.createCollider(RAPIER.ColliderDesc.cuboid(200, 200, 1).setTranslation(0, 0, -1));
  const boxes = Array.from({ length: count }, (_, index) => {
    const place = RAPIER.RigidBodyDesc.dynamic().setTranslation(
      2 * (index % 10),
      2 * Math.floor(index / 10),
      3,
    );
    const box = world.createRigidBody(place.setAngvel({ x: 4 * random(), y: 4 * random(), z: 4 * random() }));
    world.createCollider(RAPIER.ColliderDesc.cuboid(0.5, 0.5, 0.5), box);
    return box;
  });
  peer.beforeFlush = (): void => {
    const kicked = boxes[Math.floor((random() + 0.5) * count)]!;
    kicked.applyImpulse({ x: 6 * random(), y: 6 * random(), z: 5 }, true);
    kicked.applyTorqueImpulse({ x: random(), y: random(), z: random() }, true);
    world.step();
    world.step();
    boxes.forEach((box, index) => peer.owned.set(`${peer.id}.box${index}`, { s: capture(box) }));
  };
  return world;
}

function capture(box: RAPIER.RigidBody): object {
  const [p, lv, av] = [box.translation(), box.linvel(), box.angvel()].map((vector) => rounded(vector, 1e3));
  return { p, r: rounded(box.rotation(), 1e5), lv, av, s: box.isSleeping() };
}

function rounded(vector: RAPIER.Vector, steps: number): object {
  const axes = Object.entries<number>({ ...vector });
  return Object.fromEntries(axes.map(([axis, value]) => [axis, Math.round(value * steps) / steps + 0]));
}
