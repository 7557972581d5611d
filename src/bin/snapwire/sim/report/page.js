
// The controls. Text from the data is only ever set as `textContent`.

const byId = (id) => document.getElementById(id);

function addKey(parent, tag, { sign, colour, label }) {
  const key = element(tag, parent, { className: "key" });
  element("b", key, { textContent: sign }).style.color = colour;
  element("span", key, { textContent: label });
  return key;
}

function describe(run) {
  document.title = byId("title").textContent = run.title;
  byId("settings").textContent = run.settings.join(" · ");
  run.table.forEach((cells, index) => {
    const row = element("tr", byId("table"));
    cells.forEach((textContent) => element(index ? "td" : "th", row, { textContent }));
  });
  if (run.predicted) byId("views").textContent = "Seen by";
  run.views.forEach(({ name }, value) => element("option", byId("view"), { value, textContent: name }));
  run.bodies.forEach(({ name }, value) => element("option", byId("body"), { value, textContent: name }));
  if (run.owners.length > 1) {
    byId("owners").append(run.predicted ? "Colours:" : "Owners:");
    run.owners.forEach((label, index) => addKey(byId("owners"), "span", { sign: "■", colour: colourOf(index), label }));
  }
}

function start(run) {
  describe(run);
  const last = run.seconds.length - 1;
  const state = { frame: 0, view: 0, body: -1 };
  const stage = new Stage(byId("stage"), run, (body) => choose({ body }));
  const charts = new Charts(byId("charts"), run, seek);
  // While playing: the frame with its fraction, and when that was worked out.
  let playing = null;

  function seek(frame) {
    if (playing) playing.frame = frame;
    state.frame = byId("scrub").value = Math.floor(frame);
    byId("clock").textContent = `${run.seconds[state.frame].toFixed(2)} s`;
    stage.show(state);
    charts.point(state.frame);
  }

  function choose(change) {
    Object.assign(state, change);
    byId("body").value = state.body;
    charts.show(state);
    seek(state.frame);
  }

  function togglePlay() {
    const session = playing ? null : { frame: state.frame < last ? state.frame : 0 };
    playing = session;
    byId("play").textContent = playing ? "Pause" : "Play";
    const advance = (now) => {
      if (!session || playing !== session) return;
      const seconds = ((now - (session.at ?? now)) / 1000) * byId("speed").value;
      session.at = now;
      seek(Math.min(last, session.frame + seconds / run.frameSeconds));
      if (state.frame === last) togglePlay();
      else requestAnimationFrame(advance);
    };
    requestAnimationFrame(advance);
  }

  for (const [name, layer] of Object.entries(layersOf(run))) {
    if (name === "joints" && !run.joints.length) continue;
    const onchange = ({ target }) => {
      stage.layers[target.checked ? "add" : "delete"](name);
      stage.draw();
    };
    const key = addKey(byId("layers"), "label", layer);
    key.prepend(element("input", key, { type: "checkbox", checked: true, onchange }));
  }
  Object.assign(byId("scrub"), { max: last, oninput: ({ target }) => seek(Number(target.value)) });
  byId("view").onchange = ({ target }) => choose({ view: Number(target.value) });
  byId("body").onchange = ({ target }) => choose({ body: Number(target.value) });
  byId("play").onclick = togglePlay;
  addEventListener("resize", () => {
    charts.resize();
    stage.draw();
  });
  choose({});
  document.body.dataset.ready = "";
}

loadRun(byId("data").textContent).then(start).catch((error) => {
  byId("settings").textContent = `The report could not be shown: ${error}`;
  throw error;
});
