// Shows the page that the address names, or the sign-in.

import { here } from "./address.js";
import { session } from "./api.js";
import { data } from "./pages/data/page.js";
import { experiments } from "./pages/experiments/page.js";
import { explore } from "./pages/explore/page.js";
import { models } from "./pages/models/page.js";
import { overview } from "./pages/overview/page.js";
import { results } from "./pages/results.js";
import { scenarios } from "./pages/scenarios/page.js";
import { signIn } from "./pages/sign-in.js";
import { tryIt } from "./pages/try.js";
import { acceptDrops } from "./parts/drop.js";

const PAGES = new Map([
  ["/", overview],
  ["/results", results],
  ["/experiments", experiments],
  ["/scenarios", scenarios],
  ["/explore", explore],
  ["/try", tryIt],
  ["/data", data],
  ["/models", models],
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
  const { path: asked, query } = here();
  const path = PAGES.has(asked) ? asked : "/";
  nav.hidden = signOut.hidden = !session.key;
  for (const link of nav.children) link.ariaCurrent = link.hash === `#${path}` ? "page" : null;
  const page = session.key ? PAGES.get(path) : signIn;
  main.replaceChildren(page(visit.signal, query));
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
acceptDrops();
show();
