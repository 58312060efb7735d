import { go, link } from "../../address.js";
import { get } from "../../api.js";
import { h } from "../../dom.js";
import { counted, percent } from "../../format.js";
import { loaded } from "../../loading.js";
import { badge, card, empty, heading, table } from "../../parts/blocks.js";
import { textBox } from "../../parts/controls.js";
import { scenarioLink } from "../../parts/entries.js";
import { editor } from "./editor.js";

const FILTERS = ["category", "exclude_category", "candidates", "exclude", "where", "described_only"];

export function scenarios(signal, query) {
  const name = query.get("name");
  const body = loaded(async () => {
    const [{ scenarios: all }, { served }] = await Promise.all([get("admin/scenarios"), get("admin/models")]);
    if (!name) return listing(all);
    const bases = new Map(all.filter((each) => each.built_in).map((each) => [each.name, each]));
    return editor(signal, query, all.find((each) => each.name === name) ?? { name }, bases, served.lists);
  }, "div.stack");
  const lead = [
    h("a", { href: "#/scenarios" }, "All scenarios"),
    ". A site asks for this one with ",
    h("code", `scenario=${name}`),
    ".",
  ];
  const top = name
    ? heading(h("bdi", name), lead)
    : heading("Scenarios", "Each list on your site has a name, and what it means can change here.", adding());
  return h("div.stack", top, body);
}

function adding() {
  const name = textBox("", { ariaLabel: "Name of a new scenario", placeholder: "Its name", required: true });
  const onsubmit = (event) => {
    event.preventDefault();
    go(link("/scenarios", { name: name.value.trim() }));
  };
  return h("form.controls", { onsubmit }, name, h("button.primary", "New scenario"));
}

function listing(all) {
  const named = ["Scenario", (row) => scenarioLink(row.name), "word"];
  const own = all.filter((each) => !each.built_in);
  const ownColumns = [named, ["Starts from", (row) => h("code", row.base)], ["Adds", additions, "prose"]];
  const builtInColumns = [named, ["Gives", (row) => [row.description, " ", additions(row)], "prose"]];
  return [
    card(
      "Your scenarios",
      null,
      own.length
        ? table("Your scenarios", ownColumns, own)
        : empty("None yet. Name one for each slot on your site, such as home or basket."),
    ),
    card(
      "Built in",
      "Each works with no settings.",
      table(
        "Built in",
        builtInColumns,
        all.filter((each) => each.built_in),
      ),
    ),
  ];
}

/** A badge for each thing that a scenario adds to its base. */
function additions(scenario) {
  const counts = {
    filter: FILTERS.filter((name) => scenario[name]).length,
    boost: scenario.boost?.length,
    pin: scenario.pin?.length,
    cap: Object.keys(scenario.cap ?? {}).length,
  };
  const texts = [
    ...Object.entries(counts).map(([noun, count]) => count && counted(count, noun)),
    scenario.explore && `explores ${percent(scenario.explore)}`,
    scenario.diversity && `diversity ${scenario.diversity}`,
    scenario.model,
  ];
  return texts.filter(Boolean).map((text) => [badge(text), " "]);
}
