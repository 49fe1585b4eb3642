// Saving, and the dialog that says what was written.

import { byId, element } from "./dom.js";
import { store } from "./store.js";
import { save } from "./work.js";

function report({ files, render, edit }) {
  const kinds = {
    result: store.montage ? "Composite" : "Cut-out",
    labels: "Label map",
    scribbles: "Strokes",
    commands: "These commands",
  };
  const written = Object.keys(kinds).filter((kind) => kind in files);
  byId("files").replaceChildren(
    ...written.flatMap((kind) => [element("dt", {}, kinds[kind]), element("dd", {}, files[kind])]),
  );
  for (const [id, command] of [
    ["render-command", render],
    ["edit-command", edit],
  ]) {
    const copy = byId(id).nextElementSibling;
    byId(id).textContent = command;
    copy.textContent = "Copy";
    copy.onclick = () =>
      navigator.clipboard.writeText(command).then(() => (copy.textContent = "Copied"));
  }
  byId("saved").showModal();
}

export const saveAndReport = () => save(report);
