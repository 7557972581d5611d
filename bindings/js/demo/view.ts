// Draws the room and its boxes with three.js.

import * as THREE from "three";
import { RoundedBoxGeometry } from "three/addons/geometries/RoundedBoxGeometry.js";

import { BOUNDS, BOX_SIZE } from "./arena.js";
import { colourOf } from "./seats.js";
import type { Box } from "./session.js";

export class View {
  readonly camera = new THREE.PerspectiveCamera(32);
  /** A mesh for each box, under its name. */
  readonly boxes = new THREE.Group();
  readonly #renderer: THREE.WebGLRenderer;
  readonly #scene = new THREE.Scene().add(this.boxes, createRoom(), ...createLights());
  readonly #geometry = new RoundedBoxGeometry(BOX_SIZE, BOX_SIZE, BOX_SIZE, 2, 0.04);
  readonly #materials = new Map<string | undefined, THREE.Material>();
  #lastDrawn = "";

  constructor(canvas: HTMLCanvasElement) {
    this.#renderer = new THREE.WebGLRenderer({ canvas, antialias: true, alpha: true });
    this.#renderer.shadowMap.enabled = true;
    this.camera.position.set(4, 10, 15.5);
    this.camera.lookAt(-0.45, 1.4, 0);
    canvas.addEventListener("webglcontextrestored", () => (this.#lastDrawn = ""));
  }

  draw(boxes: Box[]): void {
    const { clientWidth, clientHeight } = this.#renderer.domElement;
    // A room at rest costs no drawing.
    const picture = JSON.stringify([boxes, clientWidth, clientHeight, devicePixelRatio], rounded);
    if (picture === this.#lastDrawn) return;
    this.#lastDrawn = picture;

    this.#fit(clientWidth, clientHeight);
    for (const { name, owner, position, rotation } of boxes) {
      const mesh = (this.boxes.getObjectByName(name) as THREE.Mesh | undefined) ?? this.#addMesh(name);
      if (!this.#materials.has(owner)) this.#materials.set(owner, createMaterial(owner));
      mesh.material = this.#materials.get(owner)!;
      mesh.position.copy(position);
      mesh.quaternion.set(rotation.x, rotation.y, rotation.z, rotation.w);
    }
    this.#renderer.render(this.#scene, this.camera);
  }

  /** Keeps the whole room in sight, and sharp on any screen. */
  #fit(width: number, height: number): void {
    const size = new THREE.Vector2(width, height).multiplyScalar(Math.min(devicePixelRatio, 2)).floor();
    if (size.equals(this.#renderer.getSize(new THREE.Vector2()))) return;
    this.#renderer.setSize(size.x, size.y, false);
    this.camera.aspect = width / height;
    this.camera.zoom = Math.min(this.camera.aspect / 1.25, 1);
    this.camera.updateProjectionMatrix();
  }

  #addMesh(name: string): THREE.Mesh {
    const mesh = Object.assign(new THREE.Mesh(this.#geometry), {
      name,
      castShadow: true,
      receiveShadow: true,
    });
    this.boxes.add(mesh);
    return mesh;
  }
}

/** Poses between two steps differ in their last digits even at rest. */
function rounded(_key: string, value: unknown): unknown {
  return typeof value === "number" ? Math.round(value * 2000) : value;
}

/** The owner's colour, with its name on every face. */
function createMaterial(owner: string | undefined): THREE.Material {
  const canvas = Object.assign(document.createElement("canvas"), { width: 128, height: 128 });
  const pen = canvas.getContext("2d")!;
  pen.fillStyle = colourOf(owner);
  pen.fillRect(0, 0, 128, 128);
  Object.assign(pen, { fillStyle: "#121722", font: "bold 30px system-ui", textAlign: "center" });
  pen.fillText(owner ?? "", 64, 74, 108);
  const map = Object.assign(new THREE.CanvasTexture(canvas), {
    colorSpace: THREE.SRGBColorSpace,
    anisotropy: 4,
  });
  return new THREE.MeshLambertMaterial({ map });
}

function createRoom(): THREE.Mesh {
  const { x, y, z } = BOUNDS.max.clone().sub(BOUNDS.min);
  // Only the inner faces are drawn, so the camera looks through the near wall and the ceiling.
  const faces = ["#4b5a7d", "#4b5a7d", "#4b5a7d", "#46536f", "#44527a", "#44527a"].map(
    (color) => new THREE.MeshLambertMaterial({ color, side: THREE.BackSide }),
  );
  const walls = new THREE.Mesh(new THREE.BoxGeometry(x, y, z), faces).translateY(y / 2);
  walls.receiveShadow = true;
  return walls;
}

function createLights(): THREE.Light[] {
  const sun = new THREE.DirectionalLight("white", 1.8);
  sun.position.set(-3, 12, 5);
  sun.castShadow = true;
  sun.shadow.mapSize.setScalar(1024);
  Object.assign(sun.shadow, { normalBias: 0.03, radius: 2 });
  Object.assign(sun.shadow.camera, { left: -7, right: 7, top: 7, bottom: -7 });
  return [sun, new THREE.HemisphereLight("white", "#667", 1.7)];
}
