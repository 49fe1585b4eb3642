// The column of tools.

import { byId, element, icon, press } from "./dom.js";
import { colour, current, listen, store, update } from "./store.js";

const FIRST_REGION = 3;

/** Each tool as [what it sets, icon, name, tooltip]. */
function tools() {
  const move = ["move", "move", "Move", "Drag the picture (M, or hold Space)"];
  if (store.montage) {
    return [[store.frame + 1, "brush", "Take", "Paint what to take from the chosen frame"], move];
  }
  const labels = Array.from({ length: current().labelCount }, (_, i) => i + 1).slice(
    FIRST_REGION - 1,
  );
  const inUse = (label) =>
    label === store.tool || (store.state?.regions && store.outlines.has(label));
  const unused = labels.find((label) => !inUse(label));
  return [
    ["box", "box", "Box", "Drag a box around an object (B)"],
    [1, "brush", "Object", "Paint what to keep (1)"],
    [2, "brush", "Background", "Paint what to remove (2)"],
    ...labels
      .filter(inUse)
      .map((label) => [label, "brush", `Region ${label}`, `Paint this region (${label})`]),
    ...(unused
      ? [[unused, "plus", "New region", `Split the photo into more regions (${unused})`]]
      : []),
    move,
  ];
}

function toolButton([tool, picture, name, title]) {
  const button = element(
    "button",
    { className: "tool", title, onclick: () => update({ tool }) },
    icon(picture),
    name,
  );
  if (picture === "brush") button.style.setProperty("--colour", colour(tool));
  return button;
}

export function setUpTools() {
  let listed = "";
  listen(() => {
    const wanted = tools();
    if (listed !== String(wanted)) byId("tools").replaceChildren(...wanted.map(toolButton));
    listed = String(wanted);
    wanted.forEach(([tool], i) => {
      const button = byId("tools").children[i];
      press(button, tool === store.tool);
      button.disabled = tool === "box" && Boolean(store.state?.regions);
    });
  });
}
