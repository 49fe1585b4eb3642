// Drawing boxes and strokes, in the picture's own coordinates.

import { colour, current, store } from "./store.js";
import { viewport } from "./viewport.js";

function drawBox(context, box) {
  context.lineWidth = 2 / viewport.scale;
  for (const [style, dashes] of [
    ["#000", []],
    ["#fff", [7, 6]],
  ]) {
    context.strokeStyle = style;
    context.setLineDash(dashes.map((length) => length / viewport.scale));
    context.strokeRect(...box);
  }
}

function drawStroke(context, { label, radius, points }) {
  context.strokeStyle = colour(label);
  context.lineWidth = 2 * radius;
  context.beginPath();
  context.moveTo(points[0], points[1]);
  for (let i = 0; i < points.length; i += 2) context.lineTo(points[i], points[i + 1]);
  context.stroke();
}

/** The marks that are not yet answered, over the earlier ones if those are wanted. */
export function drawMarks(context, withEarlier) {
  const { boxes, strokes, underlay } = withEarlier ? store.state : { boxes: [], strokes: [] };
  const fresh = [...store.pending, store.drawing];
  const ofKind = (kind) => fresh.map((mark) => mark?.[kind]).filter(Boolean);
  context.save();
  context.beginPath();
  context.rect(0, 0, current().width, current().height);
  context.clip();
  context.lineCap = context.lineJoin = "round";
  for (const [label, path] of underlay ?? []) {
    context.fillStyle = colour(label);
    context.fill(path, "evenodd");
  }
  for (const stroke of [...strokes, ...ofKind("stroke")]) drawStroke(context, stroke);
  context.restore();
  for (const box of [...boxes, ...ofKind("box")]) drawBox(context, box);
}
