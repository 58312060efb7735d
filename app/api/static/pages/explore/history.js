// One user's ratings and events, newest first.

import { get, path } from "../../api.js";
import { fill, h } from "../../dom.js";
import { day, money, plain, whole } from "../../format.js";
import { actions, loaded } from "../../loading.js";
import { badge, card, empty } from "../../parts/blocks.js";
import { itemName, stars } from "../../parts/entries.js";

const PAGE = 200;
const timeOf = (row) => Date.parse(row.timestamp) || Number.MIN_SAFE_INTEGER;

export function historyCard(id) {
  const [count, trouble] = [h("p.muted"), h("div")];
  const list = h("ul.rows");
  const cursors = { ratings: "0", events: "0" };
  const waiting = []; // fetched, and not shown yet

  // With a page of each kind in hand, the newest page of the two together is known.
  async function showMore() {
    const kinds = Object.keys(cursors).filter((kind) => cursors[kind]);
    const pages = await Promise.all(
      kinds.map((kind) => get(path`users/${id}/${kind}`, { order: "newest", limit: PAGE, cursor: cursors[kind] })),
    );
    for (const [at, kind] of kinds.entries()) {
      waiting.push(...pages[at][kind]);
      cursors[kind] = pages[at].next_cursor;
    }
    waiting.sort((a, b) => timeOf(b) - timeOf(a));
    list.append(...waiting.splice(0, PAGE).map(line));
    older.hidden = !waiting.length && !Object.values(cursors).some(Boolean);
    const shown = whole(list.children.length);
    fill(count, list.firstChild && (older.hidden ? `${shown}, newest first` : `The newest ${shown}`));
  }

  const older = h("button.small", { onclick: actions(trouble)(showMore) }, "Show older");
  const rows = loaded(async () => {
    await showMore();
    if (!list.firstChild) return empty("No ratings or events.");
    return h("div.scrolls", { tabIndex: 0, role: "group", ariaLabel: "Ratings and events" }, list, older, trouble);
  }, "div.history");
  return card("History", count, rows);
}

// Not a link: a long history would stand between the keyboard and the lists.
function line(row) {
  const details = [
    row.timestamp && day(row.timestamp),
    row.weight !== 1 && `weight ${plain(row.weight)}`,
    row.value != null && `value ${money(row.value)}`,
    row.order_id && `order ${row.order_id}`,
  ];
  const words = h("div", itemName(row), h("p.reason", details.filter(Boolean).join(" · ")));
  return h("li", words, row.type ? badge(row.type) : stars(plain(row.rating)));
}
