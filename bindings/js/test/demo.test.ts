import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";

import type { BrowserContext, Page } from "playwright-core";
import type { Vector3 } from "snapwire";
import { createServer, type ViteDevServer } from "vite";

import type * as Demo from "../demo/main.js";
import { SEATS } from "../demo/seats.js";
import { needsChromium, until, withWindow } from "./support/browser.js";

/** The exports of the page's module, which `openTab` makes a global. */
declare const demo: typeof Demo;

interface Box {
  name: string;
  owner: string | undefined;
  position: Vector3;
  isAsleep: boolean;
  isHeld: boolean;
}

const BOXES = 14;
/** The box at the front on the left. */
const THROWN = "box-0";

let server: ViteDevServer;
let url: string;

before(async () => {
  const root = fileURLToPath(new URL("../demo", import.meta.resolve("snapwire")));
  server = await createServer({ root, logLevel: "error", server: { port: 0, hmr: false } });
  url = (await server.listen()).resolvedUrls!.local[0]!;
});
after(() => server.close());

/** Headless tabs are all visible, so this treats a page as a browser treats a hidden one. */
const HIDE = `
  requestAnimationFrame = () => 0;
  for (const name of ["setTimeout", "setInterval"]) {
    const start = window[name];
    window[name] = (callback, delay = 0) => start(callback, Math.max(delay, 1000));
  }`;

async function openTab(window: BrowserContext, { isHidden = false } = {}): Promise<Page> {
  const tab = await window.newPage();
  if (isHidden) await tab.addInitScript(HIDE);
  await tab.goto(url);
  await joined(tab);
  if (!isHidden) await drawn(tab);
  return tab;
}

/** The first frames can stall a tab for longer than the room's timeout, which would cost it its boxes. */
async function drawn(tab: Page): Promise<void> {
  await tab.waitForFunction(() => demo.view.boxes.children.length > 0);
  for (let frame = 0; frame < 3; frame++) await tab.evaluate("new Promise(requestAnimationFrame)");
}

async function joined(tab: Page): Promise<void> {
  await tab.evaluate("import('/main.ts').then((exports) => void (window.demo = exports))");
  await until(
    "every box has an owner",
    () => boxesOf(tab),
    (boxes) => boxes.filter((box) => box.owner).length === BOXES,
  );
}

function boxesOf(tab: Page): Promise<Box[]> {
  return tab.evaluate(() =>
    demo.session.boxes(1).map(({ name, owner, position: { x, y, z } }) => {
      const { state, isHeld } = demo.session.room.find(name)!;
      return { name, owner, position: { x, y, z }, isHeld, isAsleep: state?.kind === "body" && state.asleep };
    }),
  );
}

async function thrownBox(tab: Page): Promise<Box> {
  return (await boxesOf(tab)).find(({ name }) => name === THROWN)!;
}

function distance(from: Vector3, to: Vector3): number {
  return Math.hypot(from.x - to.x, from.y - to.y, from.z - to.z);
}

/** Whether each box has the same owner in both lists, and is within 5 cm. */
function agree(these: Box[], those: Box[]): boolean {
  return (
    these.length === those.length &&
    these.every(({ name, owner, position }) =>
      those.some(
        (box) => box.name === name && box.owner === owner && distance(box.position, position) < 0.05,
      ),
    )
  );
}

async function settled(...tabs: Page[]): Promise<Box[]> {
  const views = await until(
    "the tabs agree on boxes at rest",
    () => Promise.all(tabs.map(boxesOf)),
    (views) =>
      views.every(
        (boxes) => boxes.every((box) => box.owner && box.isAsleep && !box.isHeld) && agree(boxes, views[0]!),
      ),
  );
  return views[0]!;
}

async function inherits(tab: Page, owner: string, boxes: Box[]): Promise<void> {
  const expected = boxes.map((box) => ({ ...box, owner }));
  await until(
    `${owner} has every box where it was`,
    () => boxesOf(tab),
    (now) => agree(now, expected),
  );
}

/** Where a box is drawn, in the page's pixels. */
function pixelOf(tab: Page, name: string): Promise<{ x: number; y: number }> {
  return tab.evaluate((name) => {
    const { x, y } = demo.view.boxes.getObjectByName(name)!.position.clone().project(demo.view.camera);
    const { clientWidth, clientHeight } = document.querySelector("canvas")!;
    return { x: ((1 + x) / 2) * clientWidth, y: ((1 - y) / 2) * clientHeight };
  }, name);
}

