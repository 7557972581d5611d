// Turns a mouse, a pen or a finger into drags in the room.

import { type Intersection, Plane, Raycaster, Vector2, Vector3 } from "three";

import { BOX_SIZE } from "./arena.js";
import type { View } from "./view.js";

export interface DragListener {
  grab(box: string): void;
  moveTo(position: Vector3): void;
  letGo(): void;
}

export function watchPointer(canvas: HTMLCanvasElement, view: View, listener: DragListener): void {
  const raycaster = new Raycaster();
  const floor = new Plane(new Vector3(0, 1, 0), -BOX_SIZE / 2);
  let drag: { pointerId: number; plane: Plane; offset: Vector3 } | undefined;

  /** Points the ray, and gives the box under it. */
  function aim({ offsetX, offsetY }: PointerEvent): Intersection | undefined {
    const point = new Vector2(
      (2 * offsetX) / canvas.clientWidth - 1,
      1 - (2 * offsetY) / canvas.clientHeight,
    );
    raycaster.setFromCamera(point, view.camera);
    return raycaster.intersectObject(view.boxes)[0];
  }

  canvas.onpointerdown = (event): void => {
    const hit = drag || event.button !== 0 ? undefined : aim(event);
    if (!hit) return;
    const { name, position } = hit.object;
    const plane = new Plane().setFromNormalAndCoplanarPoint(
      view.camera.getWorldDirection(new Vector3()),
      position,
    );
    drag = { pointerId: event.pointerId, plane, offset: position.clone().sub(hit.point) };
    canvas.setPointerCapture(event.pointerId);
    listener.grab(name);
    listener.moveTo(position);
  };

  canvas.onpointermove = (event): void => {
    const hit = aim(event);
    canvas.style.cursor = drag ? "grabbing" : hit ? "grab" : "";
    if (event.pointerId !== drag?.pointerId) return;
    // The box moves in a plane that faces the camera, and slides along the floor where that is in the way.
    const ray = raycaster.ray.clone();
    ray.origin.add(drag.offset);
    const distance = Math.min(
      ray.distanceToPlane(drag.plane) ?? Infinity,
      ray.distanceToPlane(floor) ?? Infinity,
    );
    if (distance < Infinity) listener.moveTo(ray.at(distance, new Vector3()));
  };

  canvas.onpointerup = canvas.onpointercancel = (event): void => {
    if (event.pointerId !== drag?.pointerId) return;
    drag = undefined;
    listener.letGo();
  };
}
