// Shows the page that the address names, or the sign-in.

import { session } from "./api.js";
import { explore } from "./pages/explore.js";
import { models } from "./pages/models.js";
import { overview } from "./pages/overview.js";
import { signIn } from "./pages/sign-in.js";
import { tryIt } from "./pages/try.js";

const PAGES = new Map([
  ["/", overview],
  ["/models", models],
  ["/explore", explore],
  ["/try", tryIt],
]);

const main = document.querySelector("main");
const nav = document.querySelector("nav");
const signOut = document.querySelector("#sign-out");
let visit = new AbortController();

function show() {
  // A fragment is never sent to a server, and is taken out of the address bar at once.
  if (location.hash.startsWith("#key=")) {
    const key = new URLSearchParams(location.hash.slice(1)).get("key");
    history.replaceState(null, "", "#/");
    return session.begin(key);
  }
  visit.abort();
  visit = new AbortController();
  const [asked, query] = location.hash.slice(1).split(/\?(.*)/s);
  const path = PAGES.has(asked) ? asked : "/";
  nav.hidden = signOut.hidden = !session.key;
  for (const link of nav.children) link.ariaCurrent = link.hash === `#${path}` ? "page" : null;
  const page = session.key ? PAGES.get(path) : signIn;
  main.replaceChildren(page(visit.signal, new URLSearchParams(query)));
  document.title = `${main.querySelector("h1").textContent} · Nextpick`;
  main.querySelector("[autofocus]")?.focus();
}

signOut.addEventListener("click", () => session.end());
session.addEventListener("change", show);
addEventListener("hashchange", () => {
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  show();
});
show();
