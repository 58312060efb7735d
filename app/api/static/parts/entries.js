// Items as they appear in lists.

import { h } from "../dom.js";
import { tenths } from "../format.js";
import { badge } from "./blocks.js";

const FALLBACKS = {
  popular: ["popular", "Filled in from popular, well-liked items"],
  content: ["by content", "Chosen by its description, for lack of ratings"],
  baseline: ["baseline", "From average ratings alone"],
};

export const nameOf = (item) => item.title ?? item.item_id;

export const exploreLink = (query) => `#/explore?${new URLSearchParams(query)}`;

export const itemLink = (item) => h("a.name", { href: exploreLink({ item: item.item_id }), dir: "auto" }, nameOf(item));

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

/** The strongest `shown` reasons; pointing at them gives all. */
export function reasons(because, shown) {
  const listed = (some) => `Because of ${new Intl.ListFormat("en").format(some.map(nameOf))}`;
  return because?.length > 0 && h("p.reason", { title: listed(because) }, listed(because.slice(0, shown)));
}

export function fallback(source) {
  const [text, title] = FALLBACKS[source] ?? [];
  return text && Object.assign(badge(text), { title });
}

/** A ranked list. `beside(entry, place)` fills a row's end, and `mark` follows its name. */
export function ranking(entries, beside, mark = () => null, name = itemLink) {
  const row = (entry, place) =>
    h(
      "li",
      h("div", name(entry), fallback(entry.source), mark(entry, place), reasons(entry.because, 1)),
      beside(entry, place),
    );
  return h("ol.rows.ranked", entries.map(row));
}

export const attributes = (record) =>
  Object.entries(record.attributes).map(([name, value]) =>
    h("span.badge.plain", h("span.muted", name), " ", String(value)),
  );
