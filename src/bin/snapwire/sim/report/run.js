
// The recorded run. The columns of a track are in the order in which track.rs writes them.

const SCALE = 1000;

const add = (a, b) => [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
const times = (a, factor) => [a[0] * factor, a[1] * factor, a[2] * factor];
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);

function rotate(quaternion, vector) {
  const twice = times(cross(quaternion, vector), 2);
  return add(add(vector, times(twice, quaternion[3])), cross(quaternion, twice));
}

async function loadRun(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Run(await new Response(stream).json());
}

class Run {
  constructor(data) {
    Object.assign(this, data);
    this.frameSeconds = this.ticks_per_frame / this.tick_rate;
    this.seconds = this.bytes.map((_, frame) => (frame + 1) * this.frameSeconds);
    const tracks = [...this.bodies.map((body) => body.truth), ...this.views.flatMap((view) => view.replicas)];
    for (const column of tracks.flatMap((track) => track.columns)) {
      for (let row = 1; row < column.length; row++) column[row] += column[row - 1];
    }
  }

  // The owner's body, or null where it is absent.
  truth(body, frame) {
    const row = rowAt(this.bodies[body].truth, frame);
    if (!row[7]) return null;
    return { position: row.slice(0, 3), rotation: row.slice(3, 7), moving: row[8] > 0, owner: row[9] };
  }

  // The replica, or null where there is none.
  seen(view, body, frame) {
    const row = rowAt(this.views[view].replicas[body], frame);
    if (!row[7]) return null;
    if (this.predicted) return predictedBody(row);
    const [velocityChange, impact, similarity, progress, seconds] = row.slice(19);
    return {
      position: row.slice(0, 3),
      rotation: row.slice(3, 7),
      asleep: row[8] > 0,
      velocity: row.slice(10, 13),
      received: row[9] ? row.slice(13, 16) : null,
      target: row[9] ? row.slice(16, 19) : null,
      velocityChange,
      impact,
      stall: { similarity, progress, seconds },
    };
  }

  // Where a joint's two anchors are, given each body's pose; null if a body is absent.
  anchors({ bodies, anchors }, poseOf) {
    const poses = bodies.map(poseOf);
    if (!poses.every(Boolean)) return null;
    return poses.map(({ position, rotation }, end) => add(position, rotate(rotation, anchors[end])));
  }
}

// A body that a player predicts, with the latest pose that the server has confirmed to that player.
function predictedBody(row) {
  return {
    position: row.slice(0, 3),
    rotation: row.slice(3, 7),
    velocity: row.slice(8, 11),
    confirmed: { position: row.slice(11, 14), rotation: row.slice(14, 18) },
  };
}

function rowAt({ frames, columns }, frame) {
  let [low, high] = [0, frames.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (frames[middle] <= frame) low = middle;
    else high = middle - 1;
  }
  return columns.map((column) => column[low] / SCALE);
}

const PALETTE = ["#2f7ed8", "#e8890c", "#1f9e6e", "#c2418f", "#7a5bd0", "#9a7b1c", "#159bb0", "#d6453d"];

// Past the palette, hues a golden angle apart stay distinct.
const colourOf = (index) => PALETTE[index] ?? `hsl(${(index * 137.5) % 360} 55% 42%)`;

function element(tag, parent, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}
