import { go, here, link } from "../../address.js";
import { get, roughStats } from "../../api.js";
import { h } from "../../dom.js";
import { loaded } from "../../loading.js";
import { awaitingData, heading } from "../../parts/blocks.js";
import { itemPicker, userPicker } from "../../parts/picker.js";
import { itemView } from "./item.js";
import { userView } from "./user.js";

export function explore(signal, query) {
  const show = (subject) => {
    const { model, versus } = Object.fromEntries(here().query);
    go(link("/explore", { ...subject, model, versus }));
  };
  const searches = h("div.searches", userPicker(show), itemPicker(show));
  const view = loaded(async () => {
    const [{ versions }, { served }, stats] = await Promise.all([
      get("admin/versions"),
      get("admin/models"),
      roughStats(),
    ]);
    const serving = { live: versions.find((each) => each.live), served, scale: stats.rating_scale };
    if (query.has("item")) return itemView(query, serving);
    const user = query.get("user") ?? (await get("users", { limit: 1 })).users[0]?.user_id;
    return user ? userView(user, query, serving) : awaitingData("Nobody yet");
  }, "div.stack");
  return h("div.stack", heading("Explore", "Any user’s list, and any item’s similar items.", searches), view);
}
