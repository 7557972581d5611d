// Puts the parts together.

import RAPIER from "@dimforge/rapier3d-compat";
import { init } from "snapwire";

import { createArena } from "./arena.js";
import { startClock } from "./clock.js";
import { Hand, tossAll } from "./hand.js";
import { Link } from "./link.js";
import { connectSettings, element, showOwners, showStatus, showTraffic } from "./panel.js";
import { watchPointer } from "./pointer.js";
import { takenSeats, takeSeat } from "./seats.js";
import { Session } from "./session.js";
import { readSettings } from "./settings.js";
import { View } from "./view.js";

const STEPS_BETWEEN_ROLL_CALLS = 10;

addEventListener("error", ({ message }) => showStatus(message));
connectSettings();
const canvas = document.querySelector("canvas")!;
export const view = new View(canvas);
await Promise.all([init(), RAPIER.init()]);

const me = await takeSeat(() => showStatus("The room is full. This tab joins when another closes."));
document.title = `${me} · snapwire`;
showStatus("Grab a box and throw it.");

const [arena, link] = [createArena(), new Link(me)];
const hand = new Hand(arena.world);
export let session = new Session(me, readSettings().format, arena, link, performance.now());

async function callRoll(): Promise<void> {
  const names = await takenSeats();
  session.setPeers(names);
  showOwners(me, names, session.boxes(1));
}
// A room that knew of no peers would claim the boxes where they started.
await callRoll();

let steps = 0;
const fractionOfStep = startClock((now) => {
  const settings = readSettings();
  if (settings.format !== session.format) session = session.switchTo(settings.format, now);
  session.step(now, settings, () => hand.step(session));
  if (++steps % STEPS_BETWEEN_ROLL_CALLS === 0) void callRoll();
});

requestAnimationFrame(function draw(): void {
  view.draw(session.boxes(fractionOfStep()));
  requestAnimationFrame(draw);
});

watchPointer(canvas, view, {
  grab: (box) => hand.grab(session, box),
  moveTo: (position) => hand.moveTo(position),
  letGo: () => hand.letGo(),
});
element("toss").onclick = (): void => tossAll(session);
showTraffic(link);
