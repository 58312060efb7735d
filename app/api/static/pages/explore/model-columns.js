// Two lists whose models can be switched, to compare them side by side.

import { remember } from "../../address.js";
import { region } from "../../loading.js";
import { card } from "../../parts/blocks.js";
import { choice } from "../../parts/controls.js";

/**
 * The default's list and the best other model's, unless the address names others. `able` are the models that can
 * answer, and `build(model)` fetches one's list; "" is the default. Returns the `cards`, and the `models()` shown.
 */
export function modelColumns(title, { query, live, able, build, onchange }) {
  const quality = (name) => live?.models[name]?.metrics.ndcg ?? -1;
  const names = able.toSorted((a, b) => quality(b) - quality(a));
  const selects = [];

  function column(title, key, usual) {
    const list = region();
    const asked = query.get(key) === "default" ? "" : query.get(key);
    const first = ["", ...names].includes(asked) ? asked : usual;
    const select = choice([["", "default"], ...names], first, { ariaLabel: `Model of “${title}”` });
    const load = () => list.load(() => build(select.value));
    select.onchange = () => {
      remember({ [key]: select.value || "default" });
      load();
      onchange?.();
    };
    load();
    selects.push(select);
    return card(title, live && select, list);
  }

  const rival = live && names.length > 1 && names.find((name) => name !== live.list_model);
  return {
    cards: [column(title, "model", ""), rival && column("Compare with", "versus", rival)],
    models: () => [...new Set(selects.map((select) => select.value))],
  };
}
