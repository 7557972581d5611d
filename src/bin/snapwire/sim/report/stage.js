
// The scene, drawn back to front through an orthographic camera.

const LAYERS = {
  owner: { label: "owner's body", sign: "□", colour: "#161b22" },
  replica: { label: "replica", sign: "■", colour: "#6aa6ee" },
  received: { label: "received", sign: "●", colour: "#e8890c" },
  target: { label: "target", sign: "✕", colour: "#d1248f" },
  velocity: { label: "velocity", sign: "→", colour: "#12925f" },
  joints: { label: "joints", sign: "○", colour: "#c22a1e" },
};
const PREDICTION_LAYERS = {
  owner: { ...LAYERS.owner, label: "server, same tick" },
  replica: { ...LAYERS.replica, label: "predicted" },
  confirmed: { label: "confirmed", sign: "□", colour: "#d1248f" },
  velocity: LAYERS.velocity,
};
const layersOf = (run) => (run.predicted ? PREDICTION_LAYERS : LAYERS);
const KINEMATIC_COLOUR = "#c9b8ea";
const ARROW_SECONDS = 0.2;
// So that scenery hides nothing, what starts above the first height is left out, and walls are cut to the second.
const CEILING_HEIGHT = 10;
const WALL_HEIGHT = 0.4;
const LIGHT = [0.3, -0.45, 0.84];

class Stage {
  constructor(canvas, run, onPick) {
    Object.assign(this, { canvas, run, onPick, context: canvas.getContext("2d") });
    this.layers = new Set(Object.keys(layersOf(run)));
    [this.yaw, this.pitch] = run.planar ? [0, Math.PI / 2] : [0.35, 0.6];
    this.zoom = 1;
    this.pan = [0, 0];
    const isCeiling = ([position, half]) => position[2] - half[2] > CEILING_HEIGHT;
    this.blocks = run.scenery.filter((block) => !isCeiling(block)).map((block) => this.cutDown(...block));
    this.blocks.sort((a, b) => a.position[2] + a.half[2] - b.position[2] - b.half[2]);
    this.listen();
  }

  cutDown(position, half, rotation) {
    if (this.run.planar || half[2] < 5) return { position, half, rotation };
    const middle = position[2] - half[2] + WALL_HEIGHT / 2;
    return { position: position.with(2, middle), half: half.with(2, WALL_HEIGHT / 2), rotation };
  }

  listen() {
    let dragged = 0;
    this.canvas.onpointerdown = (event) => {
      dragged = 0;
      this.canvas.setPointerCapture(event.pointerId);
    };
    this.canvas.onpointermove = ({ buttons, shiftKey, movementX, movementY }) => {
      if (!buttons) return;
      dragged += Math.hypot(movementX, movementY);
      if (shiftKey || this.run.planar) {
        this.pan = [this.pan[0] + movementX, this.pan[1] + movementY];
      } else {
        this.yaw -= movementX / 200;
        this.pitch = Math.min(Math.PI / 2, Math.max(0.02, this.pitch + movementY / 200));
      }
      this.draw();
    };
    this.canvas.onclick = (event) => dragged < 4 && this.onPick(this.bodyAt(event.offsetX, event.offsetY));
    this.canvas.onwheel = (event) => {
      event.preventDefault();
      const zoom = Math.min(60, Math.max(0.3, this.zoom * Math.exp(-event.deltaY / 500)));
      this.pan = this.pan.map((offset) => (offset * zoom) / this.zoom);
      this.zoom = zoom;
      this.draw();
    };
  }

  bodyAt(x, y) {
    const gaps = this.items.map(({ centre }) => distance([...this.project(centre), 0], [x, y, 0]));
    const least = Math.min(...gaps);
    return least < Math.max(14, this.scale) ? this.items[gaps.indexOf(least)].index : -1;
  }

  show({ frame, view, body }) {
    if (body !== this.followed) {
      this.pan = [0, 0];
      this.zoom = body < 0 ? 1 : Math.max(this.zoom, 3);
    }
    this.followed = body;
    this.items = this.run.bodies.flatMap(({ name, shape, drive }, index) => {
      const [truth, seen] = [this.run.truth(index, frame), this.run.seen(view, index, frame)];
      return truth || seen ? [{ index, name, shape, drive, truth, seen, centre: (truth ?? seen).position }] : [];
    });
    const drawn = (index) => this.run.seen(view, index, frame);
    this.joints = this.run.joints.map((joint) => this.run.anchors(joint, drawn)).filter(Boolean);
    this.draw();
  }

