// Explore: one user's history beside their recommendations.

import { remember } from "../../address.js";
import { get, nullIfMissing, path, post } from "../../api.js";
import { h } from "../../dom.js";
import { capital, whole } from "../../format.js";
import { region } from "../../loading.js";
import { badge, card, empty, notice } from "../../parts/blocks.js";
import { attributes, estimate, itemLink, origin, ranking, reasons } from "../../parts/entries.js";
import { picker } from "../../parts/picker.js";
import { historyCard } from "./history.js";
import { modelColumns } from "./model-columns.js";

export async function userView(id, query, serving) {
  const user = await get(path`users/${id}`).catch(nullIfMissing);
  const answer = Object.assign(region("div.answer"), { ariaLive: "polite" });
  let missing = query.get("why");
  const explain = () =>
    missing &&
    answer.load(async () => {
      const rows = columns.models().map((model) => standing(id, missing, model, serving));
      return h("ul.rows", await Promise.all(rows));
    });
  const ask = (item) => {
    remember({ why: (missing = item.item_id) });
    explain();
  };
  const columns = modelColumns("Recommended", {
    query,
    live: serving.live,
    able: serving.served.lists,
    build: (model) => recommended(id, model, serving),
    onchange: explain,
  });
  explain();

  const note = "Its rank in each list above, or the rule that keeps it out.";
  const title = h("h2", h("span.muted", "User "), h("bdi", id));
  return [
    h("div.subject", title, user && attributes(user), user?.ignored && badge("ignored in training", "warn")),
    !user && notice("plain", "The store has no such user, so these lists are what any stranger gets."),
    h("div.columns.history-first", historyCard(id), columns.cards),
    card("Why is an item missing?", note, picker("items", "Ask about an item", "Title or id", ask), answer),
  ];
}

/** Lists carry no intervals, so those are asked for apart: of the list's model, if that predicts ratings. */
async function predictions(user_id, entries, model, served) {
  if (entries[0].predicted_rating == null) return [];
  const pairs = entries.map(({ item_id }) => ({ user_id, item_id }));
  return (await post("predict", { pairs, ...(served.ratings.includes(model) && { model }) })).predictions;
}

async function recommended(id, model, { served, scale }) {
  const { items } = await get(path`users/${id}/recommendations`, { model, explain: true, track: false });
  if (!items.length) return empty("Nothing is left to recommend.");
  const predicted = await predictions(id, items, model, served);
  return ranking(items, { beside: (_, place) => estimate(predicted[place] ?? {}, scale) });
}

async function standing(id, itemId, model, { served, scale }) {
  const why = await get(path`users/${id}/recommendations/${itemId}`, { model, track: false });
  const [predicted = {}] = await predictions(id, [why], model, served);
  const words = h(
    "div",
    itemLink(why),
    why.eligible ? badge(`rank ${whole(why.rank)}`) : badge("kept out", "warn"),
    why.eligible && origin(why),
    h("p", h("code", model || "default"), ": ", capital(why.detail)),
    reasons(why.because),
  );
  return h("li", words, estimate(predicted, scale));
}
