export function locate(): Promise<BufferSource> | URL {
  // Bundlers recognise this form, and copy the file.
  const url = new URL("../../pkg/snapwire_bg.wasm", import.meta.url);
  // Before version 8, Vite's development server moves this code to node_modules/.vite/deps without the file.
  return new URL(url.href.replace("/node_modules/pkg/", "/node_modules/snapwire/pkg/"));
}
