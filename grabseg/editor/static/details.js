// Strokes are answered on a draft. In each pause, this replaces it by what would be saved.

import * as api from "./api.js";
import { pathsOf } from "./paths.js";
import { current, store, update } from "./store.js";
import { viewport } from "./viewport.js";
import { documentPath, stepPath } from "./work.js";

const PAUSE_MS = 500;

let timer;
let fetching = false;

export function watchForPause() {
  clearTimeout(timer);
  timer = setTimeout(fetchNext, PAUSE_MS);
}

/** The first thing on the screen that could be sharper: a function that fetches the change. */
function nextDetail() {
  const { state, details, frame } = store;
  const reduced = state.outlines.width * state.outlines.height < current().width * current().height;
  const box = viewport.visible();
  if (!box) return null;
  const view = [...box, Math.ceil(box[2] * viewport.scale * devicePixelRatio)].join();
  const part = (name, path) => async () => {
    const bitmap = await api.picture(`${path}?view=${view}`);
    return { details: { ...store.details, [name]: { bitmap, box, view } } };
  };
  if (reduced && details.source?.view !== view)
    return part("source", `${documentPath()}/sources/${frame}`);
  if (reduced && !details.outlined) {
    return async () => {
      const outlines = pathsOf(await api.get(`${stepPath()}/outlines`), current());
      return { outlines, details: { ...store.details, outlined: true } };
    };
  }
  const showsResult = store.montage ? reduced : store.view === "cutout" && store.outlines.size;
  return showsResult && details.result?.view !== view
    ? part("result", `${stepPath()}/result`)
    : null;
}

async function fetchNext() {
  if (fetching || !store.state || store.waiting || store.drawing || store.problem) return;
  const { state, frame } = store;
  const fetchDetail = nextDetail();
  if (!fetchDetail) return;
  fetching = true;
  const changes = await fetchDetail().catch((error) => ({ problem: error.message }));
  fetching = false;
  if (state !== store.state || frame !== store.frame) return watchForPause();
  update(changes);
  fetchNext();
}
