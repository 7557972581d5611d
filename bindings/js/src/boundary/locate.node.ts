import { readFile } from "node:fs/promises";

/** Node cannot fetch a file. */
export function locate(): Promise<BufferSource> | URL {
  return readFile(new URL("../../pkg/snapwire_bg.wasm", import.meta.url));
}
