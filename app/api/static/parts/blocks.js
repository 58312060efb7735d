// The blocks that pages are made of.

import { h, newId } from "../dom.js";

export const heading = (title, lead, ...controls) =>
  h("header.heading", h("div", h("h1", title), h("p.muted", lead)), controls);

export function card(title, note, ...content) {
  const id = newId();
  const top = h("header", h("h2", { id }, title), typeof note === "string" ? h("p.muted", note) : note);
  return h("section.card", { "aria-labelledby": id }, top, content);
}

/** `tone` is good, warn, bad or plain. */
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);

export const notice = (tone, text, ...more) =>
  h(`div.notice.${tone}`, { role: tone === "bad" ? "alert" : "status" }, h("p", text), more);

export const empty = (...content) => h("p.empty", content);

export const awaitingData = (title) =>
  card(title, null, empty("Import ratings or events under ", h("a", { href: "#/data" }, "Data"), " first."));

/** Large figures in a row. Each pair is a name and its text. */
export const tiles = (pairs) =>
  h(
    "dl.tiles",
    pairs.map(([name, text]) => h("div.card", h("dt", name), h("dd", text))),
  );

export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

/** Each column is `[title, cell(row), className]`. A table too wide for the screen scrolls, by keyboard too. */
export function table(label, columns, rows) {
  const head = columns.map(([title, , className = ""]) => h("th", { scope: "col", className }, title));
  const cells = (row) => columns.map(([, cell, className = ""]) => h("td", { className }, cell(row)));
  const body = h(
    "table",
    h("thead", h("tr", head)),
    h(
      "tbody",
      rows.map((row) => h("tr", cells(row))),
    ),
  );
  return h("div.scrolls.sideways", { tabIndex: 0, role: "group", ariaLabel: label }, body);
}
