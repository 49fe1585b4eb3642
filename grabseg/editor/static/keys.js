// Keyboard shortcuts. The dialog in index.html lists them.

import { views } from "./bars.js";
import { byId } from "./dom.js";
import { saveAndReport } from "./saved.js";
import { current, store, update } from "./store.js";
import { choosePicture, stepPicture } from "./strip.js";
import { act, chooseView } from "./work.js";

const click = (id) => () => byId(id).click();

function resizeBrush(factor) {
  const { min, max } = byId("brush");
  update({ radius: Math.min(Math.max(store.radius * factor, min), max) });
}

function nextView() {
  const names = Object.keys(views());
  chooseView(names[(names.indexOf(store.view) + 1) % names.length]);
}

function paintWith(label) {
  if (store.montage) choosePicture(label - 1);
  else if (label <= current().labelCount) update({ tool: label });
}

const plain = {
  b: () => store.montage || store.state?.regions || update({ tool: "box" }),
  m: () => update({ tool: "move" }),
  t: click("marks"),
  v: nextView,
  "[": () => resizeBrush(1 / 1.25),
  "]": () => resizeBrush(1.25),
  "+": click("zoom-in"),
  "=": click("zoom-in"),
  "-": click("zoom-out"),
  0: click("fit"),
  "?": click("help"),
  arrowleft: () => stepPicture(-1),
  arrowright: () => stepPicture(1),
  " ": () => update({ holdingSpace: true }),
  ...Object.fromEntries(
    [1, 2, 3, 4, 5, 6, 7, 8, 9].map((label) => [label, () => paintWith(label)]),
  ),
};

const withControl = {
  z: (event) => act(event.shiftKey ? "redo" : "undo"),
  y: () => act("redo"),
  s: () => store.state && saveAndReport(),
};

/** Whether a key belongs to the control that has the focus. */
function isForControl({ key, target }) {
  if (target.closest("dialog, select")) return true;
  if (key === " ") return target.matches("button") && !byId("panes").matches(":hover");
  return key.startsWith("Arrow") && target.matches("input");
}

export function setUpKeys() {
  addEventListener("keydown", (event) => {
    if (store.drawing || isForControl(event)) return;
    // On many keyboards the brackets need AltGr, which Windows reports as Ctrl and Alt.
    const table = (event.ctrlKey || event.metaKey) && !event.altKey ? withControl : plain;
    const action = table[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action(event);
  });
  addEventListener("keyup", (event) => {
    if (event.key !== " " || !store.holdingSpace) return;
    event.preventDefault();
    update({ holdingSpace: false });
  });
  addEventListener("blur", () => update({ holdingSpace: false }));
}
