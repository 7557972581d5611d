
// The charts over time, of all bodies or of one.

const CHART_HEIGHT = 150;
const ERROR_CAP_CM = 100;
const AHEAD_CAP_M = 10;
const STALL_AXIS = [-1.2, 2];
const [BLUE, ORANGE, GREEN, PINK, VIOLET] = PALETTE;

const sum = (values) => values.reduce((total, value) => total + value, 0);
const mean = (values) => (values.length ? sum(values) / values.length : null);
const most = (values) => (values.length ? Math.max(...values) : null);

// For each frame, the figures that the charts need of a view's replicas.
function measure(run, view, body) {
  const bodies = body < 0 ? [...run.bodies.keys()] : [body];
  return run.seconds.map((_, frame) => {
    const replicas = bodies.flatMap((index) => {
      const truth = run.truth(index, frame);
      const seen = truth && run.seen(view, index, frame);
      if (!seen || (body < 0 && seen.asleep && !truth.moving)) return [];
      return [Object.assign(seen, { moving: truth.moving, error: 100 * distance(truth.position, seen.position) })];
    });
    const moving = replicas.filter((replica) => replica.moving || body >= 0);
    const [errors, changes] = ["error", "velocityChange"].map((key) => moving.map((replica) => replica[key]));
    return {
      meanError: mean(errors),
      mostError: most(errors),
      meanChange: mean(changes),
      mostChange: most(changes),
      heldBack: sum(replicas.map((replica) => replica.impact)),
      nearestStall: replicas.sort((a, b) => b.stall.seconds - a.stall.seconds || b.error - a.error)[0],
    };
  });
}

// For each frame, the widest gap in centimetres among all joints, or among those of one body.
function widestGaps(run, body, poseOf) {
  const joints = run.joints.filter((joint) => body < 0 || joint.bodies.includes(body));
  return run.seconds.map((_, frame) => {
    const anchors = joints.map((joint) => run.anchors(joint, (index) => poseOf(index, frame)));
    return most(anchors.filter(Boolean).map((ends) => 100 * distance(...ends)));
  });
}

class Charts {
  constructor(parent, run, onSeek) {
    Object.assign(this, { parent, run, onSeek, plots: [], measured: new Map() });
  }

  figures(view, body) {
    const key = `${view} ${body}`;
    if (!this.measured.has(key)) this.measured.set(key, measure(this.run, view, body));
    return this.measured.get(key);
  }

  show({ view, body }) {
    this.plots.splice(0).forEach((plot) => plot.destroy());
    this.parent.replaceChildren();
    if (this.run.predicted) this.addPrediction(view, body);
    else this.addCorrection(view, body);
    this.resize();
  }

  addPrediction(view, body) {
    const { run } = this;
    // The ball is body 0, and the cars follow in the order of the players.
    const [ball, own] = [0, view + 1];
    const series = (label, stroke, index, figure) => ({
      label, stroke,
      values: run.seconds.map((_, frame) => {
        const seen = run.seen(view, index, frame);
        return seen && figure(seen, run.truth(index, frame));
      }),
    });
    const chosen = (figure) => body < 0
      ? [series("own car", BLUE, own, figure), series("ball", GREEN, ball, figure)]
      : [series(run.bodies[body].name, BLUE, body, figure)];
    const error = (seen, truth) => 100 * distance(seen.position, truth.position);
    // After a goal the ball is half the hall away, which would flatten the rest of the chart.
    const capped = (seen, truth) => Math.min(ERROR_CAP_CM, error(seen, truth));
    this.add("Error (cm)", `Predicted against the server's at the same tick, up to ${ERROR_CAP_CM}`, chosen(capped));
    const ahead = (seen) => Math.min(AHEAD_CAP_M, distance(seen.position, seen.confirmed.position));
    this.add("Ahead (m)", `From the latest confirmed position to the predicted one, up to ${AHEAD_CAP_M}`, chosen(ahead));
    const { replayed } = run.views[view];
    this.add("Replays", "Earlier ticks that were stepped again, per tick", [
      { label: "replayed", stroke: VIOLET, values: run.seconds.map((_, frame) => replayed[frame] / run.ticks_per_frame) },
    ]);
    this.addBandwidth("to all players");
  }

  addBandwidth(scope) {
    const { run } = this;
    const window = Math.max(1, Math.round(0.5 / run.frameSeconds));
    const rate = (frame) => sum(run.bytes.slice(Math.max(0, frame + 1 - window), frame + 1)) / window / run.frameSeconds;
    this.add("Bandwidth (kbit/s)", `Sent over the last half second, ${scope}`, [
      { label: "sent", stroke: BLUE, fill: `${BLUE}22`, values: run.bytes.map((_, frame) => rate(frame) / 125) },
    ]);
  }

