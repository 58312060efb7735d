// Items as they appear in lists, and links to them.

import { link } from "../address.js";
import { h } from "../dom.js";
import { listed, tenths } from "../format.js";
import { badge } from "./blocks.js";

const FALLBACKS = {
  popular: ["popular", "Filled in from popular, well-liked items"],
  content: ["by content", "Chosen by its description, for lack of ratings"],
  trending: ["trending", "From what other users have liked lately"],
  baseline: ["baseline", "From average ratings alone"],
};
const RULES = {
  boost: ["boost", "Moved by a boost"],
  pin: ["pinned", "Placed by a pin"],
  explore: ["little seen", "Given a place because few users have met it"],
};

export const nameOf = (item) => item.title?.trim() || item.item_id;

export const itemName = (item) => h("span.name", { dir: "auto" }, nameOf(item));

export const itemLink = (item) =>
  h("a.name", { href: link("/explore", { item: item.item_id }), dir: "auto" }, nameOf(item));

export const scenarioLink = (name) => h("a", { href: link("/scenarios", { name }), dir: "auto" }, name);

export const stars = (text) => h("span.stars", h("span", { ariaHidden: "true" }, "★"), text);

/** A predicted rating, over its 80% interval drawn on the scale. */
export function estimate({ rating, low, high }, [least, most]) {
  if (rating == null) return null;
  if (low == null) return h("div.estimate", { title: "Predicted rating" }, stars(tenths(rating)));
  const place = (value) => `${(100 * (value - least)) / (most - least)}%`;
  const range = `${tenths(low)}–${tenths(high)}`;
  return h(
    "div.estimate",
    { title: `Predicted rating. Four times in five, the real one is within ${range}.` },
    h("div", stars(tenths(rating)), h("small", range)),
    h("div.interval", { vars: { low: place(low), high: place(high), at: place(rating) } }),
  );
}

export function reasons(because) {
  return because?.length > 0 && h("p.reason", `Because of ${listed(because.map(nameOf))}`);
}

/** How an entry has moved, from and to a place in its list. */
export function movement(from, to) {
  if (from === undefined) return badge("new", "good");
  return from !== to && h("span.moved", from > to ? `↑ ${from - to}` : `↓ ${to - from}`);
}

export const placesOf = (entries) => new Map(entries.map((entry, place) => [entry.item_id, place]));

/** A badge for the rule or the fallback that placed an entry, if one did. */
export function origin({ source, rule }) {
  const [text, title] = RULES[rule] ?? FALLBACKS[source] ?? [];
  return text && Object.assign(badge(text), { title });
}

/** A ranked list. `beside(entry, place)` fills a row's end, and `mark` follows its name. */
export function ranking(entries, { beside = () => null, mark = () => null, name = itemLink } = {}) {
  const row = (entry, place) =>
    h("li", h("div", name(entry), origin(entry), mark(entry, place)), beside(entry, place), reasons(entry.because));
  return h("ol.rows.ranked", entries.map(row));
}

export const attributes = (record) =>
  Object.entries(record.attributes).map(([name, value]) =>
    h("span.badge.plain", h("span.muted", name), " ", [value].flat().join(", ")),
  );
