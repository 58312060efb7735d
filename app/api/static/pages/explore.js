import { get, roughStats } from "../api.js";
import { h } from "../dom.js";
import { loaded } from "../loading.js";
import { awaitingData, heading } from "../parts/blocks.js";
import { exploreLink } from "../parts/entries.js";
import { picker } from "../parts/picker.js";
import { itemView } from "./item.js";
import { userView } from "./user.js";

export function explore(signal, query) {
  const searches = h(
    "div.searches",
    picker(
      "users",
      "Find a user",
      "Find a user by id",
      (user) => (location.hash = exploreLink({ user: user.user_id })),
    ),
    picker(
      "items",
      "Find an item",
      "Find an item by title or id",
      (item) => (location.hash = exploreLink({ item: item.item_id })),
    ),
  );
  const view = loaded(async () => {
    const [{ versions }, ready, stats] = await Promise.all([get("admin/versions"), get("health/ready"), roughStats()]);
    const serving = { live: versions.find((each) => each.version === ready.model_version), scale: stats.rating_scale };
    if (query.has("item")) return itemView(query.get("item"), serving);
    const user = query.get("user") ?? (await get("users", { limit: 1 })).users[0]?.user_id;
    if (user) return userView(user, serving);
    return awaitingData("Nobody yet");
  }, "div.stack");
  return h("div.stack", heading("Explore", "Users’ lists, and items’ neighbours.", searches), view);
}
