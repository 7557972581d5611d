// An exception that passed through the wasm would leave it half way through a call, for good. So the game's
// callbacks give a harmless answer instead, and their first error is thrown once the wasm has returned.

let failure: { error: unknown } | undefined;

/** Runs the game's code on behalf of the wasm. */
export function guard<R>(fallback: R, callback: () => R): R {
  try {
    return callback();
  } catch (error) {
    keepFailure(error);
    return fallback;
  }
}

export function keepFailure(error: unknown): void {
  failure ??= { error };
}

/** Makes a call into the wasm that may run callbacks. Their error comes before any that follows from it. */
export function withCallbacks<R>(call: () => R): R {
  const outer = failure;
  failure = undefined;
  try {
    return call();
  } finally {
    const own = failure;
    failure = outer;
    rethrow(own);
  }
}

function rethrow(caught: typeof failure): void {
  if (caught) throw caught.error;
}
