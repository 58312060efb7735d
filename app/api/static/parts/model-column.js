// A list whose model can be switched, so that two of them compare models side by side.

import { h } from "../dom.js";
import { region } from "../loading.js";
import { card } from "./blocks.js";

/** The models that `model=` can name, best at lists first. */
function served(live) {
  const reports = Object.entries(live?.models ?? {}).filter(([, report]) => report.served !== false);
  return reports.sort(([, a], [, b]) => (b.metrics.ndcg ?? -1) - (a.metrics.ndcg ?? -1)).map(([name]) => name);
}

function column(title, live, first, build) {
  const list = region();
  const option = (name) => h("option", { value: name, selected: name === first }, name);
  const select = h(
    "select",
    { ariaLabel: `Model of “${title}”` },
    h("option", { value: "" }, "default"),
    served(live).map(option),
  );
  select.onchange = () => list.load(() => build(select.value));
  select.onchange();
  return card(title, live && select, list);
}

/** The default's list, and beside it the best other model's. `build(model)` fetches one; "" is the default. */
export function modelColumns(title, live, build) {
  const rival = served(live).find((name) => name !== live.list_model);
  return [column(title, live, "", build), rival && column("Compare with", live, rival, build)];
}
