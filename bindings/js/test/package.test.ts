// What a user gets from the tarball. The build has run before the tests.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { format, promisify } from "node:util";

import { build, createServer, type InlineConfig, preview } from "vite";

import { needsChromium, until, withWindow } from "./support/browser.js";

const PACKAGE = fileURLToPath(new URL("..", import.meta.resolve("snapwire")));
const LICENCES = ["LICENSE-APACHE", "LICENSE-MIT"];

const read = (...path: string[]): string => readFileSync(join(...path), "utf8");
const { exports } = JSON.parse(read(PACKAGE, "package.json")) as { exports: Record<string, string> };

const example =
  /^```js\n(.*?)^```/ms.exec(read(PACKAGE, "README.md"))?.[1] ?? assert.fail("the README has no js block");
const promised = example
  .split("\n")
  .filter((line) => line.includes("console.log("))
  .map((line) => /; \/\/ (.*)$/.exec(line)?.[1] ?? assert.fail(`this does not say what it prints: ${line}`));
assert(promised.length > 0, "the README's example prints nothing");

const CONSUMER = `
import { init, Room } from "snapwire";

await init();
const room = new Room("ann", { dimensions: 2, fields: { name: "text" } });
export const angle: number | undefined = room.find("ball")?.state?.rotation;
export const name: string | undefined = room.find("ball")?.fields.name;
// @ts-expect-error Types that had decayed to any would let this pass.
room.spawn(0, "ball", { fields: { name: 1 } });
`;

const folder = realpathSync(mkdtempSync(join(tmpdir(), "snapwire-")));
const project = join(folder, "project");
const viteConfig: InlineConfig = {
  root: project,
  logLevel: "error",
  server: { host: "127.0.0.1", port: 0 },
  preview: { port: 0 },
};
let packed: string[];

async function run(cwd: string, program: string, ...args: string[]): Promise<string> {
  try {
    return (
      await promisify(execFile)(program, args, { cwd, env: { ...process.env, FORCE_COLOR: undefined } })
    ).stdout;
  } catch (error) {
    // The compiler reports on its standard output, which the error's message leaves out.
    const { message, stdout } = error as Error & { stdout: string };
    assert.fail(message + stdout);
  }
}

before(async () => {
  const report = await run(
    PACKAGE,
    "npm",
    "pack",
    "--ignore-scripts",
    "--json",
    "--pack-destination",
    folder,
  );
  const [{ filename, files }] = JSON.parse(report) as [{ filename: string; files: { path: string }[] }];
  packed = files.map(({ path }) => path);

  mkdirSync(project);
  for (const [name, text] of Object.entries({
    "package.json": JSON.stringify({ private: true, type: "module" }),
    "index.html":
      '<!doctype html><link rel="icon" href="data:,"><script type="module" src="/example.js"></script>',
    "example.js": example,
    "consumer.ts": CONSUMER,
    "gg-consumer.ts": 'export * from "snapwire/gg-web-engine";',
  })) {
    writeFileSync(join(project, name), text);
  }
  await run(project, "npm", "install", "--offline", "--no-audit", "--no-fund", join(folder, filename));
});
after(() => rmSync(folder, { recursive: true }));

function assertPagePrints(url: string): Promise<void> {
  return withWindow(async (window) => {
    const page = await window.newPage();
    const lines: Promise<string>[] = [];
    page.on("console", (message) => {
      if (message.type() !== "log") return;
      // The README shows values as Node prints them.
      const values = Promise.all(message.args().map((value) => value.jsonValue() as Promise<unknown>));
      lines.push(values.then((values) => format(...values)));
    });
    await page.goto(url);
    await until(
      "the example has printed",
      () => lines.length,
      (count) => count >= promised.length,
    );
    assert.deepEqual(await Promise.all(lines), promised);
  });
}

test("the tarball has the project's licences, what it exports, and no stray files", () => {
  for (const name of LICENCES) {
    assert.equal(read(project, "node_modules/snapwire", name), read(PACKAGE, "../..", name));
  }
  const exported = Object.values(exports).map((path) => path.replace("./", ""));
  const required = [...LICENCES, ...exported, "README.md", "package.json", "pkg/snapwire.js"];
  assert.deepEqual(
    required.filter((path) => !packed.includes(path)),
    [],
  );

  const isExpected = (path: string): boolean => {
    // The compiler leaves the output of a deleted source behind.
    const compiled = /^dist\/(.*)\.(js|d\.ts)$/.exec(path);
    if (compiled) return existsSync(join(PACKAGE, "src", `${compiled[1]}.ts`));
    return required.includes(path) || /^docs\/[\w-]+\.(md|png)$/.test(path);
  };
  assert.deepEqual(
    packed.filter((path) => !isExpected(path)),
    [],
  );
});

test("the README's example runs under Node", async () => {
  assert.deepEqual((await run(project, process.execPath, "example.js")).trimEnd().split("\n"), promised);
});

test("the README's example runs when Vite has built it", needsChromium, async (context) => {
  await build(viteConfig);
  const server = await preview(viteConfig);
  context.after(() => server.close());
  await assertPagePrints(server.resolvedUrls!.local[0]!);
});

test("the README's example runs from Vite's development server", needsChromium, async (context) => {
  const server = await createServer(viteConfig);
  context.after(() => server.close());
  await assertPagePrints((await server.listen()).resolvedUrls!.local[0]!);
});

test("the wasm is found from where Vite 7's development server moves the code", async () => {
  const moved = join(project, "node_modules/.vite/deps/locate.mjs");
  cpSync(join(project, "node_modules/snapwire/dist/boundary/locate.web.js"), moved);
  const { locate } = (await import(pathToFileURL(moved).href)) as { locate: () => URL };
  assert.equal(fileURLToPath(locate()), join(project, "node_modules/snapwire/pkg/snapwire_bg.wasm"));
});

async function assertCompiles(file: string, options: object): Promise<void> {
  const strictness = { strict: true, exactOptionalPropertyTypes: true, skipLibCheck: false, types: [] };
  const compilerOptions = { ...strictness, ...options, target: "es2022", noEmit: true };
  writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions, files: [file] }));
  assert.equal(await run(project, process.execPath, join(PACKAGE, "node_modules/typescript/bin/tsc")), "");
}

for (const options of [
  { module: "nodenext", moduleResolution: "nodenext" },
  { module: "esnext", moduleResolution: "bundler" },
]) {
  test(`a strict consumer compiles with ${options.moduleResolution} resolution`, async () => {
    await assertCompiles("consumer.ts", options);
    // Only a user of gg-web-engine needs rxjs, which comes with that engine.
    const paths = { rxjs: [join(PACKAGE, "node_modules/rxjs/dist/types/index.d.ts")] };
    await assertCompiles("gg-consumer.ts", { ...options, paths });
  });
}
