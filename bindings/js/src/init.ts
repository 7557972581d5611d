import { load } from "./boundary/instance.js";
import { Receiver } from "./ends/receiver.js";
import { Sender } from "./ends/sender.js";

let ready: Promise<void> | undefined;

/**
 * Loads the wasm and warms it. Await it before anything else; further calls do nothing.
 *
 * @param source The bytes of `snapwire/snapwire.wasm` or a URL to fetch it from, if it is not found beside this module.
 */
export function init(source?: string | URL | Uint8Array | ArrayBuffer): Promise<void> {
  ready ??= load(source).then(warmUp, (error: unknown) => {
    ready = undefined;
    throw error;
  });
  return ready;
}

/** Compiles the codec and builds its tables now, which would otherwise stall the game's first tick. */
function warmUp(): void {
  const [sender, receiver] = [new Sender("warm-up"), new Receiver()];
  const peer = sender.addPeer();
  const ids = Array.from({ length: 32 }, (_, index) => sender.spawn(String(index)));
  for (let now = 0; now < 200; now += 16) {
    const states = ids.map((id) => {
      const motion = { x: id, y: Math.sin(now + id), z: now / 100 };
      return { id, state: { position: motion, linearVelocity: motion, angularVelocity: motion } };
    });
    sender.setStates(now, states);
    for (const { packet } of sender.pollTransmit(now)) receiver.receive(now, packet);
    for (const packet of receiver.pollTransmit(now)) sender.receive(peer, now, packet);
    receiver.updated();
  }
  sender.free();
  receiver.free();
}
