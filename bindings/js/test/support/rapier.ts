import RAPIER_2D from "@dimforge/rapier2d-compat";
import RAPIER from "@dimforge/rapier3d-compat";
import { rapierEngine, type Vector3 } from "snapwire";

await Promise.all([RAPIER.init(), RAPIER_2D.init()]);

export { RAPIER };
export type Body = RAPIER.RigidBody;

/** The tests are typed for 3D. In 2D, Rapier and snapwire both ignore the z of a vector. */
export const DIMENSIONS = [2, 3] as 3[];

/** A world with a floor at y = 0. */
export function newWorld(dimensions: 3 = 3) {
  const rapier = dimensions === 3 ? RAPIER : (RAPIER_2D as unknown as typeof RAPIER);
  const world = new rapier.World({ x: 0, y: -9.81, z: 0 });
  const addFixed = (shape: RAPIER.ColliderDesc, x: number, y: number) =>
    world.createCollider(shape.setTranslation(x, y, 0));
  const add = (shape: RAPIER.ColliderDesc, { x, y, z }: Vector3) => {
    const body = world.createRigidBody(rapier.RigidBodyDesc.dynamic().setTranslation(x, y, z));
    world.createCollider(shape, body);
    return body;
  };
  addFixed(rapier.ColliderDesc.cuboid(200, 0.5, 200), 0, -0.5);
  return {
    rapier,
    world,
    engine: rapierEngine(rapier, world),
    addFixed,
    addBall: (at = { x: 0, y: 9, z: 0 }) => add(rapier.ColliderDesc.ball(0.3).setRestitution(0.5), at),
    addBox: (at = { x: 0, y: 9, z: 0 }) => add(rapier.ColliderDesc.cuboid(0.3, 0.3, 0.3), at),
  };
}
