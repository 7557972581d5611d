import type { AngularVelocity, AxisLocks, Dimensions, Pose, Rotation, Vector } from "../types/state.js";

/** What moves a body: nothing, forces, or the game, by its pose or by its velocities. */
export type BodyType = "static" | "dynamic" | "kinematicPosition" | "kinematicVelocity";

/** A body as it is now. */
export interface BodyReading<D extends Dimensions = 3> extends Pose<D> {
  type: BodyType;
  linearVelocity: Vector<D>;
  angularVelocity: AngularVelocity<D>;
  asleep: boolean;
  locks?: AxisLocks | undefined;
}

/** A joint, as one of its two bodies sees it. Each anchor is in its own body's frame. */
export interface Joint<Body, D extends Dimensions> {
  other: Body;
  anchor: Vector<D>;
  otherAnchor: Vector<D>;
  /** Whether it keeps the two anchors together, unlike a rope or a slider. */
  locksPosition: boolean;
  locksRotation: boolean;
}

/** A contact that pushed a body in the last step, in the world's axes. */
export interface Contact<D extends Dimensions = 3> {
  /** From the body's centre of mass to the contact. */
  offset: Vector<D>;
  /** It points toward the body. */
  normal: Vector<D>;
  /** The other body's, at the contact. */
  otherVelocity: Vector<D>;
}

/**
 * A physics engine. `Body` is whatever names a body in it. The required members are enough for free bodies.
 *
 * No method but `has` is given a body that is gone. Setters should not wake a body.
 */
export interface Engine<Body = unknown, D extends Dimensions = 3> {
  readonly dimensions: D;
  /** It is read when a binding or a corrector is made. */
  readonly gravity: Vector<D>;

  has(body: Body): boolean;
  read(body: Body): BodyReading<D>;
  setPosition(body: Body, position: Vector<D>): void;
  setRotation(body: Body, rotation: Rotation<D>): void;
  setLinearVelocity(body: Body, velocity: Vector<D>): void;
  setAngularVelocity(body: Body, velocity: AngularVelocity<D>): void;
  setAsleep(body: Body, asleep: boolean): void;
  /** Makes a dynamic body `"kinematicPosition"`, or a kinematic one dynamic. */
  setKinematic(body: Body, kinematic: boolean): void;
  /** Lets a body take part in the simulation, or keeps it out. */
  setEnabled(body: Body, enabled: boolean): void;
  remove(body: Body): void;

  /** With this, a disabled body is sent as asleep. */
  isEnabled?(body: Body): boolean;
  /** Has a kinematic body travel there in the next step, pushing what it meets. Without it, it is put there. */
  moveTo?(body: Body, position: Vector<D>): void;
  turnTo?(body: Body, rotation: Rotation<D>): void;
  /** Where a kinematic body was told to travel. With this, riders keep up with it. */
  nextPose?(body: Body): Pose<D> | undefined;
  setLocks?(body: Body, locks: AxisLocks): void;
  gravityScale?(body: Body): number;
  /** The point, in the body's frame, whose velocity is its linear velocity. Without it, that is the origin. */
  centerOfMass?(body: Body): Vector<D>;
  /** With this, sleepers cost nothing. */
  awakeBodies?(): Iterable<Body>;
  /** With this, jointed bodies are corrected and drawn together. */
  joints?(body: Body): Iterable<Joint<Body, D>>;
  /** Whether it is a link of an articulation, which is never made kinematic. */
  isLink?(body: Body): boolean;
  /** The share of a straight way that its centre can go before fixed scenery stops it. With this, none tunnels. */
  sweep?(body: Body, from: Vector<D>, to: Vector<D>): number;
  /** With this, impacts play out under the forecast corrector. */
  contacts?(body: Body): Iterable<Contact<D>>;
  /** Called after a replica in a room is put to sleep, for an engine that mishandles a sleeper beside a mover. */
  relaxSleep?(body: Body): void;
  /** Lets ray casts find bodies that a replay has moved since the last step. */
  updateQueries?(): void;
}
