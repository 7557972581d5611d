// Who is here. Each tab holds a Web Lock, which the browser gives back however the tab ends.

/** A name and a colour for each of the 16 peers that a mesh allows. */
export const SEATS = new Map(
  Object.entries({
    Amber: "#ffb833",
    Azure: "#47a9ff",
    Coral: "#ff6f61",
    Jade: "#35d49a",
    Lilac: "#b995ff",
    Lime: "#b9e84a",
    Pink: "#ff8fcb",
    Pearl: "#f2efe6",
    Cyan: "#4fe6f0",
    Rust: "#cf7436",
    Indigo: "#7c7cf5",
    Moss: "#7fa35a",
    Plum: "#c760c2",
    Sand: "#d6bd90",
    Teal: "#2fa3a8",
    Ruby: "#e8476f",
  }),
);

export function colourOf(name: string | undefined): string {
  return SEATS.get(name ?? "") ?? "#7b8496";
}

/** Gives a name that no other tab has. While all are taken, it waits for one. */
export async function takeSeat(onFull: () => void): Promise<string> {
  for (;;) {
    for (const name of SEATS.keys()) if (await holdForGood(name)) return name;
    onFull();
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

/** The names of all tabs, this one included. */
export async function takenSeats(): Promise<string[]> {
  const { held = [] } = await navigator.locks.query();
  return [...SEATS.keys()].filter((name) => held.some((lock) => lock.name === name));
}

function holdForGood(name: string): Promise<boolean> {
  return new Promise((resolve, reject) => {
    navigator.locks
      .request(name, { ifAvailable: true }, (lock) => {
        resolve(lock !== null);
        // A lock is held until this promise settles, which it never does.
        return lock && new Promise(() => {});
      })
      .catch(reject);
  });
}
