// Waiting, failing and refreshing, the same on every page.

import { NO_ANSWER } from "./api.js";
import { fill, h } from "./dom.js";
import { capital } from "./format.js";
import { notice } from "./parts/blocks.js";

const PATIENCE = 8000; // milliseconds before a request with no answer is reported

export const placeholder = () => h("div.placeholder", { role: "status", ariaLabel: "Loading" }, h("i"), h("i"), h("i"));

export const failure = (error, ...more) => notice("bad", capital(error.message), more);

const overdue = () => notice("bad", NO_ANSWER, h("span.muted", "Still waiting."));

/** Show the outcome of something that the user did, and bring it on screen. */
export function announce(element, ...content) {
  fill(element, content);
  element.scrollIntoView({ block: "nearest" });
}

/**
 * Returns `act(request)`, which makes a handler for a control. The handler runs the request, shows in `outcome` its
 * error or any element that it returns, and then calls `after`. It ignores a second click while the first is under way.
 */
export function actions(outcome, after = () => {}) {
  return (request) => {
    let busy = false;
    return async (event) => {
      event?.preventDefault();
      if (busy) return;
      busy = true;
      const result = await request().catch(failure);
      busy = false;
      announce(outcome, result instanceof Element && result);
      await after();
    };
  };
}

/** An element whose content is fetched. `load(build)` shows what `build` resolves to, unless a later load has begun. */
export function region(selector = "div") {
  const element = h(selector);
  let latest;
  element.load = async (build) => {
    const mine = (latest = Symbol());
    element.ariaBusy = "true";
    if (!element.firstChild) element.append(placeholder());
    const again = h("button", { onclick: () => element.load(build) }, "Try again");
    const alarm = setTimeout(() => mine === latest && fill(element, overdue()), PATIENCE);
    const content = await build().catch((error) => failure(error, again));
    clearTimeout(alarm);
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
 * Run `refresh` until the page is left; it may return how long to wait. Errors and hangs are shown in `faults`.
 * Two slow answers in a row stretch the wait, so that an open dashboard never keeps a large store busy.
 * Returns a function that refreshes at once.
 */
export function poll(signal, faults, refresh, wait = 3000) {
  let timer, shown;
  let tookBefore = 0;
  let running = Promise.resolve();
  const report = (message, build) => {
    if (message !== shown) fill(faults, message && build());
    shown = message;
  };
  const once = async () => {
    clearTimeout(timer);
    if (signal.aborted) return;
    const started = performance.now();
    const alarm = setTimeout(() => report("overdue", overdue), PATIENCE + 2 * tookBefore);
    let next, fault;
    try {
      if (!document.hidden) next = await refresh();
    } catch (error) {
      fault = error;
    }
    clearTimeout(alarm);
    report(fault?.message, () => failure(fault, h("span.muted", "Trying again.")));
    const took = fault ? 0 : performance.now() - started;
    timer = setTimeout(now, Math.max(next ?? wait, 5 * Math.min(took, tookBefore)));
    tookBefore = took;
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
