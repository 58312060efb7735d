// All the settings of one scenario.

import { fill, h } from "../../dom.js";
import { card } from "../../parts/blocks.js";
import {
  checkEditor,
  choiceEditor,
  fieldsOf,
  itemsEditor,
  namesEditor,
  numberEditor,
  readAll,
} from "../../parts/editors.js";
import { boostsEditor, capsEditor, pinsEditor, whereEditor } from "./rules.js";

const SHARE = { min: 0, max: 1, placeholder: "0 to 1" };

/** An editor of `settings`. `bases` describes the built-in scenarios by name, and `models` are those served. */
export function scenarioForm(settings, bases, models) {
  const named = [...new Set([...models, settings.model].filter(Boolean))];
  const editors = {
    base: choiceEditor("Starts from", [...bases.keys()], settings.base),
    model: choiceEditor("Model", [["", "default"], ...named], settings.model),
    n: numberEditor("Length", settings.n, { min: 1, step: 1, placeholder: "10" }),
    diversity: numberEditor("Diversity", settings.diversity, SHARE),
    explore: numberEditor("Share to explore", settings.explore, SHARE),
    fields: namesEditor("Attributes to return", settings.fields),
    include_seen: checkEditor("Keep items that the user has met", settings.include_seen),
    explain: checkEditor("Give reasons", settings.explain),
    category: namesEditor("Only these categories", settings.category),
    exclude_category: namesEditor("Not these categories", settings.exclude_category),
    candidates: itemsEditor("Only these items", settings.candidates ?? []),
    exclude: itemsEditor("Not these items", settings.exclude),
    described_only: checkEditor("Only items that the catalogue describes", settings.described_only),
    where: whereEditor(settings.where),
    boost: boostsEditor(settings.boost),
    pin: pinsEditor(settings.pin),
    cap: capsEditor(settings.cap),
  };
  const row = (...names) => fieldsOf(...names.map((name) => editors[name]));
  const about = h("p.muted");
  editors.base.control.onchange = () => fill(about, bases.get(editors.base.read()).description);
  editors.base.control.onchange();

  const checks = h("div.line.apart", editors.include_seen.element, editors.explain.element);
  const element = [
    card("List", about, row("base", "model", "n", "diversity", "explore", "fields"), checks),
    card(
      "Filters",
      "No rule brings back an item that fails one.",
      row("category", "exclude_category"),
      row("candidates", "exclude"),
      editors.where.element,
      editors.described_only.element,
    ),
    card("Boosts", "A factor above 1 lifts, and below 1 sinks.", editors.boost.element),
    card("Pins", "Dates are in UTC. A rule ends as its Until day begins.", editors.pin.element),
    card("Caps", "The most items that may share a value.", editors.cap.element),
  ];
  // An option that has no control, such as `offset`, stays as it is.
  const others = Object.fromEntries(Object.entries(settings).filter(([name]) => !(name in editors)));
  return { element, read: () => ({ ...others, ...readAll(editors) }) };
}
