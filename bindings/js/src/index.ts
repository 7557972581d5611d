export { init } from "./init.js";

export { Client, type ClientEvent } from "./ends/client.js";
export type { EntityEvent } from "./ends/following.js";
export type { Message, MessageOptions } from "./ends/message.js";
export { Receiver, type ReceiverEvent, type Snapshot } from "./ends/receiver.js";
export { type Claim, Room, type RoomEvent, type RoomSpawnOptions, type RoomStats } from "./ends/room.js";
export { type Recipient, recipientOf, Sender, type Transmit } from "./ends/sender.js";
export type { Interest, SpawnOptions } from "./ends/sending.js";
export { Server, type ServerEvent, type ServerTransmit } from "./ends/server.js";
export type { Update } from "./ends/update.js";

export type { BindingEvent, DrawnPose } from "./physics/binding.js";
export { capture } from "./physics/capture.js";
export type * from "./physics/engine.js";
export { Follower } from "./physics/follower.js";
export { ServerBinding } from "./physics/server-binding.js";
export { correctMover, type Mover } from "./physics/mover.js";
export { ClientBinding, type ClientBindingOptions } from "./physics/client-binding.js";
export { RoomBinding, type RoomBindingOptions } from "./physics/room-binding.js";
export type * from "./physics/simulation.js";
export { StreamBinding, type StreamBindingOptions } from "./physics/stream-binding.js";
export { rapierEngine } from "./rapier/index.js";

export type * from "./types/corrector.js";
export type * from "./types/entity.js";
export type * from "./types/fields.js";
export type * from "./types/options.js";
export type * from "./types/state.js";
