// The checks that cannot be left to the wasm, with the same wording as its own.

export function wrongArgument(name: string, expected: string, value: unknown): TypeError {
  return new TypeError(`${name} must be ${expected}, but is ${describe(value)}`);
}

function describe(value: unknown): string {
  if (value === null || value === undefined || typeof value === "number") return String(value);
  if (typeof value === "string" && value.length <= 40) return JSON.stringify(value);
  if (Array.isArray(value)) return "an array";
  return typeof value === "object" ? "an object" : `a ${typeof value}`;
}

export function checkNumber(name: string, value: unknown): number {
  if (typeof value !== "number") throw wrongArgument(name, "a number", value);
  return value;
}

export function checkFlag(name: string, value: unknown): boolean {
  if (typeof value !== "boolean") throw wrongArgument(name, "true or false", value);
  return value;
}

export function checkObject<T>(name: string, value: T): T & object {
  if (typeof value !== "object" || value === null) throw wrongArgument(name, "an object", value);
  return value;
}

export function checkFunction(name: string, value: unknown): void {
  if (typeof value !== "function") throw wrongArgument(name, "a function", value);
}

export function checkMethods<T>(name: string, value: T, methods: readonly (keyof T & string)[]): void {
  checkObject(name, value);
  for (const method of methods) checkFunction(`${name}.${method}`, value[method]);
}

export function checkInstance(name: string, value: unknown, type: { name: string; prototype: object }): void {
  if (!Object.prototype.isPrototypeOf.call(type.prototype, value as object)) {
    throw wrongArgument(name, `a ${type.name}`, value);
  }
}

/** Refuses a misspelt key, so that it is not taken for the default. */
export function checkOptions<T>(options: T, known: readonly (keyof T & string)[]): void {
  const unknown = Object.keys(checkObject("options", options)).find((key) => !known.some((it) => it === key));
  if (unknown === undefined) return;
  throw new TypeError(
    `options has the unknown key ${JSON.stringify(unknown)}, and may have ${known.join(", ")}`,
  );
}
