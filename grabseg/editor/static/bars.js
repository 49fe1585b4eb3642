// The bars above and below the picture, and the line of advice.

import { byId, element, press } from "./dom.js";
import { saveAndReport } from "./saved.js";
import { activeTool, current, listen, store, update } from "./store.js";
import { viewport } from "./viewport.js";
import { act, addMark, chooseView } from "./work.js";

const ZOOM_STEP = 1.5;
const STATUS = { untouched: "", unsaved: " · not saved", saved: " · saved" };

export const views = () =>
  store.montage
    ? { seams: "Seams", composite: "Result" }
    : { outline: "Outline", cutout: "Cut-out", doubt: "Uncertainty" };

function advice() {
  const { tool, state, view } = store;
  if (!state) return store.waiting ? "Opening…" : "";
  if (tool === "move") return "Drag to move the picture. Scroll or pinch to zoom.";
  if (store.montage)
    return "Pick a frame below. Paint what to take from it, or what it should cover.";
  if (view === "doubt" && store.outlines.size)
    return "Amber shows where the cut may be wrong. Paint there first.";
  if (tool === "box") return `Drag a box around ${state.boxes.length ? "another" : "the"} object.`;
  if (!store.outlines.size) return "Paint across the object, or drag a box around it.";
  if (tool > 2)
    return "Paint across a region. The label map holds all regions; the cut-out shows the object.";
  return tool === 1
    ? "Paint over any part that is missing. To remove a part, use Background."
    : "Paint over anything that should go. To bring a part back, use Object.";
}

function write(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function refresh() {
  const { state } = store;
  const { names, width, height, status } = current();
  const name = store.montage ? `Montage of ${names.length} frames` : names[0];
  write("name", name);
  write("about", `${width} × ${height}${STATUS[status]}`);
  write("advice", advice());
  write("problem", store.problem);
  write("fit", `${Math.round(100 * viewport.scale)}%`);
  document.title = `${name} · grabseg`;
  document.body.classList.toggle("moving", activeTool() === "move");
  byId("problem").hidden = !store.problem;
  byId("undo").disabled = !state?.canUndo;
  byId("redo").disabled = !state?.canRedo;
  byId("save").disabled = !state || !store.outlines.size;
  byId("clear").disabled = !(state?.boxes.length || state?.strokes.length || state?.underlay);
  byId("brush").value = store.radius;
  if (state?.keep && !store.waiting) byId("keep").value = state.keep;
  press(byId("marks"), store.showMarks);
  for (const button of byId("views").children) press(button, button.value === store.view);
}

export function setUpBars() {
  for (const [value, name] of Object.entries(views())) {
    byId("views").append(
      element("button", { value, title: "Next view (V)", onclick: () => chooseView(value) }, name),
    );
  }
  for (const action of ["undo", "redo", "clear"]) byId(action).onclick = () => act(action);
  byId("save").onclick = saveAndReport;
  byId("help").onclick = () => byId("shortcuts").showModal();
  byId("marks").onclick = () => update({ showMarks: !store.showMarks });
  byId("brush").oninput = (event) => update({ radius: event.target.valueAsNumber });
  byId("zoom-in").onclick = () => viewport.zoom(ZOOM_STEP);
  byId("zoom-out").onclick = () => viewport.zoom(1 / ZOOM_STEP);
  byId("fit").onclick = () => {
    viewport.fit();
    update();
  };
  byId("keep").onchange = (event) => {
    addMark({ keep: event.target.value });
    event.target.blur();
  };
  byId("objective").hidden = !store.montage;
  listen(refresh);
}
