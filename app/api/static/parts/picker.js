// A search box with suggestions, after the ARIA combobox pattern.

import { get } from "../api.js";
import { fill, h, newId } from "../dom.js";
import { nameOf } from "./entries.js";

const SHOWN = 8;
const PAUSE = 150;

const KINDS = {
  users: (user) => ({ id: user.user_id, record: user, text: user.user_id }),
  items: (item) => ({ id: item.item_id, record: item, text: nameOf(item) }),
};

async function search(kind, q) {
  const found = await get(kind, { q, limit: SHOWN, order: "match" });
  return found[kind].map(KINDS[kind]);
}

/** Whether Enter may take the option unasked: part of a title will do, but part of an id means something else. */
function isMeant({ id, text }, typed) {
  const wanted = typed.toLowerCase();
  return id.toLowerCase() === wanted || (wanted !== "" && text !== id && text.toLowerCase().includes(wanted));
}

/** `kind` is users or items. `pick` is handed the chosen record, and `pickUnknown` a typed id that nothing has. */
export function picker(kind, label, placeholder, pick, pickUnknown) {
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
    active = -1,
    timer,
    searching;

  const open = (shown) => {
    list.hidden = !shown;
    input.ariaExpanded = String(shown);
  };
  const activate = (index) => {
    active = index;
    [...list.children].forEach((row, at) => (row.ariaSelected = String(at === active)));
    input.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
    list.children[active]?.scrollIntoView({ block: "nearest" });
  };
  const choose = (handle, chosen) => {
    open(false);
    input.value = "";
    handle(chosen);
  };
  const row = (option) =>
    h(
      "li",
      { id: newId(), role: "option", onclick: () => choose(pick, option.record) },
      h("span", { dir: "auto" }, option.text),
      option.text !== option.id && h("small", option.id),
    );
  const remark = (text) => h("li.muted", { role: "option", ariaDisabled: "true" }, text);

  async function suggest() {
    const typed = input.value;
    let nothing = "Nothing matches.";
    const found = await search(kind, typed.trim()).catch((error) => ((nothing = error.message), []));
    if (typed !== input.value) return;
    options = found;
    const meant = options.findIndex((option) => isMeant(option, typed.trim()));
    const inexact = meant < 0 && typed.trim() && "None has exactly that id.";
    fill(list, options.map(row), options.length ? inexact && remark(inexact) : remark(nothing));
    open(document.activeElement === input);
    activate(meant);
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
      else if (event.key === "ArrowUp") activate((active > 0 ? active : options.length) - 1);
      else if (options.length) activate((active + 1) % options.length);
    }
    if (event.key === "Enter") {
      event.preventDefault(); // or it would submit a form around the box
      await (timer || list.hidden ? now() : searching); // a fast typist is ahead of the suggestions
      if (options[active]) choose(pick, options[active].record);
      else if (pickUnknown && input.value.trim()) choose(pickUnknown, input.value.trim());
    }
  };
  return h("div.picker", input, list);
}

// These hand `show` the choice as it stands in an address: `{user}` or `{item}`.

export const userPicker = (show) =>
  picker(
    "users",
    "Find a user",
    "Find a user by id",
    (user) => show({ user: user.user_id }),
    (user) => show({ user }),
  );

export const itemPicker = (show) =>
  picker("items", "Find an item", "Find an item by title or id", (item) => show({ item: item.item_id }));
