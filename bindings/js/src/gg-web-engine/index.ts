export type { LinkStats } from "./link.js";
export type { GgTransport } from "./messages.js";
export { BinaryTransport, type BinaryTransportOptions } from "./transport.js";
