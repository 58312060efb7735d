// The models of one version, side by side.

import { h } from "../../dom.js";
import { capital, change, metric, percent, seconds, tenths } from "../../format.js";
import { bars } from "../../parts/bars.js";
import { badge, card, empty, facts, table } from "../../parts/blocks.js";
import { chart } from "../../parts/charts.js";
import { replay } from "./replay.js";

const MEASURES = [
  ["RMSE", "rmse", metric],
  ["MAE", "mae", metric],
  ["Within interval", "interval_coverage", percent],
  ["nDCG@10", "ndcg", metric],
  ["Recall@10", "recall", metric],
  ["Catalogue shown", "coverage", percent],
];
const TOO_LITTLE = "Nothing was measured: there is too little data to hold some back.";

export function comparison(version) {
  const models = Object.entries(version.models).map(([name, report]) => ({ name, ...report }));
  const leftOut = Object.entries(version.left_out ?? {}).map(([name, reason]) => [h("code", name), capital(reason)]);
  return [
    version.verdict && h("p.card.verdict", capital(version.verdict)),
    replay(version.replay),
    h(
      "div.columns",
      card("Predicting ratings", "RMSE, and its gain on the baseline", ratingBars(models, version.rating_model)),
      card("Ranking lists", "nDCG@10, and its ratio to popularity", listBars(models, version.list_model)),
    ),
    curves(models),
    card(
      "All measures",
      version.contest === false ? "From the last model selection: this version is a refit." : null,
      measures(models),
    ),
    leftOut.length > 0 && card("Left out", null, facts(leftOut)),
  ];
}

const having = (models, key) =>
  models.filter((model) => model.metrics[key] != null).map(({ name, metrics }) => ({ name, value: metrics[key] }));

/** Errors differ too little to see from zero, so a bar is the share of the baseline's error that a model removes. */
function ratingBars(models, chosen) {
  const rows = having(models, "rmse").sort((a, b) => a.value - b.value);
  if (!rows.length) return empty(chosen ? TOO_LITTLE : "There are no ratings to predict.");
  const baseline = rows.find((row) => row.name === "baseline")?.value || rows.at(-1).value || 1;
  const gain = (row) => 1 - row.value / baseline;
  return modelBars(rows, "baseline", chosen, gain, (row) => change(gain(row)));
}

function listBars(models, chosen) {
  const rows = having(models, "ndcg").sort((a, b) => b.value - a.value);
  if (!rows.length) return empty(TOO_LITTLE);
  const popular = rows.find((row) => row.name === "popular")?.value;
  const ratio = (row) => (popular ? `${tenths(row.value / popular)}×` : "");
  return modelBars(rows, "popular", chosen, (row) => row.value, ratio);
}

const modelBars = (rows, reference, chosen, length, against) =>
  bars(
    rows.map((row) => ({
      label: [h("code", row.name), row.name === chosen && badge("default", "good")],
      role: row.name === chosen ? "chosen" : row.name === reference ? "reference" : "",
      length: length(row),
      text: metric(row.value),
      remark: row.name !== reference && against(row),
    })),
  );

function curves(models) {
  const learners = models.filter((model) => model.curve?.length > 1);
  if (!learners.length) return null;
  const epochs = Array.from({ length: Math.max(...learners.map((model) => model.curve.length)) }, (_, at) => at + 1);
  const series = learners.map((model) => model.name);
  const lines = chart({
    label: "Learning curves",
    series,
    x: (at) => `Epoch ${at}`,
    tick: String,
    y: metric,
    yAxis: { range: null },
  });
  lines.show([epochs, ...learners.map((model) => epochs.map((epoch) => model.curve[epoch - 1] ?? null))]);
  return card("Learning curves", "RMSE on the training data, by epoch", lines);
}

function measures(models) {
  const columns = MEASURES.filter(([, key]) => having(models, key).length).map(([title, key, format]) => [
    title,
    (model) => format(model.metrics[key]),
    "number",
  ]);
  const name = (model) => h("code", { title: JSON.stringify(model.settings) }, model.name);
  const fit = (model) => seconds(model.fit_seconds);
  return table("All measures", [["Model", name, "unbroken"], ...columns, ["Fit", fit, "number"]], models);
}
