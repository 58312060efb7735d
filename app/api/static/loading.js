// Waiting, failing and refreshing, the same on every page.

import { fill, h } from "./dom.js";
import { capital } from "./format.js";
import { notice } from "./parts/blocks.js";

export const placeholder = () => h("div.placeholder", { role: "status", ariaLabel: "Loading" }, h("i"), h("i"), h("i"));

export const failure = (error, ...more) => notice("bad", capital(error.message), more);

/** An element whose content is fetched. `load(build)` shows what `build` resolves to, unless a later load has begun. */
export function region(selector = "div") {
  const element = h(selector);
  let latest;
  element.load = async (build) => {
    const mine = (latest = Symbol());
    element.ariaBusy = "true";
    if (!element.firstChild) element.append(placeholder());
    const again = h("button", { onclick: () => element.load(build) }, "Try again");
    const content = await build().catch((error) => failure(error, again));
    if (mine !== latest) return;
    fill(element, content);
    element.ariaBusy = "false";
  };
  return element;
}

export const loaded = (build, selector) => {
  const element = region(selector);
  element.load(build);
  return element;
};

/**
 * Run `refresh` until the page is left; it may return how long to wait. Errors are shown in `faults`.
 * A slow answer stretches the wait, so that an open dashboard never keeps a large store busy.
 * Returns a function that refreshes at once.
 */
export function poll(signal, faults, refresh, wait = 3000) {
  let timer, shown;
  let running = Promise.resolve();
  const once = async () => {
    clearTimeout(timer);
    if (signal.aborted) return;
    const started = performance.now();
    let next, fault;
    try {
      if (!document.hidden) next = await refresh();
    } catch (error) {
      fault = error;
    }
    if (fault?.message !== shown) fill(faults, fault && failure(fault, h("span.muted", "Trying again.")));
    shown = fault?.message;
    timer = setTimeout(now, Math.max(next ?? wait, fault ? 0 : 5 * (performance.now() - started)));
  };
  const now = () => (running = running.then(once));
  document.addEventListener("visibilitychange", now, { signal });
  now();
  return now;
}

/** Wraps `draw` so that it runs only when its arguments differ from the last time's: selections and tooltips survive. */
export function onChange(draw) {
  let last;
  return async (...values) => {
    const state = JSON.stringify(values);
    if (state !== last) await draw(...values);
    last = state;
  };
}
