import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";

import { type Browser, type BrowserContext, chromium } from "playwright-core";

/** How long anything may take, in milliseconds. Drawing in software on a busy machine is slow. */
export const PATIENCE = 120_000;

const executablePath = process.env.CHROMIUM ?? findOnPath(["chromium", "chromium-browser", "google-chrome"]);

/** The options of a test that needs a browser. */
export const needsChromium = {
  skip: executablePath ? false : "no Chromium on PATH; install it or set CHROMIUM",
};

function findOnPath(names: string[]): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return folders.flatMap((folder) => names.map((name) => join(folder, name))).find(existsSync);
}

function launch(): Promise<Browser> {
  assert(executablePath);
  return chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-quic", "--enable-unsafe-swiftshader"],
  });
}

/** Gives `use` a new browser window, and fails if any of its pages throws, warns or logs an error. */
export async function withWindow(use: (window: BrowserContext) => Promise<void>): Promise<void> {
  const browser = await launch();
  const faults = new Set<string>();
  try {
    // Few pixels keep the drawing from starving the page.
    const window = await browser.newContext({
      deviceScaleFactor: 0.25,
      viewport: { width: 720, height: 480 },
      hasTouch: true,
    });
    window.setDefaultTimeout(PATIENCE);
    window.on("weberror", (fault) => faults.add(inspect(fault.error())));
    window.on("console", (message) => {
      const isFault = ["error", "warning"].includes(message.type());
      // Chromium's software renderer remarks on its own speed.
      if (isFault && !message.text().includes("GL Driver Message")) faults.add(message.text());
    });
    await Promise.race([use(window), window.waitForEvent("weberror", { timeout: 0 })]);
  } finally {
    await browser.close();
    assert.deepEqual([...faults], []);
  }
}

/** Reads until the value is accepted, and gives it. */
export async function until<T>(
  what: string,
  read: () => T | Promise<T>,
  accept: (value: T) => boolean,
): Promise<T> {
  for (const deadline = Date.now() + PATIENCE; ; await sleep(100)) {
    const value = await read();
    if (accept(value)) return value;
    if (Date.now() > deadline) assert.fail(`gave up waiting until ${what}: ${JSON.stringify(value)}`);
  }
}
