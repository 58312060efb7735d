// What each type of event means to the models.

import { get, path, put, remove } from "../../api.js";
import { h } from "../../dom.js";
import { whole } from "../../format.js";
import { actions, region } from "../../loading.js";
import { card, empty, notice, table } from "../../parts/blocks.js";
import { choice, rowButton } from "../../parts/controls.js";

const MEANINGS = [
  ["positive", "Interest"],
  ["negative", "Dislike"],
  ["ignored", "Nothing"],
];
const SPANS = ["always", "365d", "90d", "30d", "7d", "1d", "never"];
const span = (hides) => [
  hides,
  { always: "Always", never: "Never", "1d": "For a day" }[hides] ?? `For ${parseInt(hides)} days`,
];

/** Returns the `element`, and `load()` to read the types again. */
export function eventTypes() {
  const [rows, outcome] = [region(), h("div")];
  const act = actions(outcome, () => load());
  const change = (type, request) =>
    act(async () => {
      await request(path`admin/event-types/${type}`);
      return notice(
        "good",
        `Saved ${type}. It applies to stored events too, and the models learn it at the next retrain.`,
      );
    });

  function meaning(row) {
    const select = choice(MEANINGS, row.meaning, { ariaLabel: `Meaning of ${row.type}` });
    const usual = row.hides === (row.meaning === "ignored" ? "never" : "always"); // if so, it follows the new meaning
    select.onchange = change(row.type, (url) =>
      put(url, { meaning: select.value, ...(!usual && { hides: row.hides }) }),
    );
    return select;
  }
  function hides(row) {
    const spans = [...new Set([...SPANS, row.hides])].map(span);
    const select = choice(spans, row.hides, { ariaLabel: `How long ${row.type} hides its item` });
    select.onchange = change(row.type, (url) => put(url, { meaning: row.meaning, hides: select.value }));
    return select;
  }
  const columns = [
    ["Type", (row) => h("bdi", row.type), "word"],
    ["Events", (row) => whole(row.events), "number"],
    ["Means", meaning],
    ["Hides the item", hides],
    ["", (row) => rowButton("Reset", row.type, change(row.type, remove))],
  ];
  const load = () =>
    rows.load(async () => {
      const { event_types: found } = await get("admin/event-types");
      return found.length
        ? table("Event types", columns, found)
        : empty("No events. Views and purchases would show here.");
    });
  return { element: card("Event types", "By default, a type means what its name says.", rows, outcome), load };
}
