// The figures and controls beside the room. Everything is written as text, never as HTML.

import type { Link } from "./link.js";
import { colourOf } from "./seats.js";
import type { Box } from "./session.js";
import { changeSetting, readSettings } from "./settings.js";

export function element(id: string): HTMLElement {
  return document.getElementById(id)!;
}

export function showStatus(text: string): void {
  element("status").textContent = text;
}

export function showOwners(me: string, names: string[], boxes: Box[]): void {
  const rows = names.map((name) => {
    const [row, count] = [document.createElement("li"), document.createElement("span")];
    count.textContent = String(boxes.filter(({ owner }) => owner === name).length);
    row.append(name === me ? `${name} (you)` : name, count);
    row.style.borderColor = colourOf(name);
    return row;
  });
  element("owners").replaceChildren(...rows);
}

export function showTraffic({ totals }: Link): void {
  let last = { ...totals, time: performance.now() };
  setInterval(() => {
    const time = performance.now();
    for (const way of ["sent", "received"] as const) {
      const rate = ((totals[way] - last[way]) * 1000) / (time - last.time);
      element(way).textContent = Math.round(rate).toLocaleString("en");
    }
    last = { ...totals, time };
  }, 1000);
}

export function connectSettings(): void {
  const form = document.querySelector("form")!;
  function show(): void {
    const settings = readSettings();
    for (const [name, value] of Object.entries(settings)) {
      (form.elements.namedItem(name) as HTMLInputElement | RadioNodeList).value = String(value);
    }
    element("delay-shown").textContent = `${settings.delay} ms`;
    element("loss-shown").textContent = `${settings.loss}%`;
  }
  form.oninput = ({ target }): void => {
    const { name, value } = target as HTMLInputElement;
    changeSetting(name, value);
    show();
  };
  addEventListener("storage", show);
  show();
}
