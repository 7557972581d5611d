/** A world is flat or solid. Every class takes 3 unless it is told otherwise. */
export type Dimensions = 2 | 3;

/** Names an entity to the end that gave it out, and is never used again there. Peers know entities by name. */
export type EntityId = number & { readonly __of?: "entity" };

/** Names a peer to the end that gave it out. */
export type PeerId = number & { readonly __of?: "peer" };

export interface Vector2 {
  x: number;
  y: number;
}

export interface Vector3 extends Vector2 {
  z: number;
}

export interface Quaternion extends Vector3 {
  w: number;
}

export type Vector<D extends Dimensions = 3> = D extends 2 ? Vector2 : Vector3;

/** An angle in radians, or in 3D a unit quaternion. */
export type Rotation<D extends Dimensions = 3> = D extends 2 ? number : Quaternion;

/** Radians a second, in 3D about the world's axes. */
export type AngularVelocity<D extends Dimensions = 3> = D extends 2 ? number : Vector3;

export interface Pose<D extends Dimensions = 3> {
  position: Vector<D>;
  rotation: Rotation<D>;
}

/** The axes along and about which a body cannot move. A 2D body moves along x and y, and turns about z. */
export interface AxisLocks {
  translation: { x: boolean; y: boolean; z: boolean };
  rotation: { x: boolean; y: boolean; z: boolean };
}

/** A snapshot of a rigid body. Velocities are in units a second, and all numbers are 32-bit floats. */
export interface BodyState<D extends Dimensions = 3> extends Pose<D> {
  kind: "body";
  linearVelocity: Vector<D>;
  angularVelocity: AngularVelocity<D>;
  asleep: boolean;
  /** Whether its owner moves it by hand rather than by forces. */
  kinematic: boolean;
  locks?: AxisLocks | undefined;
}

/** A snapshot of a mover, which is a kinematic character. */
export interface MoverState<D extends Dimensions = 3> extends Pose<D> {
  kind: "mover";
  /** The velocity that gravity and jumps have given it. */
  fallVelocity: Vector<D>;
  /** The horizontal velocity that it keeps while in the air. */
  airVelocity: Vector<D>;
  crouching: boolean;
  /** The velocity that it really moved at. Without it, replicas use the sum of the other two. */
  velocity?: Vector<D> | undefined;
}

export type State<D extends Dimensions = 3> = BodyState<D> | MoverState<D>;

type Only<Own, Other> = Partial<Own> & { [Key in Exclude<keyof Other, keyof Own>]?: never };

/**
 * A state to send. It is a body unless its `kind` says otherwise. What is left out is zero or false, and a state
 * that leaves out a rotation or a velocity may then have no keys but these.
 */
export type StateInit<D extends Dimensions = 3> = { position: Vector<D> } & (
  Only<BodyState<D>, MoverState<D>> | ({ kind: "mover" } & Only<MoverState<D>, BodyState<D>>)
);
