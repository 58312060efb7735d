// The editors of a scenario's tests and rules. Each reads what the API takes.

import {
  choiceEditor,
  dateEditor,
  fieldsOf,
  itemsEditor,
  listEditor,
  namesEditor,
  numberEditor,
  parseValues,
  readAll,
  textEditor,
  writeValues,
} from "../../parts/editors.js";

const TESTS = {
  eq: "is",
  ne: "is not",
  in: "is one of",
  not_in: "is none of",
  lt: "is below",
  lte: "is at most",
  gt: "is above",
  gte: "is at least",
  exists: "is present",
  missing: "is missing",
};
const COUNT = { min: 1, step: 1, required: true };

function testEditor([name, test, value] = []) {
  const attribute = textEditor("Attribute", name);
  const kind = choiceEditor("Test", Object.entries(TESTS), test === "exists" && !value ? "missing" : test);
  const written = test && test !== "exists" ? writeValues([value].flat(), true) : "";
  const operand = textEditor("Value", written, { placeholder: "20, red or now-3d" });
  const aboutPresence = () => ["exists", "missing"].includes(kind.read());
  kind.control.onchange = () => (operand.element.hidden = aboutPresence());
  kind.control.onchange();

  function read() {
    const [name, test, text] = [attribute.read(), kind.read(), operand.read()];
    if (aboutPresence()) return name && [name, "exists", test === "exists"];
    if (!name || !text) return undefined;
    const values = parseValues(text, true);
    return [name, test, test.endsWith("in") ? values : values.length === 1 ? values[0] : text];
  }
  return { element: fieldsOf(attribute, kind, operand), read };
}

export function whereEditor(where) {
  const tests = Object.entries(where ?? {}).flatMap(([name, condition]) =>
    Object.entries(condition instanceof Object ? condition : { eq: condition }).map((test) => [name, ...test]),
  );
  const list = listEditor("attribute test", tests, testEditor);
  function read() {
    const conditions = new Map();
    for (const [name, test, value] of list.read() ?? []) {
      if (test in (conditions.get(name) ?? {})) {
        throw new Error(
          `${name} has the test “${TESTS[test]}” twice. For several values, use “is one of” or “is none of”.`,
        );
      }
      conditions.set(name, { ...conditions.get(name), [test]: value });
    }
    return conditions.size ? Object.fromEntries(conditions) : undefined;
  }
  return { element: list.element, read };
}

const period = (rule) => ({ from: dateEditor("From", rule.from), until: dateEditor("Until", rule.until) });

function boostEditor(boost = { factor: 2 }) {
  const targets = {
    category: namesEditor("Categories", boost.category),
    item_ids: itemsEditor("Items", boost.item_ids),
    where: whereEditor(boost.where),
  };
  const rest = { factor: numberEditor("Factor", boost.factor, { min: 0, required: true }), ...period(boost) };
  return {
    element: [fieldsOf(targets.category, targets.item_ids), targets.where.element, fieldsOf(...Object.values(rest))],
    read: () => (Object.keys(readAll(targets)).length ? readAll({ ...targets, ...rest }) : undefined),
  };
}

function pinEditor(pin, place) {
  const item_id = itemsEditor("Item", pin && [pin.item_id], true);
  const rest = { position: numberEditor("Position", pin?.position ?? place + 1, COUNT), ...period(pin ?? {}) };
  return {
    element: [item_id.element, fieldsOf(...Object.values(rest))],
    read: () => item_id.read() && readAll({ item_id, ...rest }),
  };
}

function capEditor([name, most] = ["", 2]) {
  const [attribute, limit] = [
    textEditor("Attribute", name, { placeholder: "brand" }),
    numberEditor("At most", most, COUNT),
  ];
  return { element: fieldsOf(attribute, limit), read: () => attribute.read() && [attribute.read(), limit.read()] };
}

export const boostsEditor = (boosts) => listEditor("boost", boosts, boostEditor);
export const pinsEditor = (pins) => listEditor("pin", pins, pinEditor);

export function capsEditor(caps) {
  const list = listEditor("cap", Object.entries(caps ?? {}), capEditor);
  return { element: list.element, read: () => list.read() && Object.fromEntries(list.read()) };
}