  // Fits the scenery into the canvas, and centres the body that is followed.
  aim(width, height) {
    const [sin, cos] = [Math.sin(this.yaw), Math.cos(this.yaw)];
    this.right = [cos, sin, 0];
    this.up = add(times([-sin, cos, 0], Math.sin(this.pitch)), [0, 0, Math.cos(this.pitch)]);
    this.toward = cross(this.right, this.up);
    const corners = this.blocks.flatMap((block) => boxFaces(block, block.half)).flatMap((face) => face.corners);
    const extent = (axis) => [Math.min, Math.max].map((pick) => pick(...corners.map((c) => dot(c, axis))));
    const [[left, right], [bottom, highest]] = [this.right, this.up].map(extent);
    const top = this.run.planar ? Math.min(highest, bottom + 16) : highest + 1;
    this.scale = 0.97 * this.zoom * Math.min(width / (right - left), height / (top - bottom));
    const focus = this.items.find((item) => item.index === this.followed)?.centre;
    const [x, y] = focus ? [dot(focus, this.right), dot(focus, this.up)] : [(left + right) / 2, (bottom + top) / 2];
    this.origin = [width / 2 + this.pan[0] - x * this.scale, height / 2 + this.pan[1] + y * this.scale];
  }

  project(point) {
    return [this.origin[0] + dot(point, this.right) * this.scale, this.origin[1] - dot(point, this.up) * this.scale];
  }

  draw() {
    const { canvas, context, items } = this;
    const { clientWidth: width, clientHeight: height } = canvas;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    context.scale(devicePixelRatio, devicePixelRatio);
    context.lineJoin = context.lineCap = "round";
    this.aim(width, height);
    for (const block of this.blocks) {
      const colour = block.position[2] < 0 ? "#f1f3f6" : "#dde1e8";
      this.solid({ cuboid: { half_size: block.half } }, block, colour, "#c3c9d3");
    }
    // A carrier is drawn first, or it would hide the riders that stand behind its centre.
    const layer = (item) => (item.drive === "carrier" ? 0 : 1);
    items.sort((a, b) => layer(a) - layer(b) || dot(a.centre, this.toward) - dot(b.centre, this.toward));
    if (!this.run.planar) items.filter((item) => item.drive === "free").forEach((item) => this.shadow(item));
    items.forEach((item) => this.body(item));
    items.forEach((item) => this.marks(item));
    if (this.layers.has("joints")) this.joints.forEach((anchors) => this.joint(anchors));
  }

  // A ring on each of the replicas' two anchors, and a line across any gap between them.
  joint(anchors) {
    const ends = anchors.map((anchor) => this.project(anchor));
    this.path(ends);
    this.stroke(LAYERS.joints.colour, 2);
    for (const end of ends) {
      this.context.beginPath();
      this.context.arc(...end, Math.min(5, 1 + this.scale / 50), 0, 7);
      this.fill("#fff");
      this.stroke(LAYERS.joints.colour, 1.2);
    }
  }

  shadow({ shape, centre }) {
    const radius = this.scale * (shape.cuboid?.half_size[0] ?? (shape.ball ?? shape.walker).radius);
    this.context.beginPath();
    this.context.ellipse(...this.project(centre.with(2, 0)), radius, radius * Math.sin(this.pitch), 0, 0, 7);
    this.fill("#0000000f");
  }

  // A replica that sleeps where its owner is needs no marks, and hundreds of them would hide the rest.
  isQuiet({ index, truth, seen }) {
    const agrees = truth && seen && distance(truth.position, seen.position) < 0.03;
    return index !== this.followed && agrees && seen.asleep && !truth.moving && this.layers.has("replica");
  }

  body(item) {
    const { shape, drive, truth, seen } = item;
    const quiet = this.isQuiet(item);
    const byOwner = this.run.owners.length > 1 && truth && colourOf(truth.owner);
    if (this.layers.has("replica")) {
      const byState = quiet ? "#c3d2e6" : LAYERS.replica.colour;
      this.solid(shape, seen ?? truth, byOwner || (drive === "free" ? byState : KINEMATIC_COLOUR), "#ffffffb0");
    }
    if (truth && !quiet && this.layers.has("owner")) this.wireframe(shape, truth, LAYERS.owner.colour);
    if (seen && this.layers.has("confirmed")) this.wireframe(shape, seen.confirmed, PREDICTION_LAYERS.confirmed.colour);
  }

