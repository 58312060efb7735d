// Retrains and imports under way.

import { h } from "../dom.js";
import { capital, percent } from "../format.js";
import { badge } from "./blocks.js";

export const TONES = { succeeded: "good", rejected: "warn", failed: "bad" };

export const status = (job) => badge(job.status, TONES[job.status]);

export const isOpen = (job) => job.status === "queued" || job.status === "running";

export function progress(job) {
  const stage = job.status === "queued" ? "Waiting for a worker" : capital(job.stage ?? "starting");
  const bar = h("progress", { max: 1, value: job.progress, ariaLabel: `Progress of the ${job.kind}` });
  return h("div.progress", h("div", h("span", stage), h("span.muted", percent(job.progress))), bar);
}

/** A bar for work whose end cannot be told. */
export const waiting = (text) => h("div.progress", h("div", text), h("progress", { ariaLabel: text }));
