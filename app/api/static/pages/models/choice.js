// Chooses the models of a retrain and their settings, and removes those that earlier retrains added.

import { here, remember } from "../../address.js";
import { path, remove } from "../../api.js";
import { fill, h } from "../../dom.js";
import { onChange } from "../../loading.js";
import { badge, card, notice } from "../../parts/blocks.js";
import { check, choice, field, numberBox, rowButton, valueOf } from "../../parts/controls.js";

/** Returns the `form`, the button that opens it, and `show(models)`. `start(request)` queues the retrain. */
export function modelChoice(query, act, start) {
  const list = h("ul.rows.model-choice");
  const [only, force] = [check("Fit only these, this once"), check("Publish even if it looks worse")];
  let rows = [];

  const chosen = () => rows.filter((row) => row.box.checked);
  const onsubmit = act(async () => {
    const models = Object.fromEntries(chosen().map((row) => [row.name, row.settings()]));
    if (!chosen().length && only.control.checked) throw new Error("Tick the models to fit.");
    await start({ models, only: only.control.checked, force: force.control.checked });
    open(false);
    toggle.focus();
  });
  const note = "A ticked model joins the automatic choice, in this retrain and in later ones.";
  const buttons = h("div.controls", only, force, h("button.primary", "Retrain with these"));
  const form = h("form", { onsubmit, hidden: !query.has("choose") }, card("Choose models", note, list, buttons));
  list.onchange = () => remember({ fit: chosen().map((row) => row.name) });

  const open = (shown) => {
    form.hidden = !shown;
    toggle.ariaExpanded = String(shown);
    remember(shown ? { choose: true } : { choose: null, fit: null });
  };
  const toggle = h("button", { ariaExpanded: String(!form.hidden), onclick: () => open(form.hidden) }, "Choose models");

  const drop = (name) =>
    act(async () => {
      await remove(path`admin/models/${name}`);
      return notice("good", `${name} is removed. It is served until the next retrain.`);
    });
  const show = onChange((models) => {
    const ticked = here().query.getAll("fit");
    rows = models.map((model) => modelRow(model, ticked.includes(model.name), drop));
    fill(
      list,
      rows.map((row) => row.element),
    );
  });
  return { form, toggle, show };
}

function modelRow({ name, description, needs_ratings, needs_text, settings_schema, added }, ticked, drop) {
  const inputs = Object.entries(settings_schema.properties).map(([key, schema]) => [
    key,
    setting(schema, added?.[key]),
  ]);
  const fields = h(
    "fieldset.settings",
    h("p.reason", description.split("\n\n")[0].replace(/:$/, ".").replaceAll("`", "")),
    inputs.map(([key, input]) => field(key, input.control)),
  );
  const reveal = () => (fields.hidden = fields.disabled = !label.control.checked);
  const label = check(h("code", name), ticked, { onchange: reveal });
  reveal();
  const needs = needs_text ? "uses item text" : needs_ratings && "uses ratings";
  const top = h(
    "div.line",
    label,
    needs && badge(needs),
    added && [badge("added", "good"), rowButton("Remove", name, drop(name))],
  );
  return {
    name,
    box: label.control,
    settings: () => Object.fromEntries(inputs.map(([key, input]) => [key, input.read()])),
    element: h("li", h("div", top, fields)),
  };
}

/** The `control` for a setting, from its JSON Schema. `read()` is undefined while it is left at its default. */
function setting(schema, value) {
  const { type, minimum, maximum, enum: named } = schema.anyOf?.[0] ?? schema;
  const title = schema.description ?? "";
  const options = type === "boolean" ? [true, false] : named;
  if (options) {
    const control = choice(options.map(String), String(value ?? schema.default), { title });
    const picked = () => options[control.selectedIndex];
    return { control, read: () => (picked() === schema.default ? undefined : picked()) };
  }
  const limits = { min: minimum ?? "", max: maximum ?? "", step: type === "integer" ? 1 : "any" };
  const control = numberBox(value, { title, placeholder: schema.default ?? "automatic", ...limits });
  return { control, read: () => valueOf(control) };
}
