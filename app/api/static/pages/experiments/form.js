// Starts an experiment.

import { go, link } from "../../address.js";
import { get, path, put } from "../../api.js";
import { h } from "../../dom.js";
import { actions } from "../../loading.js";
import { card } from "../../parts/blocks.js";
import { choiceEditor, fieldsOf, listEditor, numberEditor, readAll, textEditor } from "../../parts/editors.js";
import { MEASURES } from "./report.js";

export async function experimentForm() {
  const [{ scenarios }, { event_types }] = await Promise.all([get("admin/scenarios"), get("admin/event-types")]);
  const names = scenarios.toSorted((a, b) => a.built_in - b.built_in).map((each) => each.name);
  const types = event_types.map((each) => each.type);
  const name = textEditor("Name", "", { required: true });
  const scenario = choiceEditor("Scenario to split", names);
  const metric = {
    type: textEditor("Event that counts", types.includes("purchase") ? "purchase" : types[0], {
      required: true,
      list: "event-types",
    }),
    measure: choiceEditor("Measure", Object.entries(MEASURES)),
  };
  const armEditor = (arm, place) => {
    const editors = {
      name: textEditor("Arm", String.fromCharCode(65 + place), { required: true }),
      scenario: choiceEditor("Serves", names, arm),
      share: numberEditor("Share", 50, { min: 1, step: 1, required: true }),
    };
    return { element: fieldsOf(...Object.values(editors)), read: () => readAll(editors) };
  };
  const arms = listEditor("arm", ["best_sellers", names[0]], armEditor);
  // Until it is chosen itself, the second arm serves the scenario that is split.
  const challenger = arms.element.querySelectorAll("select")[1];
  scenario.control.onchange = () => (challenger.value = scenario.read());
  challenger.onchange = () => (scenario.control.onchange = null);

  const outcome = h("div.stack");
  const onsubmit = actions(outcome)(async () => {
    const body = { scenario: scenario.read(), arms: armsByName(arms.read() ?? []), metric: readAll(metric) };
    await put(path`admin/experiments/${name.read()}`, body);
    go(link("/experiments", { name: name.read() }));
  });
  const content = [
    fieldsOf(name, scenario, metric.type, metric.measure),
    h(
      "datalist",
      { id: "event-types" },
      types.map((value) => h("option", { value })),
    ),
    h("p.muted", "The first arm is the control. With best_sellers there, you learn what personal lists add."),
    arms.element,
    outcome,
    h("div.controls", h("a", { href: "#/experiments" }, "Cancel"), h("button.primary", "Start")),
  ];
  return h("form", { onsubmit }, card("New experiment", "It starts at once, and its arms cannot change.", content));
}

/** The arms as the API takes them, whose order says which is the control. */
function armsByName(rows) {
  const arms = Object.fromEntries(rows.map(({ name, ...arm }) => [name, arm]));
  const names = Object.keys(arms);
  if (names.length < rows.length) throw new Error("Two arms have the same name.");
  // JavaScript moves keys that are whole numbers to the front.
  if (names[0] !== rows[0]?.name) throw new Error(`Put a letter in the name of the arm ${names[0]}.`);
  return arms;
}
