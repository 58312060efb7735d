// An anonymous visitor: the history lives in the address and travels with each request.

import { remember } from "../address.js";
import { get, list, nullIfMissing, path, roughStats } from "../api.js";
import { fill, h } from "../dom.js";
import { counted } from "../format.js";
import { loaded, region } from "../loading.js";
import { awaitingData, card, empty, heading } from "../parts/blocks.js";
import { estimate, itemName, movement, nameOf, placesOf, ranking } from "../parts/entries.js";
import { picker } from "../parts/picker.js";
import { likeInput, starInput } from "../parts/rating-inputs.js";

const OFFERED = 10;

export function tryIt(signal, query) {
  const lead = "Rate a few titles as an anonymous visitor, and watch the list change. Nothing is stored.";
  return h(
    "div.stack",
    heading("Try it", lead),
    loaded(async () => {
      const [stats, ...earlier] = await Promise.all([roughStats(), ...query.getAll("rated").map(recalled)]);
      return stats.items
        ? visitor(
            stats,
            earlier.filter(({ item }) => item),
          )
        : awaitingData("Nothing to rate yet");
    }),
  );
}

// In the address a rating is `4:item`, and a like `:item`.
const written = ({ item_id, rating = "" }) => `${rating}:${item_id}`;

async function recalled(text) {
  const [rating, id] = text.split(/:(.*)/s);
  const item = id && (await get(path`items/${id}`).catch(nullIfMissing));
  return { item, entry: { item_id: id, ...(rating && { rating: Number(rating) }) } };
}

function visitor({ rating_scale: scale, ratings }, earlier) {
  const history = new Map(earlier.map(({ entry }) => [entry.item_id, entry])); // a like has no rating
  const offered = new Map(); // the row of each title on offer
  const [titles, picks, basis] = [h("ul.rows.titles"), region(), h("p.muted", { role: "status" })];
  const [trouble, peek] = [region(), h("p.peek")];
  let places = new Map();

  function row(item) {
    const set = (entry) => {
      history.delete(item.item_id); // so that the order is that of the clicks
      if (entry) history.set(item.item_id, { item_id: item.item_id, ...entry });
      save();
    };
    const given = history.get(item.item_id);
    const control = ratings ? starInput(nameOf(item), scale, given, set) : likeInput(nameOf(item), given, set);
    offered.set(item.item_id, h("li", itemName(item), control));
    return offered.get(item.item_id);
  }

  const offerMore = () =>
    trouble.load(async () => {
      const { items } = await list({ n: OFFERED, diversity: 0.5, exclude: [...offered.keys()] });
      for (const [id, element] of offered) if (!history.has(id)) element.remove();
      if (!items.length) for (const id of offered.keys()) history.has(id) || offered.delete(id);
      titles.append(...items.map(row));
      return !items.length && empty("That was every title. Ask again to start over.");
    });

  function offerFound(item) {
    titles.prepend(offered.get(item.item_id) ?? row(item));
    titles.querySelector("input").focus();
  }

  const update = () =>
    picks.load(async () => {
      basis.textContent = history.size
        ? `From ${counted(history.size, ratings ? "rating" : "like")}`
        : "What any stranger gets";
      const { items } = await list({ history: [...history.values()], explain: true });
      fill(peek, history.size > 0 && items[0] && ["Top pick: ", h("b", nameOf(items[0]))]);
      const before = places;
      places = placesOf(items);
      const beside = (entry) => estimate({ rating: entry.predicted_rating }, scale);
      const mark = (entry, place) => before.size > 0 && movement(before.get(entry.item_id), place);
      return items.length ? ranking(items, { beside, mark, name: itemName }) : empty("Nothing is left to recommend.");
    });

  function save() {
    remember({ rated: [...history.values()].map(written) });
    update();
  }

  function clear() {
    for (const input of titles.querySelectorAll("input")) input.checked = false;
    history.clear();
    places = new Map();
    save();
  }

  titles.append(...earlier.map(({ item }) => row(item)));
  offerMore();
  update();
  const buttons = h(
    "div.controls",
    h("button", { onclick: offerMore }, "Other titles"),
    h("button", { onclick: clear }, "Clear"),
  );
  const search = picker("items", "Find a title", "Find a title that you know", offerFound);
  return h(
    "div.columns",
    card("Titles to rate", null, search, titles, trouble, buttons, peek),
    card("Your list", basis, picks),
  );
}
