/** Bundlers recognise this form, and copy the file. */
export function locate(): Promise<BufferSource> | URL {
  return new URL("../../pkg/snapwire_bg.wasm", import.meta.url);
}
