// An import's summary in words: before it is stored, and after.

import { h } from "../../dom.js";
import { counted } from "../../format.js";
import { badge, notice, table } from "../../parts/blocks.js";
import { inPageWords } from "./file-settings.js";

const MAX_BAD_SHOWN = 5;

const rowsOf = (count, kind) => counted(count, kind.slice(0, -1));
const bullets = (lines) =>
  lines.length > 0 &&
  h(
    "ul",
    lines.map((line) => h("li", inPageWords(line))),
  );

const badRows = ({ bad }) =>
  bad.slice(0, MAX_BAD_SHOWN).map(({ line, column, cause }) => `Line ${line}${column ? `, ${column}` : ""}: ${cause}`);

/** How the file would be stored, and the button that calls `store`. */
export function proposal(summary, store) {
  const { kind, rows, bad_rows, understood, preview } = summary;
  const skipped = bad_rows ? `, and ${counted(bad_rows, "bad row")} to skip` : "";
  const text = `Read as ${rowsOf(rows, kind)}${skipped}. Nothing is stored yet.`;
  return [
    notice(bad_rows ? "warn" : "plain", text, bullets([...understood, ...badRows(summary)])),
    preview.length > 0 && firstRows(summary),
    h("div.controls", h("button.primary", { onclick: store, disabled: !rows }, "Import")),
  ];
}

function cell(value) {
  if (Array.isArray(value)) return value.join(", ");
  if (!(value instanceof Object)) return String(value ?? "");
  return Object.entries(value)
    .map(([name, each]) => `${name}: ${cell(each)}`)
    .join(" · ");
}

function firstRows({ preview, columns }) {
  const from = (field) => columns.filter((each) => (each.field === "attribute" ? "attributes" : each.field) === field);
  const title = (field) => [
    h("code", field),
    h(
      "div.origin",
      from(field).map((each) => badge(each.column)),
    ),
  ];
  const fields = [...new Set(preview.flatMap(Object.keys))];
  return table(
    "The first rows",
    fields.map((field) => [title(field), (row) => h("bdi", cell(row[field])), "cell"]),
    preview,
  );
}

/** What an ended import did, in a sentence or two. */
export function effect({ kind, rows, changed, bad_rows }) {
  const sentences = [
    changed ? `Imported ${rowsOf(changed, kind)}.` : "Nothing changed.",
    rows > changed &&
      `Left out ${rowsOf(rows - changed, kind)} that the store already had${kind === "ratings" ? ", or had newer" : ""}.`,
    bad_rows && `Skipped ${counted(bad_rows, "bad row")}.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

export const receipt = (summary) =>
  notice(summary.bad_rows || !summary.changed ? "warn" : "good", effect(summary), bullets(badRows(summary)));
