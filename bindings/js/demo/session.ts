// This tab's part in the shared room. Start reading here to learn snapwire.

import RAPIER from "@dimforge/rapier3d-compat";
import { type Pose, rapierEngine, Room, RoomBinding } from "snapwire";

import type { Arena } from "./arena.js";
import { STEP } from "./clock.js";
import type { Link } from "./link.js";
import type { Format, Settings } from "./settings.js";

/** How long a tab leaves a box to its owner after a switch of format, in milliseconds. */
const COURTESY = 3000;
/** Only a tab that hangs needs this, so it is long enough for one that merely stalls. */
const TIMEOUT = 10_000;

export interface Box extends Pose {
  name: string;
  owner: string | undefined;
}

export class Session {
  readonly format: Format;
  readonly room: Room;
  readonly binding: RoomBinding<RAPIER.RigidBody>;
  readonly #arena: Arena;
  readonly #link: Link;
  /** The boxes that other tabs owned before a switch. */
  readonly #theirs: string[];

  constructor(name: string, format: Format, arena: Arena, link: Link, now: number, theirs: string[] = []) {
    this.format = format;
    this.#arena = arena;
    this.#link = link;
    this.#theirs = theirs;
    this.room = new Room(name, { format, sendRate: 30, ownershipTimer: COURTESY, timeout: TIMEOUT });
    this.binding = new RoomBinding(this.room, rapierEngine(RAPIER, arena.world));
    // Every tab spawns the same scene. The first claims it, and later ones learn where it has got to.
    for (const [box, body] of arena.boxes) {
      this.binding.spawn(now, box, body, {
        lifetime: "scene",
        ownershipTimer: theirs.includes(box) ? COURTESY : 0,
      });
    }
  }

  /** Mirrors the tabs that are open. The boxes of one that has closed get another owner at once. */
  setPeers(names: string[]): void {
    const { room } = this;
    const known = [room.name, ...room.peers()];
    for (const name of room.peers()) if (!names.includes(name)) room.removePeer(name);
    for (const name of names) if (!known.includes(name)) room.addPeer(name);
  }

  /** One step from `now`. `act` moves what the player holds. */
  step(now: number, settings: Settings, act: () => void): void {
    const { room, binding } = this;
    this.#receive(now);
    room.pollEvents(now);
    act();
    binding.correct(now, STEP);
    this.#arena.world.step();
    binding.finishStep(now + STEP);
    for (const { peer, packet } of room.pollTransmit(now + STEP)) {
      this.#link.send(peer, now, packet, settings);
    }
    this.#link.flush(now);
  }

  #receive(now: number): void {
    for (const { from, format, packet } of this.#link.receive()) {
      if (!this.room.peers().includes(from) || format !== this.format) continue;
      try {
        this.room.receive(from, now, packet);
      } catch (error) {
        // An error concerns that packet alone.
        console.warn(error);
      }
    }
  }

  /** What to draw, `fraction` of a step after the last one. The binding's poses hide its corrections. */
  boxes(fraction: number): Box[] {
    return this.room.entities().flatMap(({ id, name, owner }) => {
      const body = this.binding.body(id)!;
      if (!body.isEnabled()) return [];
      const pose = this.binding.pose(id, fraction) ?? {
        position: body.translation(),
        rotation: body.rotation(),
      };
      return { name, owner, ...pose };
    });
  }

  /** A room has one format for life. So this ends it, and gives a new one with the same boxes and owners. */
  switchTo(format: Format, now: number): Session {
    const [saved, peers] = [this.room.save(), this.room.peers()];
    const theirs = this.room
      .entities()
      .filter(({ name, owner, isMine }) => (owner ? !isMine : this.#theirs.includes(name)))
      .map(({ name }) => name);
    const bodies = [...this.#arena.boxes.values()];
    const shown = bodies.filter((body) => body.isEnabled());
    this.binding.free();
    this.room.free();
    // A box that is held would otherwise be spawned as kinematic, and stay in the air.
    for (const body of bodies) body.setBodyType(RAPIER.RigidBodyType.Dynamic, false);

    const next = new Session(this.room.name, format, this.#arena, this.#link, now, theirs);
    next.setPeers(peers);
    next.room.restore(now, saved);
    // The binding disables a box until its owner is heard, and what stands on it would fall meanwhile.
    for (const body of shown) body.setEnabled(true);
    return next;
  }
}