  wireframe(shape, pose, colour) {
    for (const outline of this.outlines(shape, pose)) {
      outline.trace();
      this.stroke(colour, 1);
    }
  }

  marks(item) {
    const { context, layers } = this;
    const { seen } = item;
    if (item.index === this.followed) {
      const [x, y] = this.project(item.centre);
      Object.assign(context, { font: "600 13px system-ui, sans-serif", fillStyle: LAYERS.owner.colour });
      context.fillText(item.name, x + 0.6 * this.scale, y - 0.6 * this.scale);
    }
    if (!(seen?.received || seen?.confirmed) || this.isQuiet(item)) return;
    const size = Math.min(5, 1.3 + this.scale / 22);
    const [from, to] = [0, ARROW_SECONDS].map((ahead) => this.project(add(seen.position, times(seen.velocity, ahead))));
    if (layers.has("velocity") && Math.hypot(to[0] - from[0], to[1] - from[1]) > 2 * size) {
      const angle = Math.atan2(from[1] - to[1], from[0] - to[0]);
      const barb = (turn) => [to[0] + 2 * size * Math.cos(angle + turn), to[1] + 2 * size * Math.sin(angle + turn)];
      this.path([from, to, barb(0.5), to, barb(-0.5)]);
      this.stroke(LAYERS.velocity.colour, 1.5);
    }
    if (layers.has("received")) {
      context.beginPath();
      context.arc(...this.project(seen.received), size, 0, 7);
      this.fill(LAYERS.received.colour);
    }
    if (layers.has("target")) {
      const [x, y] = this.project(seen.target);
      this.path([[x - size, y - size], [x + size, y + size], [x, y], [x + size, y - size], [x - size, y + size]]);
      this.stroke(LAYERS.target.colour, 1.6);
    }
  }

  solid(shape, pose, colour, edge) {
    for (const { trace, light } of this.outlines(shape, pose)) {
      trace();
      this.fill(colour);
      this.fill(`rgba(20, 30, 50, ${0.17 * (1 - light)})`);
      this.stroke(edge, 0.7);
    }
  }

  // The parts of a shape that face the camera: how to trace each, and how well it is lit.
  outlines(shape, pose) {
    if (shape.cuboid) {
      return boxFaces(pose, shape.cuboid.half_size)
        .filter(({ normal }) => dot(normal, this.toward) > 0.01)
        .map(({ normal, corners }) => ({
          light: dot(normal, LIGHT),
          trace: () => this.path([...corners, corners[0]].map((corner) => this.project(corner))),
        }));
    }
    // A ball is a capsule of no length.
    const { radius, half_height: reach = 0 } = shape.ball ?? shape.walker;
    const up = this.run.planar ? [0, 1, 0] : [0, 0, 1];
    const [top, bottom] = [reach, -reach].map((offset) => this.project(add(pose.position, times(up, offset))));
    const trace = () => {
      this.context.beginPath();
      this.context.arc(...top, radius * this.scale, Math.PI, 0);
      this.context.arc(...bottom, radius * this.scale, 0, Math.PI);
      this.context.closePath();
    };
    return [{ light: 0.8, trace }];
  }

  path(points) {
    this.context.beginPath();
    points.forEach((point) => this.context.lineTo(...point));
  }

  fill(colour) {
    this.context.fillStyle = colour;
    this.context.fill();
  }

  stroke(colour, width) {
    Object.assign(this.context, { strokeStyle: colour, lineWidth: width }).stroke();
  }
}

function boxFaces({ position, rotation }, half) {
  const axes = [[1, 0, 0], [0, 1, 0], [0, 0, 1]].map((axis) => rotate(rotation, axis));
  const edges = axes.map((axis, index) => times(axis, half[index]));
  return [0, 1, 2].flatMap((index) => [-1, 1].map((side) => {
    const centre = add(position, times(edges[index], side));
    const corner = ([a, b]) => add(centre, add(times(edges[(index + 1) % 3], a), times(edges[(index + 2) % 3], b)));
    return { normal: times(axes[index], side), corners: [[-1, -1], [1, -1], [1, 1], [-1, 1]].map(corner) };
  }));
}
