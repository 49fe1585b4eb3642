// Everything that changes the work. Requests go one after another, in the order they were made.

import * as api from "./api.js";
import { pathsOf } from "./paths.js";
import { current, store, update } from "./store.js";

const FRAMES_KEPT = 12;

let queue = Promise.resolve();

export const documentPath = () => `documents/${store.index}`;
export const stepPath = (state = store.state) => `${documentPath()}/steps/${state.step}`;

/** Run a task after those before it, and apply the changes that it returns. */
function enqueue(task, changes = {}) {
  update({ ...changes, waiting: store.waiting + 1, problem: "" });
  queue = queue
    .then(task)
    .catch((error) => ({ problem: error.message }))
    .then((outcome) => update({ ...outcome, waiting: store.waiting - 1 }));
}

/** All that is needed to show a step, fetched first so that it appears at once. */
async function showing(state) {
  const result = store.montage ? await api.picture(`${stepPath(state)}/result`) : null;
  const doubt = store.view === "doubt" ? await api.picture(`${stepPath(state)}/doubt`) : null;
  const underlay = state.underlay && pathsOf(state.underlay, current());
  current().status = state.status;
  return {
    state: { ...state, underlay },
    result,
    doubt,
    outlines: pathsOf(state.outlines, current()),
    details: { source: store.details.source },
  };
}

async function withSource(frame) {
  const bitmap =
    store.sources.get(frame) ?? (await api.picture(`${documentPath()}/sources/${frame}`));
  return new Map([...store.sources, [frame, bitmap]].slice(-FRAMES_KEPT));
}

export function open(index) {
  store.opening += 1;
  enqueue(async () => {
    store.opening -= 1;
    Object.assign(store, { index, state: null, sources: new Map(), details: {} });
    history.replaceState(null, "", `#${index + 1}`);
    const changes = await showing(await api.get(documentPath()));
    const fresh = !store.montage && !changes.outlines.size;
    const tool = fresh ? "box" : store.montage ? store.frame + 1 : 1;
    return { ...changes, tool, sources: await withSource(store.frame) };
  });
}

export function chooseFrame(frame) {
  enqueue(
    async () => ({
      frame,
      sources: await withSource(frame),
      details: { result: store.details.result },
    }),
    { tool: frame + 1 },
  );
}

export function chooseView(view) {
  const needsDoubt = () => view === "doubt" && store.state && !store.doubt;
  enqueue(async () => (needsDoubt() ? { doubt: await api.picture(`${stepPath()}/doubt`) } : {}), {
    view,
  });
}

export function addMark(mark) {
  const send = async () => {
    try {
      return await showing(await api.post(`${documentPath()}/mark`, mark));
    } finally {
      store.pending = store.pending.slice(1);
    }
  };
  enqueue(send, { pending: [...store.pending, mark], drawing: null });
}

/** Undo, redo or clear. */
export function act(action) {
  enqueue(async () => {
    const changes = await showing(await api.post(`${documentPath()}/${action}`));
    return store.montage || changes.state.strokes.length || changes.outlines.size
      ? changes
      : { ...changes, tool: "box" };
  });
}

export function save(onSaved) {
  enqueue(async () => {
    const report = await api.post(`${stepPath()}/save`);
    current().status = "saved";
    onSaved(report);
  });
}
