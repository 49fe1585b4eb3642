// Which part of the picture the panes show: screen = picture * scale + (x, y).

import { current, update } from "./store.js";

const MARGIN = 20;
const MAX_SCALE = 32;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export const viewport = {
  width: 1,
  height: 1,
  scale: 1,
  x: 0,
  y: 0,
  fitted: true,

  get fittingScale() {
    const { width, height } = current();
    const room = [this.width, this.height].map((side) => Math.max(side - 2 * MARGIN, 1));
    return Math.min(room[0] / width, room[1] / height, MAX_SCALE);
  },

  fit() {
    this.scale = this.fittingScale;
    this.x = (this.width - current().width * this.scale) / 2;
    this.y = (this.height - current().height * this.scale) / 2;
    this.fitted = true;
  },

  /** The picture always reaches the middle of the pane, so that it cannot get lost. */
  pan(dx, dy) {
    this.x = clamp(this.x + dx, this.width / 2 - current().width * this.scale, this.width / 2);
    this.y = clamp(this.y + dy, this.height / 2 - current().height * this.scale, this.height / 2);
    this.fitted = false;
    update();
  },

  zoom(factor, [x, y] = [this.width / 2, this.height / 2]) {
    const scale = clamp(this.scale * factor, Math.min(this.fittingScale / 2, 1), MAX_SCALE);
    const growth = scale / this.scale - 1;
    this.scale = scale;
    this.pan((this.x - x) * growth, (this.y - y) * growth);
  },

  toPicture([x, y]) {
    return [(x - this.x) / this.scale, (y - this.y) / this.scale];
  },

  /** The whole pixels of the picture between two of its points as x, y, width, height, or null. */
  boxBetween(...corners) {
    const [[left, right], [top, bottom]] = [current().width, current().height].map((size, axis) => {
      const ends = corners.map((corner) => clamp(corner[axis], 0, size));
      return [Math.floor(Math.min(...ends)), Math.ceil(Math.max(...ends))];
    });
    return right > left && bottom > top ? [left, top, right - left, bottom - top] : null;
  },

  visible() {
    return this.boxBetween(this.toPicture([0, 0]), this.toPicture([this.width, this.height]));
  },
};
