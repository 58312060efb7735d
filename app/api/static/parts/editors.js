// Form controls that nest. An editor is `{element, read()}`, and `read()` is undefined while it is empty.

import { get, path } from "../api.js";
import { fill, h } from "../dom.js";
import { whole } from "../format.js";
import { check, choice, crossButton, field, numberBox, textBox, valueOf } from "./controls.js";
import { nameOf } from "./entries.js";
import { picker } from "./picker.js";

const MAX_CHIPS = 20;

const unlessEmpty = (values) => (values.length ? values : undefined);
const notify = (element) => element.dispatchEvent(new Event("input", { bubbles: true }));
const labelled = (label, control, read = () => valueOf(control)) => ({ element: field(label, control), control, read });

export const textEditor = (label, value, properties) => labelled(label, textBox(value, properties));
export const numberEditor = (label, value, properties) => labelled(label, numberBox(value, properties));
export const choiceEditor = (label, options, value) => labelled(label, choice(options, value));

export function checkEditor(label, value) {
  const element = check(label, value);
  return { element, read: () => element.control.checked || undefined };
}

/** A day in UTC, with a time of day only if the given moment has one. */
export function dateEditor(label, moment) {
  const timed = /T(?!00:00:00Z)/.test(moment);
  const shown = moment?.slice(0, timed ? 16 : 10);
  const box = textBox(shown, { type: timed ? "datetime-local" : "date" });
  return labelled(label, box, () => (box.value === shown ? moment : valueOf(box)));
}

/** The values in `4, true, red, "4", "a, b"`. Without `typed`, 4 and true are text too. */
export function parseValues(text, typed) {
  const words = text.match(/\s*"(?:[^"\\]|\\.)*"\s*(?=,|$)|[^,]+/g) ?? [];
  const parse = (word) => {
    try {
      const value = JSON.parse(word);
      return typeof value === "string" || (typed && typeof value !== "object") ? value : word;
    } catch {
      return word;
    }
  };
  return words
    .map((word) => word.trim())
    .filter(Boolean)
    .map(parse);
}

/** The reverse: a value is put in quotes only if it would otherwise be read as another. */
export const writeValues = (values, typed) =>
  values.map((value) => (parseValues(String(value), typed)[0] === value ? value : JSON.stringify(value))).join(", ");

export function namesEditor(label, names = []) {
  const box = textBox(writeValues(names), { placeholder: "One, another" });
  return labelled(label, box, () => unlessEmpty(parseValues(box.value)));
}

/** Item ids, found by search and shown by title. With `single`, each choice replaces the last. */
export function itemsEditor(label, given = [], single = false) {
  const ids = new Set(given);
  const [chips, known] = [h("div.chips"), new Map()];
  const change = (edit) => {
    edit();
    draw();
    notify(chips);
  };
  function chip(id) {
    const name = h("bdi", id);
    if (!known.has(id))
      known.set(
        id,
        get(path`items/${id}`).catch(() => null),
      );
    known.get(id).then((item) => item && fill(name, nameOf(item)));
    return h(
      "span.chip",
      name,
      crossButton(`Remove ${id}`, () => change(() => ids.delete(id))),
    );
  }
  const draw = () =>
    fill(
      chips,
      [...ids].slice(-MAX_CHIPS).map(chip),
      ids.size > MAX_CHIPS && h("small", `and ${whole(ids.size - MAX_CHIPS)} more`),
    );
  const search = picker("items", label, "Title or id", (item) =>
    change(() => {
      if (single) ids.clear();
      known.set(item.item_id, Promise.resolve(item));
      ids.add(item.item_id);
    }),
  );
  draw();
  const element = h("div.field", h("span", { ariaHidden: "true" }, label), search, chips);
  return { element, read: () => (single ? [...ids][0] : unlessEmpty([...ids])) };
}

/** What each of several editors reads, by the same names. Empty ones are left out. */
export const readAll = (editors) =>
  Object.fromEntries(
    Object.entries(editors)
      .map(([name, editor]) => [name, editor.read()])
      .filter(([, value]) => value !== undefined),
  );

export const fieldsOf = (...editors) =>
  h(
    "div.fields",
    editors.map((editor) => editor.element),
  );

/** Rows that can be added and removed. `edit(value, place)` makes a row's editor, and gets no value for a new one. */
export function listEditor(noun, values = [], edit) {
  const [rows, editors] = [h("div.entries"), new Map()];
  function add(value) {
    const editor = edit(value, editors.size);
    const removal = crossButton(`Remove this ${noun}`, () => {
      editors.delete(row);
      row.remove();
      button.focus();
      notify(rows);
    });
    const row = h("div.entry", { role: "group", ariaLabel: noun }, h("div.stack", editor.element), removal);
    editors.set(row, editor);
    rows.append(row);
    return row;
  }
  const onclick = () => add().querySelector("input, select").focus();
  const button = h("button.small", { type: "button", onclick }, `Add ${/^[aeiou]/.test(noun) ? "an" : "a"} ${noun}`);
  values.forEach((value) => add(value));
  const read = () => unlessEmpty([...editors.values()].map((editor) => editor.read()).filter(Boolean));
  return { element: h("div.entry-list", rows, button), read };
}
