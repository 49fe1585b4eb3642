// Starts the page.

import * as api from "./api.js";
import { setUpBars, views } from "./bars.js";
import { watchForPause } from "./details.js";
import { setUpKeys } from "./keys.js";
import { setUpStage } from "./stage.js";
import { listen, store } from "./store.js";
import { setUpStrip } from "./strip.js";
import { setUpTools } from "./tools.js";
import { open } from "./work.js";

Object.assign(store, await api.get("documents"));
store.view = Object.keys(views())[0];
document.body.classList.add(store.montage ? "montage" : "cutting");

setUpStage();
setUpBars();
setUpTools();
setUpStrip();
setUpKeys();
listen(watchForPause);

const remembered = Number(location.hash.slice(1)) - 1;
open(remembered in store.documents ? remembered : 0);