async function lift(tab: Page): Promise<{ x: number; y: number }> {
  const { x, y } = await pixelOf(tab, THROWN);
  await tab.mouse.move(x, y);
  await tab.mouse.down();
  await tab.mouse.move(x, y - 80, { steps: 3 });
  await until(
    "the box is lifted",
    () => thrownBox(tab),
    (box) => box.isHeld && box.position.y > 1.5,
  );
  return { x, y: y - 80 };
}

async function throwBox(tab: Page): Promise<void> {
  const { x, y } = await lift(tab);
  // Both events are sent at once, so the box is let go in mid-swing however slow the machine is.
  const devTools = await tab.context().newCDPSession(tab);
  await Promise.all(
    (["mouseMoved", "mouseReleased"] as const).map((type) =>
      devTools.send("Input.dispatchMouseEvent", { type, x: x + 120, y, button: "left" }),
    ),
  );
  await until(
    "the box is let go",
    () => thrownBox(tab),
    (box) => !box.isHeld,
  );
}

/** The formats, by their labels on the page. */
const FORMATS = { Binary: "binary-v2", JSON: "json" };

async function switchTo(format: keyof typeof FORMATS, clicked: Page, ...others: Page[]): Promise<void> {
  await clicked.getByLabel(format).check();
  for (const tab of [clicked, ...others]) {
    const read = (): Promise<string> => tab.evaluate(() => demo.session.format);
    await until(`the room is in ${format}`, read, (now) => now === FORMATS[format]);
  }
}

test("a thrown box lands alike in both tabs, and outlives the tab that threw it", needsChromium, () =>
  withWindow(async (window) => {
    assert.equal(new URL(url).hostname, "127.0.0.1");
    const [first, second] = [await openTab(window), await openTab(window)];
    const start = await thrownBox(second);
    await throwBox(first);
    const boxes = await settled(first, second);

    const [thrown, seen] = [await thrownBox(first), await thrownBox(second)];
    assert.equal(seen.owner, "Amber");
    assert(distance(seen.position, thrown.position) < 0.05);
    assert(distance(seen.position, start.position) > 2, "it hardly moved");

    await first.close();
    await inherits(second, "Azure", boxes);
    const owners = (): Promise<string[]> => second.locator("#owners li").allTextContents();
    await until("the panel shows that", owners, (rows) => rows.join() === `Azure (you)${BOXES}`);
  }),
);

test("a hidden tab plays on, and one that hangs loses its boxes after the timeout", needsChromium, () =>
  withWindow(async (window) => {
    const [hidden, visible] = [await openTab(window, { isHidden: true }), await openTab(window)];
    await visible.touchscreen.tap(...(Object.values(await pixelOf(visible, THROWN)) as [number, number]));
    await until(
      "the hidden tab sees the touch",
      () => thrownBox(hidden),
      (box) => box.owner === "Azure",
    );
    const boxes = await settled(hidden, visible);

    const devTools = await window.newCDPSession(hidden);
    await devTools.send("Debugger.enable");
    await devTools.send("Debugger.pause");
    await inherits(visible, "Azure", boxes);
    await devTools.send("Debugger.resume");
    await inherits(hidden, "Azure", boxes);
  }),
);

test("a tab that crashes leaves its boxes to the others", needsChromium, () =>
  withWindow(async (window) => {
    const [doomed, other] = [
      await openTab(window, { isHidden: true }),
      await openTab(window, { isHidden: true }),
    ];
    const boxes = await settled(doomed, other);
    assert(boxes.every((box) => box.owner === "Amber"));
    const devTools = await window.newCDPSession(doomed);
    // The page dies before it can answer.
    devTools.send("Page.crash").catch(() => {});
    await doomed.waitForEvent("crash");
    await inherits(other, "Azure", boxes);
  }),
);

