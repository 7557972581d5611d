import type Rapier from "@dimforge/rapier3d-compat";

import { wrongArgument } from "../boundary/check.js";
import type { BodyReading, BodyType, Contact, Engine, Joint } from "../physics/engine.js";
import type { AxisLocks, Pose, Quaternion, Vector3 } from "../types/state.js";
import { collidersOf, contacts, joints, touchesAwakeBody } from "./neighbours.js";
import { sweep } from "./sweep.js";

type Body = Rapier.RigidBody;

/** It is typed for 3D, and serves 2D too. */
export class RapierEngine implements Engine<Body, 3> {
  readonly dimensions: 3;
  readonly #rapier: typeof Rapier;
  readonly #world: Rapier.World;
  readonly #is2d: boolean;
  /** A soft body's frame counts as static, because Rapier ignores writes to it. */
  readonly #types: Partial<Record<Rapier.RigidBodyType, BodyType>>;
  /** Rapier's JavaScript cannot read a body's locks, so only those that came from its owner are known. */
  readonly #locks = new WeakMap<Body, AxisLocks>();
  /** Those that `relaxSleep` has woken. */
  readonly #dozing = new WeakSet<Body>();
  /** What colliders met before their bodies were made kinematic. */
  readonly #collisionTypes = new WeakMap<Rapier.Collider, Rapier.ActiveCollisionTypes>();

  constructor(rapier: typeof Rapier, world: Rapier.World) {
    if (!(world instanceof rapier.World)) throw wrongArgument("world", "a World of that module", world);
    const { Dynamic, KinematicPositionBased, KinematicVelocityBased } = rapier.RigidBodyType;
    this.#rapier = rapier;
    this.#world = world;
    this.#is2d = !("Cylinder" in rapier);
    this.dimensions = (this.#is2d ? 2 : 3) as 3;
    this.#types = {
      [Dynamic]: "dynamic",
      [KinematicPositionBased]: "kinematicPosition",
      [KinematicVelocityBased]: "kinematicVelocity",
    };
  }

  get gravity(): Vector3 {
    return this.#world.gravity;
  }

  has(body: Body): boolean {
    return body instanceof this.#rapier.RigidBody && this.#world.getRigidBody(body.handle) === body;
  }

  read(body: Body): BodyReading {
    return {
      type: this.#types[body.bodyType()] ?? "static",
      position: body.translation(),
      rotation: body.rotation(),
      linearVelocity: body.linvel(),
      angularVelocity: body.angvel(),
      asleep: body.isSleeping(),
      locks: this.#locks.get(body),
    };
  }

  setPosition(body: Body, position: Vector3): void {
    body.setTranslation(position, false);
  }

  setRotation(body: Body, rotation: Quaternion): void {
    body.setRotation(rotation, false);
  }

  setLinearVelocity(body: Body, velocity: Vector3): void {
    body.setLinvel(velocity, false);
  }

  setAngularVelocity(body: Body, velocity: Vector3): void {
    body.setAngvel(velocity, false);
  }

  setAsleep(body: Body, asleep: boolean): void {
    if (!asleep) body.wakeUp();
    else if (!this.#dozing.has(body) || !touchesAwakeBody(this.#world, body)) body.sleep();
  }

  setKinematic(body: Body, kinematic: boolean): void {
    const { Dynamic, KinematicPositionBased } = this.#rapier.RigidBodyType;
    body.setBodyType(kinematic ? KinematicPositionBased : Dynamic, true);
    for (const collider of collidersOf(body)) this.#adaptCollisionTypes(collider, kinematic);
  }

  /** By default a kinematic body meets only dynamic ones. Ours goes on meeting what it did, so it still fires sensors. */
  #adaptCollisionTypes(collider: Rapier.Collider, kinematic: boolean): void {
    const { DYNAMIC_FIXED, DYNAMIC_KINEMATIC, KINEMATIC_FIXED, KINEMATIC_KINEMATIC } =
      this.#rapier.ActiveCollisionTypes;
    const own = this.#collisionTypes.get(collider) ?? collider.activeCollisionTypes();
    const inherited =
      (own & DYNAMIC_FIXED ? KINEMATIC_FIXED : 0) | (own & DYNAMIC_KINEMATIC ? KINEMATIC_KINEMATIC : 0);
    collider.setActiveCollisionTypes(kinematic ? own | inherited : own);
    if (kinematic) this.#collisionTypes.set(collider, own);
    else this.#collisionTypes.delete(collider);
  }

