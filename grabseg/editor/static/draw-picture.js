// Drawing the photo or the composite in each view, in the picture's own coordinates.

import { colour, current, store } from "./store.js";
import { viewport } from "./viewport.js";

const OBJECT_OUTLINE = "#fff";
const DOUBT_COLOUR = "#ffb020";
const CHECK = 10;
const TINT = 0.16;

const checks = new OffscreenCanvas(2 * CHECK, 2 * CHECK);
const tile = checks.getContext("2d");
tile.fillStyle = "#fff";
tile.fillRect(0, 0, 2 * CHECK, 2 * CHECK);
tile.fillStyle = "#d9dbe0";
for (const corner of [0, CHECK]) tile.fillRect(corner, corner, CHECK, CHECK);

const whole = () => [0, 0, current().width, current().height];

function checkerboard(context, [x, y, width, height]) {
  const inset = 1 / viewport.scale; // Or it would show through the soft rim of what covers it.
  const pattern = context.createPattern(checks, "repeat");
  pattern.setTransform(context.getTransform().inverse().scale(devicePixelRatio));
  context.fillStyle = pattern;
  context.fillRect(x + inset, y + inset, width - 2 * inset, height - 2 * inset);
}

/** A bitmap on a checkerboard. Close up, real pixels are shown as squares. */
function cover(context, { bitmap, box }) {
  checkerboard(context, box);
  context.imageSmoothingEnabled = bitmap.width < box[2] || viewport.scale < 4;
  context.drawImage(bitmap, ...box);
  context.imageSmoothingEnabled = true;
}

function layer(context, draft, detail) {
  if (String(detail?.box) !== String(whole())) cover(context, { bitmap: draft, box: whole() });
  if (detail) cover(context, detail);
}

function source(context) {
  layer(context, store.sources.get(store.frame), store.details.source);
}

function shade(context, style, path = new Path2D()) {
  const outside = new Path2D(path);
  const rim = 1 / viewport.scale;
  outside.rect(-rim, -rim, current().width + 2 * rim, current().height + 2 * rim);
  context.fillStyle = style;
  context.fill(outside, "evenodd");
}

function outline(context, path, style, width = 1.5) {
  context.lineJoin = "bevel";
  context.lineWidth = width / viewport.scale;
  context.strokeStyle = style;
  context.stroke(path);
}

/** Each region lined with its colour on the inside, so that both sides of a boundary show. */
function regions(context, tint) {
  for (const [label, path] of store.outlines) {
    context.save();
    context.clip(path, "evenodd");
    outline(context, path, colour(label), 2.5);
    context.globalAlpha = tint(label);
    if (context.globalAlpha) shade(context, colour(label));
    context.restore();
  }
}

/** One path round all that the cut-out shows. */
function cutPath() {
  const path = new Path2D();
  for (const [label, part] of store.outlines)
    if (store.state.shown.includes(label)) path.addPath(part);
  return path;
}

export const painters = {
  outline(context) {
    source(context);
    if (store.state.regions) return regions(context, () => TINT);
    if (!store.outlines.size) return;
    shade(context, "#0b0c10a0", cutPath());
    outline(context, cutPath(), OBJECT_OUTLINE);
  },

  cutout(context) {
    if (!store.outlines.size) return source(context);
    checkerboard(context, whole());
    context.save();
    context.clip(cutPath(), "evenodd");
    source(context);
    context.restore();
    if (store.details.result) cover(context, store.details.result);
  },

  doubt(context) {
    source(context);
    if (!store.doubt || !store.outlines.size) return;
    context.globalCompositeOperation = "saturation";
    shade(context, "#888");
    context.globalCompositeOperation = "source-over";
    shade(context, "#0009");
    const tinted = new OffscreenCanvas(store.doubt.width, store.doubt.height).getContext("2d");
    tinted.drawImage(store.doubt, 0, 0);
    tinted.globalCompositeOperation = "multiply";
    tinted.fillStyle = DOUBT_COLOUR;
    tinted.fillRect(0, 0, store.doubt.width, store.doubt.height);
    context.globalCompositeOperation = "screen";
    context.drawImage(tinted.canvas, ...whole());
    context.globalCompositeOperation = "source-over";
    outline(context, cutPath(), OBJECT_OUTLINE);
  },

  composite(context) {
    layer(context, store.result, store.details.result);
  },

  seams(context) {
    painters.composite(context);
    regions(context, (label) => (label === store.frame + 1 ? TINT / 2 : 0));
  },

  frame(context) {
    source(context);
    const taken = store.outlines.get(store.frame + 1);
    if (taken && store.view === "seams") outline(context, taken, colour(store.frame + 1));
  },
};
