// A search box with suggestions, after the ARIA combobox pattern.

import { get, nullIfMissing, path } from "../api.js";
import { fill, h, newId } from "../dom.js";

const SHOWN = 8;
const PAUSE = 150;

const KINDS = {
  users: (user) => ({ id: user.user_id, record: user, text: user.user_id }),
  items: (item) => ({
    id: item.item_id,
    record: item,
    text: item.title ?? item.item_id,
    note: item.title && item.item_id,
  }),
};

/** Matches come in order of first mention, so an exact id is looked up apart when they leave it out. */
async function search(kind, q) {
  const found = await get(kind, { q, limit: SHOWN });
  const options = found[kind].map(KINDS[kind]);
  if (q && found.next_cursor && !options.some(({ id }) => id === q) && !/^\.\.?$/.test(q)) {
    const exact = await get(kind + path`/${q}`).catch(nullIfMissing);
    if (exact) options.push(KINDS[kind](exact));
  }
  return options.sort((a, b) => (b.id === q) - (a.id === q)).slice(0, SHOWN);
}

/** `kind` is users or items. `pick` is handed the chosen record. */
export function picker(kind, label, placeholder, pick) {
  const list = h("ul", { id: newId(), role: "listbox", ariaLabel: label, hidden: true });
  const input = h("input", {
    type: "search",
    role: "combobox",
    ariaLabel: label,
    placeholder,
    autocomplete: "off",
    spellcheck: false,
    maxLength: 200,
    ariaAutoComplete: "list",
    ariaExpanded: "false",
    "aria-controls": list.id,
  });
  let options = [],
    active = 0,
    timer,
    searching;

  const open = (shown) => {
    list.hidden = !shown;
    input.ariaExpanded = String(shown);
  };
  const activate = (index) => {
    active = options.length ? (index + options.length) % options.length : 0;
    [...list.children].forEach((row, at) => (row.ariaSelected = String(at === active && at in options)));
    input.setAttribute("aria-activedescendant", list.children[active].id);
  };
  const choose = (option) => {
    open(false);
    input.value = "";
    pick(option.record);
  };
  const row = (option) =>
    h(
      "li",
      { id: newId(), role: "option", onclick: () => choose(option) },
      h("span", option.text),
      option.note && h("small", option.note),
    );

  async function suggest() {
    const typed = input.value;
    let nothing = "Nothing matches.";
    const found = await search(kind, typed.trim()).catch((error) => ((nothing = error.message), []));
    if (typed !== input.value) return;
    options = found;
    fill(
      list,
      options.length ? options.map(row) : h("li.muted", { id: newId(), role: "option", ariaDisabled: "true" }, nothing),
    );
    activate(0);
    open(document.activeElement === input);
  }
  const now = () => {
    timer = clearTimeout(timer);
    return (searching = suggest());
  };

  input.onclick = now;
  input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(now, PAUSE);
  };
  input.onblur = () => open(false);
  list.onmousedown = (event) => event.preventDefault(); // or the box would lose the focus before the click
  input.onkeydown = async (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") open(false);
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      if (list.hidden) now();
      else activate(active + (event.key === "ArrowDown" ? 1 : -1));
    }
    if (event.key === "Enter") {
      await (timer || list.hidden ? now() : searching); // a fast typist is ahead of the suggestions
      if (options[active]) choose(options[active]);
    }
  };
  return h("div.picker", input, list);
}
