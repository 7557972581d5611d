/** A run of numbers from the wasm as an angle, a vector or a quaternion, by its length. */
export function fromNumbers<T>(numbers: Float32Array): T {
  const [x, y, z, w] = numbers;
  if (numbers.length === 1) return x as T;
  if (numbers.length === 2) return { x, y } as T;
  return (numbers.length === 3 ? { x, y, z } : { x, y, z, w }) as T;
}
