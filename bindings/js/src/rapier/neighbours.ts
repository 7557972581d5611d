// What a body touches, and what it is jointed to.

import type Rapier from "@dimforge/rapier3d-compat";

import type { Contact, Joint } from "../physics/engine.js";
import { difference, length, negated, transformed } from "./vectors.js";

/** How far apart, in metres, the anchors of a ball joint are taken to get. */
const SLACK = 0.1;

export function collidersOf(body: Rapier.RigidBody): Rapier.Collider[] {
  return Array.from({ length: body.numColliders() }, (_, index) => body.collider(index));
}

function impulseJointsOf(world: Rapier.World, body: Rapier.RigidBody): Rapier.ImpulseJoint[] {
  const found: Rapier.ImpulseJoint[] = [];
  world.impulseJoints.forEachJointHandleAttachedToRigidBody(body.handle, (handle) => {
    found.push(world.getImpulseJoint(handle));
  });
  return found;
}

export function joints(
  rapier: typeof Rapier,
  world: Rapier.World,
  body: Rapier.RigidBody,
): Joint<Rapier.RigidBody, 3>[] {
  const { Fixed, Generic, Prismatic, Revolute, Spherical } = rapier.JointType;
  return impulseJointsOf(world, body).map((joint) => {
    const [isFirst, type] = [joint.body1() === body, joint.type()];
    // Rapier's JavaScript calls a ball joint generic, like a rope or a spring, so only its anchors tell it from those.
    const isBall =
      type === Spherical ||
      (type === Generic && "Cylinder" in rapier && gap(joint) < SLACK * world.lengthUnit);
    return {
      other: isFirst ? joint.body2() : joint.body1(),
      anchor: isFirst ? joint.anchor1() : joint.anchor2(),
      otherAnchor: isFirst ? joint.anchor2() : joint.anchor1(),
      locksPosition: type === Fixed || type === Revolute || isBall,
      locksRotation: type === Fixed || type === Prismatic,
    };
  });
}

function gap(joint: Rapier.ImpulseJoint): number {
  const [first, second] = [joint.body1(), joint.body2()];
  const from = transformed(joint.anchor1(), first.translation(), first.rotation());
  return length(difference(from, transformed(joint.anchor2(), second.translation(), second.rotation())));
}

export function touchesAwakeBody(world: Rapier.World, body: Rapier.RigidBody): boolean {
  const others: (Rapier.RigidBody | null)[] = impulseJointsOf(world, body).flatMap((it) => [
    it.body1(),
    it.body2(),
  ]);
  for (const collider of collidersOf(body))
    world.contactPairsWith(collider, (other) => others.push(other.parent()));
  return others.some(
    (other) => other !== body && other?.isDynamic() && other.isEnabled() && !other.isSleeping(),
  );
}

export function contacts(world: Rapier.World, body: Rapier.RigidBody): Contact[] {
  const found: Contact[] = [];
  if (body.isSleeping()) return found;
  const center = body.worldCom();
  for (const collider of collidersOf(body)) {
    world.contactPairsWith(collider, (other) => {
      world.contactPair(collider, other, (manifold, isSecond) => {
        const impulses = Array.from({ length: manifold.numContacts() }, (_, index) =>
          manifold.contactImpulse(index),
        );
        if (!impulses.some((impulse) => impulse > 0)) return;
        const normal = isSecond ? manifold.normal() : negated(manifold.normal());
        for (let index = 0; index < manifold.numSolverContacts(); index++) {
          const point = manifold.solverContactPoint(index);
          if (!point) continue;
          const otherVelocity = other.parent()?.velocityAtPoint(point) ?? { x: 0, y: 0, z: 0 };
          found.push({ offset: difference(center, point), normal, otherVelocity });
        }
      });
    });
  }
  return found;
}
