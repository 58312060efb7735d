// One scenario: its form, with a preview beside it. Unsaved changes live in the address.

import { go, remember, showAgain } from "../../address.js";
import { path, put, remove } from "../../api.js";
import { fill, h } from "../../dom.js";
import { actions } from "../../loading.js";
import { badge, notice } from "../../parts/blocks.js";
import { scenarioForm } from "./form.js";
import { preview } from "./preview.js";

const PAUSE = 250; // after a key, before the preview follows

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** The settings that differ, with null for one that was taken away. */
const differences = (from, to) =>
  Object.fromEntries(
    Object.keys({ ...from, ...to })
      .filter((name) => !same(from[name], to[name]))
      .map((name) => [name, to[name] ?? null]),
  );

const amended = (settings, changes) =>
  Object.fromEntries(Object.entries({ ...settings, ...changes }).filter(([, value]) => value !== null));

/** `scenario` is as the API lists it, and `bases` describes the built-in ones by name. */
export function editor(signal, query, scenario, bases, models) {
  let { name, built_in, stored, description, about_item, ...settings } = scenario;
  let saved = scenarioForm(settings, bases, models).read(); // as a form spells it, so that the two compare
  const form = scenarioForm(amended(saved, JSON.parse(query.get("draft"))), bases, models);
  const [lists, outcome, state] = [preview(query, bases), h("div.stack"), h("span")];
  const url = path`admin/scenarios/${name}`;
  const act = actions(outcome);
  let timer;

  function sides() {
    const draft = form.read();
    const changes = differences(saved, draft);
    const edited = Object.keys(changes).length > 0;
    remember({ draft: edited ? JSON.stringify(changes) : null });
    fill(state, (edited || !(stored || built_in)) && badge("not saved", "warn"));
    discard.hidden = !edited;
    removal.hidden = !stored;
    const before =
      edited && stored
        ? { title: "Before: as saved", settings: saved }
        : { title: `Before: plain ${draft.base}`, settings: { base: draft.base, n: draft.n } };
    return [before, { title: edited ? "After: with your changes" : "After: with these settings", settings: draft }];
  }
  const update = () => signal.aborted || lists.show(sides);
  const oninput = (event) => {
    if (event.target.role === "combobox") return; // a search is no change yet
    clearTimeout(timer);
    timer = setTimeout(update, PAUSE);
    fill(outcome);
  };

  const onsubmit = act(async () => {
    const draft = form.read();
    await put(url, draft);
    [saved, stored] = [draft, true];
    update();
    return notice("good", `Saved. Requests for scenario=${name} get this list from now on.`);
  });
  const forget = () => {
    remember({ draft: null });
    showAgain();
  };
  const erase = act(async () => {
    if (!confirm(built_in ? `Return ${name} to its defaults?` : `Delete ${name}? Requests for it will fail.`)) return;
    await remove(url);
    go("#/scenarios");
  });
  const discard = h("button", { type: "button", onclick: forget }, "Discard changes");
  const removal = h("button", { type: "button", onclick: erase }, built_in ? "Reset" : "Delete");
  const bar = h("div.card.save-bar", outcome, h("div.line", removal, discard, state, h("button.primary", "Save")));
  update();

  return h("div.columns.editor", h("form.stack", { oninput, onsubmit }, form.element, bar), lists.element);
}
