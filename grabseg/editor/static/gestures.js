// Mouse, pen and touch: one pointer uses the tool, and two move and zoom.

import { activeTool, current, store, update } from "./store.js";
import { viewport } from "./viewport.js";
import { addMark } from "./work.js";

const SMALLEST_BOX = 6; // In pixels of the screen. Less is a click, not a drag.
const POINT_SPACING = 2;
const BACKGROUND = 2;
const [MIDDLE_BUTTON, PEN_ERASER] = [1, 5];

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const middle = (a, b) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];

// Once a pen is in use, a finger moves the picture, and a resting hand paints nothing.
let penInUse = false;

function moving() {
  return { move: (to, from) => viewport.pan(to[0] - from[0], to[1] - from[1]), end() {} };
}

function boxing(start) {
  const corner = viewport.toPicture(start);
  return {
    move: (to) => update({ drawing: { box: viewport.boxBetween(corner, viewport.toPicture(to)) } }),
    end() {
      const box = store.drawing?.box;
      if (!box || Math.min(box[2], box[3]) * viewport.scale < SMALLEST_BOX) return;
      // After the first box, corrections are likelier than another object.
      if (!store.state.boxes.length) store.tool = 1;
      addMark({ box });
    },
  };
}

function painting(start, label) {
  const { width, height, maxRadius } = current();
  const stroke = { label, radius: Math.min(store.radius / viewport.scale, maxRadius), points: [] };
  const reach = Math.max(width, height);
  let [last, touchesPicture] = [null, false];
  const move = (to) => {
    if (stroke.points.length >= 2 * store.maxPoints || (last && distance(last, to) < POINT_SPACING))
      return;
    const [x, y] = viewport.toPicture((last = to));
    const { radius } = stroke;
    touchesPicture ||= x > -radius && y > -radius && x < width + radius && y < height + radius;
    stroke.points.push(
      ...[x, y].map((value) => +Math.min(Math.max(value, -reach), 2 * reach).toFixed(1)),
    );
    update({ drawing: { stroke } });
  };
  move(start);
  return { move, end: () => touchesPicture && addMark({ stroke }) };
}

function begin(event, place) {
  const tool = event.button === PEN_ERASER && !store.montage ? BACKGROUND : activeTool();
  const onlyMoves = event.button === MIDDLE_BUTTON || (penInUse && event.pointerType === "touch");
  if (tool === "move" || onlyMoves) return moving();
  return tool === "box" ? boxing(place) : painting(place, tool);
}

function pinch(from, to, other) {
  const [before, after] = [middle(from, other), middle(to, other)];
  viewport.zoom((distance(to, other) + 1) / (distance(from, other) + 1), before);
  viewport.pan(after[0] - before[0], after[1] - before[1]);
}

export function watchPointers(pane) {
  const places = new Map();
  let [gesture, penDown] = [null, false];
  const placeOf = (event) => {
    const { left, top } = pane.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };

  pane.onpointerdown = (event) => {
    if (!store.state || store.opening || penDown || event.button === 2) return;
    if (event.pointerType === "pen") {
      penDown = penInUse = true;
      places.clear();
    }
    pane.setPointerCapture(event.pointerId);
    places.set(event.pointerId, placeOf(event));
    update({ drawing: null, problem: "" });
    gesture = places.size > 1 ? moving() : begin(event, placeOf(event));
  };

  pane.onpointermove = (event) => {
    const from = places.get(event.pointerId);
    if (!from) return;
    const other = [...places.values()].find((place) => place !== from);
    places.set(event.pointerId, placeOf(event));
    if (other) pinch(from, placeOf(event), other);
    else gesture.move(placeOf(event), from);
  };

  pane.onpointerup = pane.onpointercancel = (event) => {
    if (!places.delete(event.pointerId)) return;
    penDown = false;
    if (event.type === "pointerup") gesture.end();
    update({ drawing: null });
  };

  pane.onwheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    // A trackpad's pinch arrives as small steps of the wheel with Ctrl held.
    const steps = Math.min(Math.max(pixels * (event.ctrlKey ? 5 : 1), -200), 200);
    viewport.zoom(Math.exp(-steps / 500), placeOf(event));
  };
  pane.oncontextmenu = (event) => event.preventDefault();
}
