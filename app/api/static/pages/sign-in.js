import { session } from "../api.js";
import { h } from "../dom.js";
import { notice } from "../parts/blocks.js";
import { field } from "../parts/controls.js";

export function signIn() {
  const key = h("input", { type: "password", required: true, autofocus: true, autocomplete: "current-password" });
  const onsubmit = (event) => {
    event.preventDefault();
    session.begin(key.value.trim());
  };
  return h(
    "form.card.sign-in",
    { onsubmit },
    h("h1", "Sign in"),
    h(
      "p.muted",
      "The key is ",
      h("code", "NEXTPICK_ADMIN_KEY"),
      ", or else the file ",
      h("code", "admin.key"),
      " in the data folder. It is kept only in this tab.",
    ),
    session.refused && notice("bad", "That is not this service’s admin key."),
    field("Admin key", key),
    h("button.primary", "Sign in"),
  );
}
