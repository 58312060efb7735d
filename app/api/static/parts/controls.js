// The controls that forms are made of.

import { h } from "../dom.js";

export const field = (label, control) => h("label.field", h("span", label), control);

/** `options` are texts, or pairs of a value and its text. */
export function choice(options, chosen, properties = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h(
    "select",
    properties,
    pairs.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
}

export const textBox = (value, properties) =>
  h("input", { value: value ?? "", spellcheck: false, autocomplete: "off", ...properties });

export const numberBox = (value, properties) => textBox(value, { type: "number", step: "any", ...properties });

/** What a box holds, or undefined if it is empty. */
export const valueOf = (box) =>
  box.value.trim() === "" ? undefined : box.type === "number" ? box.valueAsNumber : box.value.trim();

/** A checkbox in its label, which has the box as `control`. */
export const check = (label, checked, properties) =>
  h("label.check", h("input", { type: "checkbox", checked: Boolean(checked), ...properties }), label);

/** A small button in a row. `subject` tells it from its like in other rows, for a screen reader. */
export const rowButton = (text, subject, onclick) =>
  h("button.small", { type: "button", ariaLabel: `${text}: ${subject}`, onclick }, text);

export const crossButton = (label, onclick) =>
  h("button.cross", { type: "button", ariaLabel: label, title: label, onclick }, "×");