test("all tabs switch format together, and the boxes keep their places and owners", needsChromium, () =>
  withWindow(async (window) => {
    const [first, second] = [await openTab(window, { isHidden: true }), await openTab(window)];
    await throwBox(second);
    const boxes = await settled(first, second);
    assert.equal(new Set(boxes.map((box) => box.owner)).size, 2);

    await switchTo("JSON", first, second);
    assert(await second.getByLabel("JSON").isChecked());
    const late = await openTab(window, { isHidden: true });
    assert(agree(await settled(first, second, late), boxes), "the switch to JSON changed a box");

    await first.getByRole("slider", { name: "Delay" }).fill("300");
    await Promise.all([switchTo("Binary", first, late), switchTo("Binary", second)]);
    assert(agree(await settled(first, second, late), boxes), "two switches at once changed a box");

    await second.reload();
    await joined(second);
    const reloaded = await settled(first, second, late);
    const withoutOwners = (all: Box[]): Box[] => all.map((box) => ({ ...box, owner: undefined }));
    assert(agree(withoutOwners(reloaded), withoutOwners(boxes)), "a reload moved a box");
  }),
);

test("a box that is held during a switch falls", needsChromium, () =>
  withWindow(async (window) => {
    const [holder, other] = [await openTab(window), await openTab(window, { isHidden: true })];
    await lift(holder);
    await switchTo("JSON", other, holder);
    await settled(holder, other);
    assert((await thrownBox(other)).position.y < 0.5);
  }),
);

test("JSON takes several times the bytes, and the sliders slow and thin the link", needsChromium, (context) =>
  withWindow(async (window) => {
    const [tab, other] = [
      await openTab(window, { isHidden: true }),
      await openTab(window, { isHidden: true }),
    ];
    const busiestSecond = async (): Promise<number> => {
      let most = 0;
      await tab.getByText("Toss all").click();
      await until(
        "the boxes fly",
        () => boxesOf(other),
        (boxes) => boxes.some((box) => !box.isAsleep),
      );
      const read = async (): Promise<Box[]> => {
        most = Math.max(most, Number((await tab.innerText("#sent")).replaceAll(",", "")));
        return boxesOf(tab);
      };
      await until("they have landed", read, (boxes) => boxes.every((box) => box.isAsleep));
      return most;
    };
    const binary = await busiestSecond();
    await switchTo("JSON", tab, other);
    await settled(tab, other);
    const json = await busiestSecond();
    context.diagnostic(`the busiest second had ${binary} bytes in binary, and ${json} in JSON`);
    assert(binary > 0 && json > 3 * binary);

    await switchTo("Binary", tab, other);
    const stats = (): Promise<{ roundTrip: number; loss: number }> =>
      tab.evaluate(() => {
        const { room } = demo.session;
        const { roundTrip = NaN, loss } = room.statsTo("Azure")!;
        return { roundTrip, loss };
      });
    await until("the link is good", stats, ({ roundTrip, loss }) => roundTrip < 300 && loss < 0.1);
    await tab.getByRole("slider", { name: "Delay" }).fill("300");
    await tab.getByRole("slider", { name: "Loss" }).fill("40");
    await tab.getByText("Toss all").click();
    await until("it is slow", stats, ({ roundTrip }) => roundTrip > 500);
    await until("it is lossy", stats, ({ loss }) => loss > 0.2);
    const shown = await other.evaluate(() => [...document.querySelectorAll("output")].map((it) => it.value));
    assert.deepEqual(shown, ["300 ms", "40%"]);

    for (const {
      position: { x, y, z },
    } of await settled(tab, other)) {
      assert(Math.abs(x) < 4.5 && y > 0 && Math.abs(z) < 3.5, "a box has left the room");
    }
  }),
);

test("a tab waits while the room is full, and then joins", needsChromium, () =>
  withWindow(async (window) => {
    // One page stands in for all the tabs that are seated.
    const crowd = await window.newPage();
    await crowd.route("**/crowd", (route) => route.fulfill({ contentType: "text/html", body: "" }));
    await crowd.goto(`${url}crowd`);
    await crowd.evaluate(
      async (seats) => {
        for (const seat of seats) {
          await new Promise(
            (resolve) => void navigator.locks.request(seat, () => new Promise(() => resolve(seat))),
          );
        }
      },
      [...SEATS.keys()],
    );

    const tab = await window.newPage();
    await tab.goto(url);
    await tab.getByText("The room is full").waitFor();
    await crowd.close();
    await joined(tab);

    const peers = await tab.evaluate(
      (seats) => {
        demo.session.setPeers(seats);
        return demo.session.room.peers().length;
      },
      [...SEATS.keys()],
    );
    assert.equal(peers, SEATS.size - 1, "a mesh has no place for every seat");
  }),
);
