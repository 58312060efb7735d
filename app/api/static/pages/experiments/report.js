// One experiment: its verdict, its arms, and how the interval has narrowed.

import { h } from "../../dom.js";
import { change, day, figure, percent, rate, whole } from "../../format.js";
import { badge, card, empty, facts, notice, table } from "../../parts/blocks.js";
import { dayChart } from "../../parts/charts.js";
import { rowButton } from "../../parts/controls.js";
import { scenarioLink } from "../../parts/entries.js";

export const MEASURES = { users: "Share of users", events: "Number per user", value: "Value per user" };

export const statusBadge = (experiment) => badge(experiment.status, experiment.status === "running" ? "good" : "plain");

/** `stop(arm)` and `erase` make the buttons' handlers. */
export function report(experiment, stop, erase) {
  const { name, scenario, metric, status, started, stopped, kept, winner, verdict, split_ok } = experiment;
  const running = status === "running";
  const buttons = running
    ? [
        h("button", { onclick: stop() }, "Stop"),
        winner && h("button.primary", { onclick: stop(winner) }, `Stop and keep ${winner}`),
      ]
    : h("button", { onclick: erase }, "Delete");
  return [
    card(
      [h("bdi", name), " ", statusBadge(experiment)],
      h("div.controls", buttons),
      split_ok ? h("p.verdict", verdict) : notice("bad", verdict),
      facts([
        ["Splits", scenarioLink(scenario)],
        ["Event", h("bdi", metric.type)],
        ["Measure", MEASURES[metric.measure]],
        ["Started", day(started)],
        ...(running
          ? []
          : [
              ["Stopped", day(stopped)],
              ["Kept", h("bdi", kept ?? "Nothing changed")],
            ]),
      ]),
      armTable(experiment, running && stop),
    ),
    card("Lift over the control", "The shaded interval holds however often you look.", narrowing(experiment)),
  ];
}

function armTable({ arms, control, winner, metric }, stop) {
  const rows = Object.entries(arms).map(([name, arm]) => ({ name, ...arm }));
  rows.sort((a, b) => (b.name === control) - (a.name === control));
  const shares = rows.reduce((sum, row) => sum + row.share, 0);
  const tags = (row) => [row.name === control && badge("control"), " ", row.name === winner && badge("winner", "good")];
  const columns = [
    ["Arm", (row) => [h("bdi", row.name), " ", tags(row)], "word"],
    ["Serves", (row) => scenarioLink(row.scenario), "word"],
    ["Lift", (row) => row.name !== control && h("b", change(row.lift)), "number"],
    ["Interval", (row) => row.low != null && `${change(row.low)} to ${change(row.high)}`, "number"],
    ["Mean", (row) => (metric.measure === "users" ? rate : figure)(row.mean), "number"],
    ["Users", (row) => whole(row.users), "number"],
    ["Share", (row) => percent(row.share / shares), "number"],
    ["", (row) => stop && rowButton("Keep", row.name, stop(row.name)), "number"],
  ];
  return table("Arms", columns, rows);
}

function narrowing({ arms, control, days }) {
  const names = Object.keys(arms).filter((name) => name !== control);
  const column = (name, key) => days.map((each) => each.arms[name][key]);
  const edges = names.flatMap((name) => [column(name, "low"), column(name, "high")]);
  if (edges.flat().every((edge) => edge == null)) return empty("There is too little data for an interval yet.");
  // The first days' intervals are so wide that they would flatten the rest.
  const latest = [0, ...edges.map((edge) => edge.findLast((value) => value != null) ?? 0)];
  const [low, high] = [Math.min(...latest), Math.max(...latest)];
  const range = () => [low - (high - low || 1), high + (high - low || 1)];
  const options = {
    label: "Lift by day",
    series: [...names, control],
    bands: names.length,
    y: change,
    yAxis: { range, format: percent },
  };
  return dayChart(
    options,
    days.map((each) => each.day),
    [...names.map((name) => column(name, "lift")), days.map(() => 0), ...edges],
  );
}
