import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { gzipSync } from "node:zlib";

test("the wasm is within 5% of the size that the README gives", () => {
  const stated = Number(/wasm is (\d+) kB gzipped/.exec(readFileSync("README.md", "utf8"))?.[1]);
  const wasm = readFileSync(new URL(import.meta.resolve("snapwire/snapwire.wasm")));
  const size = gzipSync(wasm, { level: 9 }).length / 1000;
  assert(Math.abs(size / stated - 1) < 0.05, `it is ${size} kB, and the README says ${stated}`);
});
