// What each scenario's lists have earned.

import { here, remember } from "../address.js";
import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { capital, money, rate, whole } from "../format.js";
import { region } from "../loading.js";
import { card, empty, heading, table, tiles } from "../parts/blocks.js";
import { dayChart } from "../parts/charts.js";
import { choice } from "../parts/controls.js";
import { scenarioLink } from "../parts/entries.js";

const DAY = 86_400_000;
const PERIODS = ["7", "30", "90", "365"];
const MAX_LINES = 8;

const total = (rows, figure) => rows.reduce((sum, row) => sum + figure(row), 0);
const allEvents = (row) => total(Object.values(row.events), Number);
const eventsOf = (type) => (row) => (Object.hasOwn(row.events, type) ? row.events[type] : 0);

export function results(signal, query) {
  const length = PERIODS.includes(query.get("days")) ? query.get("days") : "30";
  const period = choice(
    PERIODS.map((days) => [days, `Last ${days} days`]),
    length,
    { ariaLabel: "Period" },
  );
  const body = region("div.stack");
  const load = () =>
    body.load(async () => {
      const days = lastDays(Number(period.value));
      const found = await get("admin/results", { from: days[0] });
      return found.scenarios.length ? report(found, days) : nothingYet();
    });
  period.onchange = () => {
    remember({ days: period.value });
    load();
  };
  load();
  return h("div.stack", heading("Results", "What users did with each scenario’s lists.", period), body);
}

const lastDays = (length) =>
  Array.from({ length }, (_, at) => new Date(Date.now() - (length - 1 - at) * DAY).toISOString().slice(0, 10));

const nothingYet = () =>
  card(
    "No lists in this period",
    null,
    empty(
      "Each list comes with a ",
      h("code", "list_id"),
      ". Send it back with the clicks and purchases that follow, and they are credited here.",
    ),
  );

function report(found, days) {
  const rows = found.scenarios.toSorted((a, b) => b.value - a.value || b.lists - a.lists);
  const types = [...new Set(rows.flatMap((row) => Object.keys(row.events)))];
  types.sort((a, b) => total(rows, eventsOf(b)) - total(rows, eventsOf(a)));
  const [lists, value] = [total(rows, (row) => row.lists), total(rows, (row) => row.value)];
  const columns = [
    ["Scenario", (row) => scenarioLink(row.scenario), "word"],
    ["Lists", (row) => whole(row.lists), "number"],
    ["Value", (row) => money(row.value), "number"],
    ["Value per list", perList, "number"],
    ...types.map((type) => [h("bdi", capital(type)), (row) => withRate(eventsOf(type)(row), row.lists), "number"]),
  ];
  const note = `A purchase is credited for ${found.window_days} days after a click. Rates are per list.`;
  return [
    tiles([
      ["Lists served", whole(lists)],
      ["Events credited", whole(total(rows, allEvents))],
      ["Value credited", whole(value)],
      ["Value per list", perList({ value, lists })],
    ]),
    overTime(
      found.days,
      days,
      rows.slice(0, MAX_LINES).map((row) => row.scenario),
      types,
      value !== 0,
    ),
    card("By scenario", note, table("Results by scenario", columns, rows)),
  ];
}

const perList = ({ value, lists }) => money(lists ? value / lists : null);
const withRate = (count, lists) => [whole(count), h("small.rate", rate(lists ? count / lists : null))];

function overTime(byDay, days, names, types, hasValue) {
  const measures = new Map([
    ["value", ["Value", (row) => row.value, money]],
    ["lists", ["Lists", (row) => row.lists, whole]],
    ...types.map((type) => [`events:${type}`, [capital(type), eventsOf(type), whole]]),
  ]);
  const options = [...measures].map(([key, [title]]) => [key, title]);
  const select = choice(options, here().query.get("measure") ?? (hasValue ? "value" : "lists"), {
    ariaLabel: "Measure",
  });
  const rowsOn = new Map(byDay.map(({ day, scenarios }) => [day, scenarios]));
  const area = h("div");
  const draw = () => {
    const [title, figure, y] = measures.get(select.value);
    const line = (name) =>
      days.map((day) => total(rowsOn.get(day)?.filter((row) => row.scenario === name) ?? [], figure));
    fill(area, dayChart({ label: `${title} by day`, series: names, y }, days, names.map(line)));
  };
  select.onchange = () => {
    remember({ measure: select.value });
    draw();
  };
  draw();
  return card("By day", select, area);
}
