// A file that is dropped anywhere, or chosen, goes to the Data page.

import { go, here } from "../address.js";
import { h } from "../dom.js";

const offers = new EventTarget();
let waiting;

function offer(file) {
  if (!file) return;
  waiting = file;
  if (here().path === "/data") offers.dispatchEvent(new Event("file"));
  else go("#/data");
}

/** Call `take` with the file that is waiting, if one is, and with each that comes until the page is left. */
export function onFile(signal, take) {
  const hand = () => {
    if (waiting) take(waiting);
    waiting = null;
  };
  offers.addEventListener("file", hand, { signal });
  queueMicrotask(hand); // once the page is in the document
}

export function dropZone() {
  const onchange = () => {
    offer(chooser.files[0]);
    chooser.value = ""; // so that the same file can be chosen again once it is mended
  };
  const chooser = h("input.unseen", { type: "file", onchange });
  const formats = h("span.muted", "CSV, JSON lines, Parquet or a spreadsheet");
  return h("label.drop", chooser, h("strong", "Drop a file here, or choose one"), formats);
}

export function acceptDrops() {
  const handle = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault(); // or the file would replace the page
    document.body.classList.toggle("dragging", event.type === "dragover");
    if (event.type === "drop") offer(event.dataTransfer.files[0]);
  };
  for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, handle);
}
