// Explore: one item beside its neighbours.

import { get, nullIfMissing, path } from "../api.js";
import { h } from "../dom.js";
import { metric } from "../format.js";
import { badge, card, empty, facts, notice } from "../parts/blocks.js";
import { nameOf, ranking } from "../parts/entries.js";
import { modelColumns } from "../parts/model-column.js";

export async function itemView(id, { live }) {
  const item = await get(path`items/${id}`).catch(nullIfMissing);
  const subject = h("h2", h("span.muted", "Item "), h("bdi", item ? nameOf(item) : id));
  if (!item) return [h("div.subject", subject), notice("plain", "The catalogue has no such item.")];
  const attributes = Object.entries(item.attributes).map(([name, value]) => [name, String(value)]);
  const about = [item.text && h("p.text", { dir: "auto" }, item.text), facts([["Id", h("code", id)], ...attributes])];
  return [
    h(
      "div.subject",
      subject,
      item.categories.map((name) => badge(name)),
      !item.available && badge("unavailable", "warn"),
    ),
    h(
      "div.columns.history-first",
      card("About", null, about),
      modelColumns("Similar items", live, (model) => similar(id, model)),
    ),
  ];
}

async function similar(id, model) {
  const { items } = await get(path`items/${id}/similar`, { model });
  const score = (entry) => entry.source !== "popular" && h("span.score", { title: "Similarity" }, metric(entry.score));
  return items.length ? ranking(items, score) : empty("There is no other item to offer.");
}
