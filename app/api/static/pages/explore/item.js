// Explore: one item beside its neighbours.

import { get, nullIfMissing, path } from "../../api.js";
import { h } from "../../dom.js";
import { metric } from "../../format.js";
import { badge, card, empty, facts, notice } from "../../parts/blocks.js";
import { nameOf, ranking } from "../../parts/entries.js";
import { modelColumns } from "./model-columns.js";

export async function itemView(query, { live, served }) {
  const id = query.get("item");
  const item = await get(path`items/${id}`).catch(nullIfMissing);
  const subject = h("h2", h("span.muted", "Item "), h("bdi", item ? nameOf(item) : id));
  if (!item) return [h("div.subject", subject), notice("plain", "The catalogue has no such item.")];
  const attributes = Object.entries(item.attributes).map(([name, value]) => [name, [value].flat().join(", ")]);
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
      modelColumns("Similar items", { query, live, able: served.similar, build: (model) => similar(id, model) }).cards,
    ),
  ];
}

async function similar(id, model) {
  const { items } = await get(path`items/${id}/similar`, { model, track: false });
  const score = (entry) => entry.source !== "popular" && h("span.score", { title: "Similarity" }, metric(entry.score));
  return items.length ? ranking(items, { beside: score }) : empty("There is no other item to offer.");
}
