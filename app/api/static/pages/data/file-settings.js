// The controls that say how to read one file. Each file gets fresh ones.

import { h } from "../../dom.js";
import { capital } from "../../format.js";
import { check, choice, field, textBox } from "../../parts/controls.js";

const AUTOMATIC = "Work it out";

/** By import option: its label, and the texts of its values if they are few. */
const OPTIONS = {
  columns: ["Columns"],
  date_order: ["Dates", { dmy: "Day first", mdy: "Month first", ymd: "Year first" }],
  time_unit: ["Times count", { epoch: "Seconds from 1970", days: "A spreadsheet’s days" }],
  decimal: ["Decimal mark", { point: "Point", comma: "Comma" }],
  separator: ["Separator"],
  encoding: ["Encoding"],
  sheet: ["Sheet"],
  event_type: ["Event type"],
  unrated: ["Rating that means unrated"],
  null_ids: ["Ids such as NULL", { missing: "Mean nobody", real: "Are real ids" }],
};
const SKIP = "Skip bad rows";

/** The words in a file's name that suggest each kind. The first kind that fits is offered. */
const KINDS = {
  ratings: /rating|review/i,
  events: /event|order|purchase|view|click|play|transaction|sale|interaction|retail/i,
  items: /item|product|movie|film|book|article|catalog/i,
  users: /user|customer|member/i,
};

const FLAG = /--([a-z]+(?:-[a-z]+)*)(?: (\w+)\b(?!=))?/g;
const optionOf = (flag) => flag.replaceAll("-", "_");

/** A message of the service, with the command's flags replaced by the labels of these controls. */
export const inPageWords = (message) =>
  capital(message)
    .replace(FLAG, (whole, flag, next) => {
      const [label, texts] = flag === "skip-bad-rows" ? [SKIP] : (OPTIONS[optionOf(flag)] ?? []);
      if (!label) return whole;
      return texts?.[next] ? `“${label}: ${texts[next]}”` : `“${label}”${next ? ` ${next}` : ""}`;
    })
    .replace(/(?<=, | or )(dmy|mdy|ymd)\b/g, (order) => `“${OPTIONS.date_order[1][order]}”`);

/**
 * Returns the controls' `element`, their `kind()` and `query()`, `reveal(problem)` to show those that a refusal names,
 * and `set(option, value)` to answer its question.
 */
export function fileSettings(fileName) {
  const names = Object.keys(KINDS);
  const kind = choice(
    names.map((name) => [name, capital(name)]),
    names.find((name) => KINDS[name].test(fileName)),
  );
  const options = Object.entries(OPTIONS).map(([name, [label, texts]]) => {
    const control = texts
      ? choice([["", AUTOMATIC], ...Object.entries(texts)])
      : textBox("", { placeholder: AUTOMATIC });
    return { name, control, box: Object.assign(field(label, control), { hidden: name !== "columns" }) };
  });
  const skip = check(SKIP);
  const showAll = () => {
    for (const { box } of options) box.hidden = false;
    more.hidden = true;
    options[1].control.focus();
  };
  const more = h("button", { type: "button", onclick: showAll }, "More settings");
  return {
    element: h(
      "fieldset.controls",
      field("It holds", kind),
      options.map(({ box }) => box),
      more,
      skip,
    ),
    kind: () => kind.value,
    query: () => ({
      ...Object.fromEntries(options.map(({ name, control }) => [name, control.value.trim()])),
      skip_bad_rows: skip.control.checked,
    }),
    reveal({ detail = "", question } = {}) {
      const named = [question?.option, ...[...detail.matchAll(FLAG)].map(([, flag]) => optionOf(flag))];
      for (const { name, box } of options) if (named.includes(name)) box.hidden = false;
    },
    set(option, value) {
      if (option === "skip_bad_rows") skip.control.checked = true;
      else options.find(({ name }) => name === option).control.value = value;
    },
  };
}
