#!/usr/bin/env node
// Checks the page of `snapwire simulate --report` in headless Chromium.
//
//   npm ci --prefix scripts
//   node scripts/check_report.mjs target/debug/snapwire
//
// Chromium is found on PATH, or named by CHROMIUM.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { gunzipSync, gzipSync } from "node:zlib";

import { chromium } from "playwright-core";

const HOSTILE = `</script><img src=x onerror="window.injected=1"><!-- &amp; \${1}`;

const snapwire = process.argv[2];
assert(snapwire, "usage: check_report.mjs PATH_TO_SNAPWIRE");

function findChromium() {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const paths = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  return process.env.CHROMIUM ?? paths.find(existsSync) ?? assert.fail("no Chromium on PATH; set CHROMIUM");
}

// Opens the page without a network, runs `check`, and fails on any error, warning or request.
async function withPage(browser, file, check) {
  const page = await browser.newPage({ offline: true, viewport: { width: 1400, height: 1150 } });
  const url = pathToFileURL(file).href;
  const faults = [];
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("request", (request) => request.url() === url || faults.push(`request for ${request.url()}`));
  try {
    await page.goto(url);
    await page.waitForSelector("body[data-ready]");
    await check(page);
  } finally {
    await page.close();
    assert.deepEqual(faults, []);
  }
}

const picture = (page) => page.$eval("#stage", (canvas) => canvas.toDataURL());
const frame = async (page) => Number(await page.inputValue("#scrub"));

async function assertRedraws(page, what, action) {
  const before = await picture(page);
  await action();
  assert((await picture(page)) !== before, `${what} changed nothing in the scene`);
}

// Things have to be moving at `busyFrame`.
async function checkControls(page, busyFrame = 44) {
  await assertRedraws(page, "playing", async () => {
    await page.click("#play");
    await page.waitForFunction(() => document.getElementById("scrub").value >= 5);
    await page.click("#play");
  });
  const paused = await frame(page);
  await page.waitForTimeout(200);
  assert.equal(await frame(page), paused, "it plays on while paused");

  await page.click(".u-over >> nth=0", { position: { x: 1, y: 20 } });
  assert((await frame(page)) < 2, "a click on a chart does not seek");
  await assertRedraws(page, "scrubbing", () => page.fill("#scrub", "44"));
  assert.equal(await page.textContent("#clock"), "1.50 s");
  await page.fill("#scrub", String(busyFrame));
  for (const layer of await page.locator("#layers label").all()) {
    await assertRedraws(page, `hiding ${await layer.textContent()}`, () => layer.click());
    await layer.click();
  }
  await assertRedraws(page, "following a body", () => page.selectOption("#body", "0"));
}

async function checkCorrectors(page, charts) {
  // By this time something moves in every scene, so the correctors differ.
  await page.fill("#scrub", "100");
  await assertRedraws(page, "another corrector", () => page.selectOption("#view", { label: "forecast" }));
  assert.equal(await page.locator("#charts .uplot canvas").count(), charts);
}

// Only a scene with joints has their layer and their chart. `checkControls` shows that the layer is drawn.
async function checkJoints(page, hasJoints) {
  for (const place of ["#layers label:has-text('joints')", "#charts h2:has-text('Joint gap')", "td:has-text('joint gap, mean')"]) {
    assert.equal(await page.locator(place).count(), Number(hasJoints), place);
  }
}

// `checkControls` shows that each layer is drawn.
async function checkPlayers(page) {
  const layers = await page.locator("#layers label span").allTextContents();
  assert.deepEqual(layers, ["server, same tick", "predicted", "confirmed", "velocity"]);
  const charts = await page.locator("#charts .card:has(.uplot canvas) h2").allTextContents();
  assert.deepEqual(charts, ["Error (cm)", "Ahead (m)", "Replays", "Bandwidth (kbit/s)"]);
  assert.match(await page.textContent("tr:has-text('own car error') td:last-child"), /^\d+\.\d\d$/);
  await assertRedraws(page, "another player", () => page.selectOption("#view", { label: "player 2" }));

  // At speed, the first player's car is drawn where the server will have it, well ahead of what is confirmed.
  const { error, ahead } = await page.evaluate(async () => {
    const run = await loadRun(document.getElementById("data").textContent);
    const [seen, truth] = [run.seen(0, 1, 120), run.truth(1, 120)];
    return { error: distance(seen.position, truth.position), ahead: distance(seen.position, seen.confirmed.position) };
  });
  assert(error < 0.05 && ahead > 0.5, `the own car is ${error} m off, and ${ahead} m ahead of its confirmed pose`);
}

// Scenes name their own bodies, so the names are swapped in the data of a finished page.
function plantHostileNames(file) {
  const page = readFileSync(file, "utf8").replace(/(?<=octet-stream">)[^<]+/, (data) => {
    const run = JSON.parse(gunzipSync(Buffer.from(data, "base64")));
    Object.assign(run, { title: HOSTILE, owners: [HOSTILE, HOSTILE] });
    run.table[0][1] = run.table[1][0] = run.bodies[0].name = run.views[0].name = HOSTILE;
    return gzipSync(JSON.stringify(run)).toString("base64");
  });
  writeFileSync(file, page);
}

async function checkNamesStayText(page) {
  await page.selectOption("#body", "0");
  for (const place of ["#title", "#settings", "#owners", "#view", "#body", "#table", ".u-legend", ".hint:has-text('img')"]) {
    const expected = place === "#settings" ? "<img src=x>.json" : HOSTILE;
    assert((await page.locator(place).first().textContent()).includes(expected), `${place} lost the name`);
  }
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.evaluate(() => window.injected), undefined);
}

const folder = mkdtempSync(join(tmpdir(), "snapwire-report-"));
const browser = await chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] });
try {
  const file = join(folder, "run.html");
  const simulate = (flags, ...more) => execFileSync(snapwire, ["simulate", "--report", file, ...flags.split(" "), ...more]);
  for (const scene of ["stack", "pit2d", "walkers", "ragdolls", "platforms"]) {
    simulate(`--scene ${scene} --seconds 6 --corrector ${scene === "walkers" ? "blend" : "all"}`);
    await withPage(browser, file, async (page) => {
      await checkControls(page);
      await checkJoints(page, scene === "ragdolls");
      if (scene !== "walkers") await checkCorrectors(page, scene === "ragdolls" ? 7 : 6);
    });
    console.log(`ok: ${scene} loads offline, plays and scrubs`);
  }

  simulate("--scene cars --seconds 6");
  await withPage(browser, file, async (page) => {
    await checkControls(page, 120);
    await checkPlayers(page);
  });
  console.log("ok: cars shows the predicted and the confirmed pose");

  for (const scene of ["balls", "cars"]) {
    simulate(`--scene ${scene} --seconds 0.01`);
    await withPage(browser, file, (page) => page.click("#play"));
  }
  console.log("ok: a run of one tick");

  const profile = join(folder, "<img src=x>.json");
  writeFileSync(profile, '{"position":0.001,"rotation":0.001,"linear_velocity":0.01,"angular_velocity":0.01}');
  simulate("--seconds 1 --corrector all --profile", profile);
  plantHostileNames(file);
  await withPage(browser, file, checkNamesStayText);
  console.log("ok: hostile names stay text");
} finally {
  await browser.close();
  rmSync(folder, { recursive: true });
}
