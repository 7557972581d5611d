import type { Schema } from "./fields.js";
import type { Dimensions } from "./state.js";

/** A step, a 16-bit float, or nothing: an omitted velocity arrives as zero. */
export type VelocityPrecision = number | "f16" | "omitted";

/** The step of each quantity. The defaults are 1 mm, 1 mrad, 1 cm/s and 0.01 rad/s. */
export interface Profile {
  position?: number;
  rotation?: number;
  linearVelocity?: VelocityPrecision;
  angularVelocity?: VelocityPrecision;
}

/** How firmly replicas are pulled. The other correctors use only its deadzones, snap distance and times. */
export interface Tuning {
  /** The position error that is left alone. The default is 2 cm. */
  deadzone?: number;
  /** The same in radians. The default is 1°. */
  rotationDeadzone?: number;
  /** The error above which a replica jumps. The default is 2 m. */
  snapDistance?: number;
  positionGain?: number;
  velocityGain?: number;
  rotationGain?: number;
  /** The furthest that a snapshot is extrapolated. The default is 250 ms. */
  extrapolateMax?: number;
  /** How long a replica runs free once its stream stalls. The default is 1,000 ms. */
  coastMax?: number;
}

/** The settings of any end. Give both ends the same. Times are in milliseconds, and lengths in the world's units. */
export interface StreamOptions<D extends Dimensions = 3, F extends Schema = Schema> {
  dimensions?: D;
  /** The default is `"binary-v2"`. A binary end reads either version. */
  format?: "binary-v2" | "binary-v1" | "json";
  /** The game's own values on entities, such as `{ health: { int: [0, 100] } }`. */
  fields?: F;
  /** JSON has every digit unless this is given. */
  profile?: Profile;
  /** Scales the defaults of the profile, the tuning and the correctors, as for a world in pixels. */
  unitsPerMetre?: number;
  /** The most times a second that states are sent. By default they go whenever the end is polled. */
  sendRate?: number;
  /** The most bytes that a peer is sent in any second. */
  budget?: number;
  /** The largest packet. The default is 1,200 bytes. */
  mtu?: number;
  /** Skips a moving entity while a straight line from its last update stays this near. */
  tolerance?: { distance: number; angle: number };
  tuning?: Tuning;
  maxEntities?: number;
  maxPeers?: number;
  /** The most memory that one peer can make this end hold. */
  maxBytesPerPeer?: number;
  /** Turn it off only if no acknowledgements can come back. */
  congestionControl?: boolean;
  /** Whether a peer sees only what its interest covers and what is shown to it. */
  hiddenByDefault?: boolean;
  /** Tells this run from earlier ones. It comes from `crypto`; fix it only to get the same packets in a test. */
  nonce?: number;
}

/** The settings of a server and its clients. */
export interface EndpointOptions<
  D extends Dimensions = 3,
  F extends Schema = Schema,
  C extends Schema = Schema,
> extends StreamOptions<D, F> {
  format?: "binary-v2";
  /** What a player's command holds. */
  commands?: C;
  /** Ticks a second. The default is 60. */
  tickRate?: number;
  /** Whether a tick may begin a little early, as by default. Turn it off on an end that draws between ticks. */
  earlyTicks?: boolean;
  /** Whether a client is sent the commands of the players that it sees, to predict them too. */
  forwardCommands?: boolean;
  /** How long a peer may be silent before it has left. The default is 5,000 ms. */
  timeout?: number;
  /** How far back `Server.poseAt` reaches. The default is 1,000 ms. */
  maxRewind?: number;
}

/** A dynamic replica can be pushed by local bodies, and they bounce off a kinematic one. */
export type Following = "dynamic" | "kinematic";

export interface RoomOptions<D extends Dimensions = 3, F extends Schema = Schema> extends StreamOptions<
  D,
  F
> {
  /** Makes the room a star around the peer of this name. Otherwise it is a mesh. */
  relay?: string;
  /** The only peer that may own, spawn or remove anything. */
  authority?: string;
  following?: Following;
  /** How long a scene body waits for an owner before this peer claims it. The default is 1,000 ms. */
  ownershipTimer?: number;
  /** How long a peer may be silent before it counts as gone. The default is 4,000 ms. */
  timeout?: number;
  maxRemovals?: number;
}
