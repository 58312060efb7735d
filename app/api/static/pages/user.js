// Explore: one user's history beside their recommendations.

import { get, nullIfMissing, path, post } from "../api.js";
import { h } from "../dom.js";
import { capital, day, plain, whole } from "../format.js";
import { loaded, region } from "../loading.js";
import { badge, card, empty, notice } from "../parts/blocks.js";
import { attributes, estimate, fallback, itemLink, ranking, reasons, stars } from "../parts/entries.js";
import { modelColumns } from "../parts/model-column.js";
import { picker } from "../parts/picker.js";

const HISTORY = 1000;

export async function userView(id, serving) {
  const user = await get(path`users/${id}`).catch(nullIfMissing);
  const count = h("p.muted");
  return [
    h("div.subject", h("h2", h("span.muted", "User "), h("bdi", id)), user && attributes(user)),
    !user && notice("plain", "The store has no such user, so these lists are what any stranger gets."),
    h(
      "div.columns.history-first",
      card(
        "History",
        count,
        loaded(() => history(id, count), "div.history"),
      ),
      modelColumns("Recommended", serving.live, (model) => recommended(id, model, serving)),
    ),
    whyNot(id, serving),
  ];
}

async function history(id, count) {
  const pages = await Promise.all(
    ["ratings", "events"].map((kind) => get(path`users/${id}/${kind}`, { limit: HISTORY })),
  );
  const rows = [...pages[0].ratings, ...pages[1].events];
  if (!rows.length) return empty("No ratings or events.");
  count.textContent = pages.some((page) => page.next_cursor)
    ? `The first ${whole(rows.length)}`
    : `${whole(rows.length)}, newest first`;
  rows.sort((a, b) => (b.timestamp ?? "").localeCompare(a.timestamp ?? "") || b.rating - a.rating);
  // Not links: a long history would stand between the keyboard and the lists.
  const line = (row) =>
    h(
      "li",
      h(
        "div",
        h("span.name", { dir: "auto" }, row.title ?? row.item_id),
        row.timestamp && h("p.reason", day(row.timestamp)),
      ),
      row.type ? badge(row.type) : stars(plain(row.rating)),
    );
  return h("ul.rows.scrolls", { tabIndex: 0, ariaLabel: "Ratings and events" }, rows.map(line));
}

/** Lists carry no intervals, so those are asked for apart: of the list's model, if that predicts ratings. */
async function predictions(user_id, entries, model, live) {
  if (entries[0].predicted_rating == null) return [];
  const predicts = model && live.models[model].metrics.rmse != null;
  const pairs = entries.map(({ item_id }) => ({ user_id, item_id }));
  return (await post("predict", { pairs, ...(predicts && { model }) })).predictions;
}

async function recommended(id, model, { live, scale }) {
  const { items } = await get(path`users/${id}/recommendations`, { model, explain: true });
  if (!items.length) return empty("Nothing is left to recommend.");
  const predicted = await predictions(id, items, model, live);
  return ranking(items, (_, place) => estimate(predicted[place] ?? {}, scale));
}

function whyNot(id, { live, scale }) {
  const answer = Object.assign(region("div.answer"), { ariaLive: "polite" });
  const ask = (item) =>
    answer.load(async () => {
      const why = await get(path`users/${id}/recommendations/${item.item_id}`);
      const [predicted = {}] = await predictions(id, [why], "", live);
      const standing = why.eligible ? badge(`rank ${whole(why.rank)}`) : badge("kept out", "warn");
      const words = h(
        "div",
        itemLink(why),
        standing,
        fallback(why.source),
        h("p", capital(why.detail)),
        reasons(why.because, 3),
      );
      return h("ul.rows", h("li", words, estimate(predicted, scale)));
    });
  const note = "Its rank in this user’s list, or the rule that keeps it out.";
  return card("Why is an item missing?", note, picker("items", "Ask about an item", "Title or id", ask), answer);
}
