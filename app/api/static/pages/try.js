// An anonymous visitor: the history lives in this page and travels with each request.

import { post, roughStats } from "../api.js";
import { fill, h, newId } from "../dom.js";
import { counted, plain } from "../format.js";
import { loaded, region } from "../loading.js";
import { awaitingData, badge, card, empty, heading } from "../parts/blocks.js";
import { estimate, nameOf, ranking } from "../parts/entries.js";
import { picker } from "../parts/picker.js";

const OFFERED = 10;

export function tryIt() {
  const lead = "Rate a few titles as an anonymous visitor, and watch the list change. Nothing is stored.";
  return h(
    "div.stack",
    heading("Try it", lead),
    loaded(async () => {
      const stats = await roughStats();
      if (stats.items) return visitor(stats);
      return awaitingData("Nothing to rate yet");
    }),
  );
}

function visitor({ rating_scale: scale, ratings }) {
  const history = new Map(); // by item id; a like has no rating
  const offered = new Map(); // the row of each title on offer
  const [titles, list, basis] = [h("ul.rows"), region(), h("p.muted", { role: "status" })];
  const [trouble, peek] = [region(), h("p.peek")];
  let places = new Map();

  function row(item) {
    const set = (entry) => {
      history.delete(item.item_id); // so that the order is that of the clicks
      if (entry) history.set(item.item_id, { item_id: item.item_id, ...entry });
      update();
    };
    const control = ratings ? starInput(nameOf(item), scale, set) : likeInput(nameOf(item), set);
    offered.set(item.item_id, h("li", h("span.name", { dir: "auto" }, nameOf(item)), control));
    return offered.get(item.item_id);
  }

  const offerMore = () =>
    trouble.load(async () => {
      const { items } = await post("recommendations", { n: OFFERED, diversity: 0.5, exclude: [...offered.keys()] });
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
    list.load(async () => {
      basis.textContent = history.size
        ? `From ${counted(history.size, ratings ? "rating" : "like")}`
        : "What any stranger gets";
      const { items } = await post("recommendations", { history: [...history.values()], explain: true });
      fill(peek, history.size > 0 && items[0] && ["Top pick: ", h("b", nameOf(items[0]))]);
      const before = places;
      places = new Map(items.map((entry, place) => [entry.item_id, place]));
      const predicted = (entry) => estimate({ rating: entry.predicted_rating }, scale);
      const moved = (entry, place) => before.size > 0 && movement(before.get(entry.item_id), place);
      const name = (entry) => h("span.name", { dir: "auto" }, nameOf(entry));
      return items.length ? ranking(items, predicted, moved, name) : empty("Nothing is left to recommend.");
    });

  function clear() {
    for (const input of titles.querySelectorAll("input")) input.checked = false;
    history.clear();
    places = new Map();
    update();
  }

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
    card("Your list", basis, list),
  );
}

function movement(from, to) {
  if (from === undefined) return badge("new", "good");
  return from !== to && h("span.moved", from > to ? `↑ ${from - to}` : `↓ ${to - from}`);
}

/** Five stars that span the store's scale. On one that starts at 0, a single star is a fifth of the top. */
function starInput(title, [low, high], set) {
  const name = newId();
  const star = (count) => {
    const rating = low === 0 ? (high * count) / 5 : low + ((high - low) * (count - 1)) / 4;
    const input = h("input.unseen", {
      type: "radio",
      name,
      ariaLabel: counted(count, "star"),
      onchange: () => set({ rating }),
    });
    return h("label", { title: plain(rating) }, input, h("span", { ariaHidden: "true" }, "★"));
  };
  return h("div.star-input", { role: "radiogroup", ariaLabel: title }, [1, 2, 3, 4, 5].map(star));
}

function likeInput(title, set) {
  const input = h("input", { type: "checkbox", ariaLabel: `Like ${title}`, onchange: () => set(input.checked && {}) });
  return h("label.check", input, "Like");
}
