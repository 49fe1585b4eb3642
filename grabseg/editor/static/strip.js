// The strip of photos, or of a montage's frames.

import { byId, element, press } from "./dom.js";
import { colour, listen, store } from "./store.js";
import { chooseFrame, open } from "./work.js";

const BADGES = { untouched: "", unsaved: "Edited", saved: "Saved" };

const names = () => store.documents.flatMap((document) => document.names);
const chosen = () => (store.montage ? store.frame : store.index);

/** Go to a picture of the strip, if there is one at that place. */
export function choosePicture(place) {
  if (place >= 0 && place < names().length) (store.montage ? chooseFrame : open)(place);
}

export function stepPicture(step) {
  choosePicture(chosen() + step);
}

function pictureButton(name, place) {
  const src = store.montage ? `documents/0/thumbnails/${place}` : `documents/${place}/thumbnails/0`;
  const onerror = ({ target }) => (target.style.visibility = "hidden");
  const button = element(
    "button",
    { title: name, onclick: () => choosePicture(place) },
    element("img", { loading: "lazy", src, alt: "", draggable: false, onerror }),
    element("span", { className: "badge" }),
    element("span", { className: "name" }, name),
  );
  if (store.montage) button.style.setProperty("--colour", colour(place + 1));
  return button;
}

export function setUpStrip() {
  if (names().length < 2) return;
  const buttons = names().map(pictureButton);
  let shown = "";
  byId("strip").append(...buttons);
  byId("strip").hidden = false;
  listen(() => {
    const badges = buttons.map((_, place) =>
      store.montage ? place + 1 : BADGES[store.documents[place].status],
    );
    if (shown === String([chosen(), badges])) return;
    shown = String([chosen(), badges]);
    buttons.forEach((button, place) => {
      press(button, place === chosen());
      button.querySelector(".badge").textContent = badges[place];
    });
    buttons[chosen()].scrollIntoView({ block: "nearest", inline: "nearest" });
  });
}
