// The settings of all tabs. They are in localStorage, so a later tab finds them and the last change wins.

export type Format = "binary-v2" | "json";

export interface Settings {
  format: Format;
  /** One way, in milliseconds. */
  delay: number;
  /** In percent. */
  loss: number;
}

const PREFIX = "snapwire-demo/";

export function readSettings(): Settings {
  const read = (name: keyof Settings): string | null => localStorage.getItem(PREFIX + name);
  return {
    format: read("format") === "json" ? "json" : "binary-v2",
    delay: Number(read("delay")) || 0,
    loss: Number(read("loss")) || 0,
  };
}

export function changeSetting(name: string, value: string): void {
  localStorage.setItem(PREFIX + name, value);
}