  setEnabled(body: Body, enabled: boolean): void {
    body.setEnabled(enabled);
  }

  isEnabled(body: Body): boolean {
    return body.isEnabled();
  }

  remove(body: Body): void {
    this.#world.removeRigidBody(body);
  }

  moveTo(body: Body, position: Vector3): void {
    body.setNextKinematicTranslation(position);
  }

  turnTo(body: Body, to: Quaternion): void {
    // A quaternion and its negative are one rotation, but a change of sign makes Rapier fling what is jointed.
    const from = body.rotation();
    const isOpposite = !this.#is2d && from.x * to.x + from.y * to.y + from.z * to.z + from.w * to.w < 0;
    body.setNextKinematicRotation(isOpposite ? { x: -to.x, y: -to.y, z: -to.z, w: -to.w } : to);
  }

  nextPose(body: Body): Pose | undefined {
    if (this.#types[body.bodyType()] !== "kinematicPosition") return undefined;
    return { position: body.nextTranslation(), rotation: body.nextRotation() };
  }

  setLocks(body: Body, locks: AxisLocks): void {
    const { translation, rotation } = locks;
    this.#locks.set(body, locks);
    // In 2D the third argument says whether to wake the body.
    body.setEnabledTranslations(!translation.x, !translation.y, !this.#is2d && !translation.z, false);
    if (this.#is2d) body.lockRotations(rotation.z, false);
    else body.setEnabledRotations(!rotation.x, !rotation.y, !rotation.z, false);
  }

  gravityScale(body: Body): number {
    return body.gravityScale();
  }

  centerOfMass(body: Body): Vector3 {
    return body.localCom();
  }

  awakeBodies(): Body[] {
    const awake: Body[] = [];
    this.#world.forEachActiveRigidBody((body) => awake.push(body));
    return awake.filter((body) => this.has(body));
  }

  joints(body: Body): Joint<Body, 3>[] {
    return joints(this.#rapier, this.#world, body);
  }

  /** Rapier's JavaScript does not tell a multibody's root from its links, so it counts as one. */
  isLink(body: Body): boolean {
    let isLink = false;
    const joints = this.#world.multibodyJoints;
    if (joints.len() > 0) joints.forEachJointHandleAttachedToRigidBody(body.handle, () => (isLink = true));
    return isLink;
  }

  sweep(body: Body, from: Vector3, to: Vector3): number {
    return sweep(this.#rapier, this.#world, body, from, to);
  }

  contacts(body: Body): Contact[] {
    return contacts(this.#world, body);
  }

  /**
   * A body that is put to sleep beside an awake one still falls, and through the floor. So it is left to fall asleep
   * with the others, which it never would if it were woken like this on every tick. Rapier also solves no joint to
   * a kinematic sleeper, so what hangs on one would drop off.
   */
  relaxSleep(body: Body): void {
    if (!body.isSleeping() || !(body.isDynamic() || (body.isKinematic() && this.joints(body).length > 0)))
      return;
    // A body that has just been shown has no contacts yet, so the first time it is woken in any case.
    if (this.#dozing.has(body) && !touchesAwakeBody(this.#world, body)) return;
    body.wakeUp();
    this.#dozing.add(body);
  }

  updateQueries(): void {
    this.#world.propagateModifiedBodyPositionsToColliders();
  }
}
