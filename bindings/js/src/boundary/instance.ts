import { locate } from "#locate";
import instantiate, { type InitInput } from "#wasm";

let loaded: WebAssembly.Memory | undefined;

export async function load(source: InitInput | undefined): Promise<void> {
  loaded = (await instantiate({ module_or_path: source ?? locate() })).memory;
}

/** The wasm's memory. Whatever can be the first call into the wasm asks for this, for its error. */
export function memory(): WebAssembly.Memory {
  if (!loaded) throw new Error("snapwire is not loaded yet: call `await init()` first");
  return loaded;
}
