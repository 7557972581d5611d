// Fixed steps that keep up with real time, even in a hidden tab.

/** In milliseconds, like all of snapwire's times. */
export const STEP = 1000 / 60;
const LONGEST_CATCH_UP = 250;

/** Calls `step` with the time at which each step starts. The result tells how much of the next has passed. */
export function startClock(step: (now: number) => void): () => number {
  let now = performance.now();
  new Worker(new URL("./metronome.ts", import.meta.url), { type: "module" }).onmessage = (): void => {
    const realTime = performance.now();
    for (now = Math.max(now, realTime - LONGEST_CATCH_UP); now + STEP <= realTime; now += STEP) step(now);
  };
  return () => Math.min((performance.now() - now) / STEP, 1);
}
