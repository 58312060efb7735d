// The users with the most ratings and events, among whom a crawler or a test account shows.

import { link } from "../../address.js";
import { get, path, put } from "../../api.js";
import { h } from "../../dom.js";
import { whole } from "../../format.js";
import { actions, region } from "../../loading.js";
import { card, empty, table } from "../../parts/blocks.js";

const SHOWN = 10;

/** Returns the `element`, and `load()` to count again. */
export function busiestUsers() {
  const [rows, outcome] = [region(), h("div")];
  const act = actions(outcome);

  function ignore(user) {
    const box = h("input", { type: "checkbox", checked: user.ignored, ariaLabel: `Ignore ${user.user_id}` });
    box.onchange = act(async () => {
      try {
        Object.assign(user, await put(path`users/${user.user_id}`, { ignored: box.checked }));
      } finally {
        box.checked = user.ignored;
      }
    });
    return box;
  }
  const columns = [
    ["User", (user) => h("a", { href: link("/explore", { user: user.user_id }), dir: "auto" }, user.user_id), "word"],
    ["Ratings", (user) => whole(user.ratings), "number"],
    ["Events", (user) => whole(user.events), "number"],
    ["Ignore", ignore, "number"],
  ];
  const load = () =>
    rows.load(async () => {
      const { users } = await get("users", { order: "activity", limit: SHOWN });
      return users.length ? table("Busiest users", columns, users) : empty("Nobody yet.");
    });
  return { element: card("Busiest users", "Nobody learns from an ignored user.", rows, outcome), load };
}
