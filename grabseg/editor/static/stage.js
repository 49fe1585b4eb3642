// The panes: one for a photo, or a frame beside the composite. They share one viewport.

import { byId, element } from "./dom.js";
import { drawMarks } from "./draw-marks.js";
import { painters } from "./draw-picture.js";
import { watchPointers } from "./gestures.js";
import { activeTool, colour, current, listen, store, update } from "./store.js";
import { viewport } from "./viewport.js";

class Pane {
  constructor(showsFrame) {
    this.showsFrame = showsFrame;
    this.picture = element("canvas", { className: "picture" });
    this.marks = element("canvas", { className: "marks" });
    this.caption = element("p", { className: "caption" });
    this.ring = element("div", { className: "ring", hidden: true });
    this.element = element(
      "div",
      { className: "pane" },
      this.picture,
      this.marks,
      this.caption,
      this.ring,
    );
    this.drawnFrom = [];
    watchPointers(this.element);
  }

  draw() {
    const { state, sources, frame, outlines, details, doubt, view } = store;
    const { width, height, scale, x, y } = viewport;
    const marks = cleared(this.marks);
    if (state)
      drawMarks(
        marks,
        store.showMarks && (this.showsFrame || !["cutout", "composite"].includes(view)),
      );
    // While a stroke is painted only the marks change, and the picture takes longer to draw.
    const from = [
      state,
      sources,
      frame,
      outlines,
      details,
      doubt,
      view,
      width,
      height,
      scale,
      x,
      y,
    ];
    if (from.every((value, i) => value === this.drawnFrom[i])) return;
    this.drawnFrom = from;
    const picture = cleared(this.picture);
    if (state) painters[this.showsFrame ? "frame" : view](picture);
    if (!store.montage) return;
    this.caption.textContent = this.showsFrame
      ? `Frame ${frame + 1}: ${current().names[frame]}`
      : "Composite";
  }

  /** Show the brush at a place of the pane, or nowhere. */
  drawRing(place) {
    const tool = activeTool();
    this.ring.hidden = !place || typeof tool !== "number";
    if (this.ring.hidden) return;
    const size = `${2 * store.radius}px`;
    Object.assign(this.ring.style, {
      left: `${place[0]}px`,
      top: `${place[1]}px`,
      width: size,
      height: size,
    });
    this.ring.style.setProperty("--colour", colour(tool));
  }
}

/** A canvas's context, blank, at the screen's resolution and in the picture's coordinates. */
function cleared(canvas) {
  const [width, height] = [viewport.width, viewport.height].map((side) =>
    Math.round(side * devicePixelRatio),
  );
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.translate(viewport.x, viewport.y);
  context.scale(viewport.scale, viewport.scale);
  return context;
}

/** Two panes go side by side or one above the other, whichever shows the picture larger. */
function arrange(holder, pane) {
  const [across, down] = [
    holder.clientWidth / current().width,
    holder.clientHeight / current().height,
  ];
  holder.classList.toggle("stacked", Math.min(across, down / 2) > Math.min(across / 2, down));
  const { width, height } = pane.getBoundingClientRect();
  Object.assign(viewport, { width, height });
  update();
}

export function setUpStage() {
  const holder = byId("panes");
  const panes = store.montage ? [new Pane(true), new Pane(false)] : [new Pane(false)];
  let [scheduled, shown, pointer] = [false, null, null];
  const drawRings = () => panes.forEach((pane) => pane.drawRing(pointer));
  holder.append(...panes.map((pane) => pane.element));
  holder.onpointermove = holder.onpointerleave = (event) => {
    pointer = event.type === "pointermove" &&
      event.pointerType !== "touch" && [event.offsetX, event.offsetY];
    drawRings();
  };
  listen(() => {
    if (viewport.fitted || shown !== current()) viewport.fit();
    shown = current();
    if (scheduled) return;
    scheduled = true;
    requestAnimationFrame(() => {
      scheduled = false;
      for (const pane of panes) pane.draw();
      drawRings();
      holder.parentElement.ariaBusy = store.waiting > 0;
    });
  });
  new ResizeObserver(() => arrange(holder, panes[0].element)).observe(holder);
}
