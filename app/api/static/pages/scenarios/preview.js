// A scenario's list for one user or item, before and after.

import { remember } from "../../address.js";
import { get, list, nullIfMissing, path } from "../../api.js";
import { fill, h } from "../../dom.js";
import { region } from "../../loading.js";
import { card, empty, notice } from "../../parts/blocks.js";
import { itemName, movement, nameOf, placesOf, ranking } from "../../parts/entries.js";
import { itemPicker, userPicker } from "../../parts/picker.js";

/**
 * Returns the `element`, and `show(sides)`. `sides()` gives the title and the settings of the list before, and then
 * of the list after; it may throw. `bases` describes the built-in scenarios by name.
 */
export function preview(query, bases) {
  const subject = { user: query.get("user"), item: query.get("item") };
  const [lists, whom] = [region("div.stack"), h("p.muted")];
  let sides;
  const choose = (chosen) => {
    remember(Object.assign(subject, chosen));
    lists.load(build);
  };
  const [users, items] = [userPicker(choose), itemPicker(choose)];

  async function chosenItem() {
    subject.item ??= (await list({ base: "best_sellers", n: 1 })).items[0]?.item_id;
    return subject.item && ((await get(path`items/${subject.item}`).catch(nullIfMissing)) ?? { item_id: subject.item });
  }
  const chosenUser = async () => (subject.user ??= (await get("users", { limit: 1 })).users[0]?.user_id);

  async function build() {
    const [before, after] = sides();
    const aboutItem = bases.get(after.settings.base).about_item;
    [users.hidden, items.hidden] = [aboutItem, !aboutItem];
    const item = aboutItem && (await chosenItem());
    const about = item ? { item_id: item.item_id } : { user_id: await chosenUser() };
    fill(whom, item ? "Beside " : "For ", h("b", h("bdi", item ? nameOf(item) : (about.user_id ?? "a stranger"))));
    const [old, fresh] = await Promise.all(
      [before, after].map(({ settings }) => list({ ...settings, ...about, explain: false })),
    );
    const places = placesOf(old.items);
    const mark = (entry, place) => movement(places.get(entry.item_id), place);
    return [
      fresh.notices?.map((text) => notice("warn", text)),
      h("div.columns.pair", column(before.title, old.items), column(after.title, fresh.items, mark)),
    ];
  }

  function show(given) {
    sides = given;
    lists.load(build);
  }
  return { element: card("Preview", whom, users, items, lists), show };
}

const column = (title, entries, beside) =>
  h(
    "section",
    { ariaLabel: title },
    h("h3", title),
    entries.length ? ranking(entries, { beside, name: itemName }) : empty("The list is empty."),
  );
