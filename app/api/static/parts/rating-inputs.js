// Stars and likes. Each shows the `given` entry, and calls `set` with the new one, or with nothing once it is removed.

import { h, newId } from "../dom.js";
import { counted, plain } from "../format.js";
import { check, crossButton } from "./controls.js";

const MAX_STARS = 10;

/** The ratings that the stars stand for: each whole one if they are few, and else five that span the scale. */
function starValues([low, high]) {
  const first = low === 0 && high > 2 ? 1 : Math.ceil(low);
  const count = Math.floor(high) - first + 1;
  if (count >= 2 && count <= MAX_STARS) return Array.from({ length: count }, (_, at) => first + at);
  const spread = [1, 2, 3, 4, 5].map((star) => (low === 0 ? (high * star) / 5 : low + ((high - low) * (star - 1)) / 4));
  return count > MAX_STARS ? spread.map((value) => Math.min(Math.max(Math.round(value), low), high)) : spread;
}

export function starInput(title, scale, given, set) {
  const name = newId();
  const values = starValues(scale);
  const inputs = values.map((rating, at) =>
    h("input.unseen", {
      type: "radio",
      name,
      checked: rating === given?.rating,
      ariaLabel: rating === at + 1 ? counted(rating, "star") : `${plain(rating)} of ${plain(scale[1])}`,
      onchange: () => set({ rating }),
    }),
  );
  const star = (input, at) => h("label", { title: plain(values[at]) }, input, h("span", { ariaHidden: "true" }, "★"));
  const removal = crossButton(`Remove the rating of ${title}`, () => {
    for (const input of inputs) input.checked = false;
    inputs[0].focus();
    set();
  });
  return h(
    "div.rating-input",
    h("div.star-input", { role: "radiogroup", ariaLabel: title }, inputs.map(star)),
    removal,
  );
}

export const likeInput = (title, given, set) =>
  check("Like", given, { ariaLabel: `Like ${title}`, onchange: (event) => set(event.target.checked && {}) });