  addCorrection(view, body) {
    const { run } = this;
    const column = (key, of = view) => this.figures(of, body).map((figures) => figures[key]);
    const { name, outcomes, hits, stall_thresholds: thresholds } = run.views[view];
    const scope = body < 0 ? "moving bodies" : run.bodies[body].name;
    const meanAndMost = (meanKey, mostKey) => [
      { label: body < 0 ? "mean" : scope, stroke: BLUE, values: column(meanKey) },
      ...(body < 0 ? [{ label: "largest", stroke: ORANGE, values: column(mostKey) }] : []),
    ];

    const sideBySide = () => run.views.map((other, index) => (
      { label: other.name, stroke: colourOf(index), width: index === view ? 2 : 1, values: column("meanError", index) }
    ));
    const errors = run.views.length > 1 ? sideBySide() : meanAndMost("meanError", "mostError");
    this.add("Error (cm)", `The drawn position against the owner's; ${body < 0 ? "mean of " : ""}${scope}`, errors);

    if (run.joints.length) {
      this.add("Joint gap (cm)", `The widest, of ${body < 0 ? "all joints" : `the joints of ${scope}`}`, [
        { label: name, stroke: BLUE, values: widestGaps(run, body, (index, frame) => run.seen(view, index, frame)) },
        { label: "owner", stroke: ORANGE, values: widestGaps(run, body, (index, frame) => run.truth(index, frame)) },
      ]);
    }

    this.addBandwidth("for all bodies");

    const colours = { blend: BLUE, snap: PINK, sleep: GREEN, coast: ORANGE, none: "#8a94a3" };
    this.add("Outcomes", `Bodies per step, of all in ${name}`, Object.entries(colours).map(([label, stroke]) => ({
      label, stroke, show: label !== "none",
      values: run.seconds.map((_, frame) => outcomes[frame][label] / run.ticks_per_frame),
    })));

    this.add("Velocity correction (m/s)", `Added in one step; ${scope}`, meanAndMost("meanChange", "mostChange"));

    // Progress is a ratio without bounds, so figures beyond the axis are drawn at its edge.
    const onAxis = (figure) => (figure == null ? null : Math.min(STALL_AXIS[1], Math.max(STALL_AXIS[0], figure)));
    const against = (label, stroke, key, dash, style) => [
      { label, stroke, ...style, values: column("nearestStall").map((replica) => onAxis(replica?.stall[key])) },
      { stroke, dash, class: "threshold", values: run.seconds.map(() => thresholds[key]) },
    ];
    const dots = (fill) => ({ paths: () => null, points: { show: true, size: 2.5, width: 0, fill } });
    const stalls = thresholds && [
      ...against("similarity", VIOLET, "similarity", [6, 6], dots(VIOLET)),
      ...against("progress", GREEN, "progress", [6, 6], dots(GREEN)),
      ...against("stall time (s)", PINK, "seconds", [0, 6, 6, 0], { width: 2 }),
    ];
    this.add("Stall", `Thresholds dashed, outliers at the edge; ${body < 0 ? "the worst body" : scope}`, stalls, STALL_AXIS);

    const held = { label: "held back", stroke: VIOLET, fill: `${VIOLET}22`, values: column("heldBack") };
    const heldHint = thresholds ? "; corrections held back" : "";
    this.add("Impacts", `Hits of over 1 m/s on rigid replicas${heldHint}`, [
      { label: "hits", stroke: ORANGE, values: hits.slice(0, run.seconds.length) },
      ...(thresholds ? [held] : []),
    ]);
  }

  add(title, hint, series, range = (_, least, largest) => [0, 1.08 * largest || 1]) {
    const card = element("div", this.parent, { className: "card" });
    element("h2", card, { textContent: title });
    const textContent = series ? hint : "Only the forecast corrector reports these figures.";
    element("p", card, { className: "hint", textContent });
    if (!series) return;
    const axis = { stroke: "#5b6675", font: "11px system-ui", grid: { stroke: "#eceef2", width: 1 }, ticks: { size: 0 } };
    const value = (_, number) => (number == null ? "" : String(Number(number.toPrecision(3))));
    const plot = new uPlot({
      width: 300,
      height: CHART_HEIGHT,
      padding: [10, 16, 0, 0],
      scales: { x: { time: false }, y: { range } },
      axes: [{ ...axis, size: 22, values: (_, ticks) => ticks.map((tick) => `${tick} s`) }, { ...axis, size: 42 }],
      cursor: { y: false, drag: { x: false }, sync: { key: "time" } },
      series: [{}, ...series.map(({ values, ...style }) => ({ width: 1.25, points: { show: false }, value, ...style }))],
    }, [this.run.seconds, ...series.map(({ values }) => values)], element("div", card));
    plot.playhead = element("div", plot.over, { className: "playhead" });
    plot.over.onpointerdown = plot.over.onpointermove = ({ buttons, clientX }) => {
      if (buttons) this.onSeek(plot.posToIdx(clientX - plot.over.getBoundingClientRect().left));
    };
    this.plots.push(plot);
  }

  resize() {
    this.plots.forEach((plot) => plot.setSize({ width: plot.root.parentNode.clientWidth, height: CHART_HEIGHT }));
  }

  point(frame) {
    const left = `${(100 * frame) / Math.max(1, this.run.seconds.length - 1)}%`;
    this.plots.forEach((plot) => (plot.playhead.style.left = left));
  }
}
