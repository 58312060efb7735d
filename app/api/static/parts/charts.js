// Charts on uPlot. Pointing at one, or pressing the arrow keys on it, reads out its values.

import { fill, h } from "../dom.js";
import { brief, day, dayOfYear } from "../format.js";

const COLOURS = 8;
const style = () => getComputedStyle(document.documentElement);
const colour = (name) => () => style().getPropertyValue(`--${name}`);

const fromZero = (_, low, high) => uPlot.rangeNum(Math.min(low, 0), high || 1, 0.08, true);

const drawn = new Map();
const sizes = new ResizeObserver((entries) => {
  for (const {
    target,
    contentRect: { width, height },
  } of entries) {
    if (width) drawn.get(target).setSize({ width, height });
    if (target.isConnected) continue;
    drawn.get(target).destroy();
    drawn.delete(target);
    sizes.unobserve(target);
  }
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawn.forEach((plot) => plot.redraw()));

/**
 * `series` are names. `x` gives the text of an x value in the readout and `tick` on the axis; `y` that of a y value.
 * Bars stand at 0, 1, 2…; `time` takes x as epoch seconds. The element's `show([xs, ...ys])` sets the data.
 * The first `bands` series have intervals, whose lows and highs follow the ys in pairs. `yAxis` amends the axis.
 */
export function chart({ label, series, x, tick = x, y = brief, bars = false, time = false, bands = 0, yAxis = {} }) {
  const { range = fromZero, format = brief } = yAxis;
  const lowOf = (index) => 1 + series.length + 2 * index;
  const banded = series.slice(0, bands);
  const [area, legend] = [h("div.plot"), h("figcaption", { ariaLive: "polite" })];
  const tint = (index) => `series-${index % COLOURS}`;
  const read = (plot) => {
    const at = plot.cursor.idx;
    const entry = (name, index) =>
      h(
        "span.key",
        { vars: { tint: `var(--${tint(index)})` } },
        h("bdi", name),
        at != null && h("b", y(plot.data[index + 1][at])),
        at != null && index < bands && ` (${y(plot.data[lowOf(index)][at])} to ${y(plot.data[lowOf(index) + 1][at])})`,
      );
    fill(legend, series.map(entry), at != null && h("span.at", x(plot.data[0][at])));
  };
  const axis = { stroke: colour("muted"), font: `12px ${style().fontFamily}`, ticks: { show: false } };
  const bar = (index) =>
    uPlot.paths.bars({ size: [0.78 / series.length, 72], align: series.length > 1 ? 2 * index - 1 : 0, radius: 0.08 });
  const line = (name, index) => ({
    stroke: colour(tint(index)),
    ...(bars
      ? { fill: colour(tint(index)), width: 0, paths: bar(index), points: { show: false } }
      : { width: 2, points: { show: true, filter: lonePoints, size: 5, fill: colour(tint(index)) } }),
  });
  const edge = { stroke: "transparent", points: { show: false } };
  const options = {
    width: 300,
    height: 100,
    padding: [10, bars ? 8 : 18, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, setScale: false }, ...(bars && { points: { show: false } }) },
    scales: {
      x: { time, ...(bars && { range: (plot) => [-0.6, plot.data[0].length - 0.4] }) },
      y: range ? { range } : {},
    },
    axes: [
      {
        ...axis,
        size: 30,
        space: (plot) =>
          (bars ? 4 : 24) + 7.2 * Math.max(1, ...plot.data[0].slice(0, 100).map((at) => tick(at).length)),
        grid: { show: false },
        incrs: time ? [60, 120, 300, 600] : [1, 2, 5, 10, 20, 30, 50, 100, 200, 500, 1000],
        values: (_, ticks) => ticks.map(tick),
      },
      {
        ...axis,
        size: 46,
        space: 36,
        grid: { stroke: colour("line"), width: 1 },
        values: (_, ticks) => ticks.map(format),
      },
    ],
    series: [{}, ...series.map(line), ...banded.flatMap(() => [edge, edge])],
    bands: banded.map((_, index) => ({
      series: [lowOf(index) + 1, lowOf(index)],
      fill: () => `${colour(tint(index))()}30`,
    })),
    hooks: { setCursor: [read] },
  };

  let plot;
  const onkeydown = (event) => {
    const xs = plot.data[0];
    const at = plot.cursor.idx;
    const next = { ArrowLeft: (at ?? xs.length) - 1, ArrowRight: (at ?? -1) + 1, Home: 0, End: xs.length - 1 }[
      event.key
    ];
    if (next === undefined) return;
    event.preventDefault();
    if (next in xs) plot.setCursor({ left: plot.valToPos(xs[next], "x"), top: 1 });
  };
  const onblur = () => plot.setCursor({ left: -10, top: -10 });
  const figure = h("figure.chart", {
    tabIndex: 0,
    ariaLabel: `${label}. Arrow keys read the values.`,
    onkeydown,
    onblur,
  });
  figure.append(area, legend);
  figure.show = (data) => {
    if (plot) plot.setData(data);
    else {
      drawn.set(area, (plot = new uPlot(options, data, area)));
      sizes.observe(area);
      read(plot);
    }
    return figure;
  };
  return figure;
}

/** A value with a gap on both sides gets a dot, since no line passes through it. */
const lonePoints = ({ data }, index) =>
  data[index].flatMap((value, at, all) => (value != null && all[at - 1] == null && all[at + 1] == null ? [at] : []));

const byPlace = (rows, text) => (at) => (at in rows ? text(rows[at]) : "");

/** One bar for each of `rows`, named by `name(row)`; `series` maps a name to the row's field. */
export function barChart(label, rows, series, name, tick = name, y) {
  const columns = Object.values(series).map((key) => rows.map((row) => row[key]));
  const options = {
    label,
    series: Object.keys(series),
    x: byPlace(rows, name),
    tick: byPlace(rows, tick),
    y,
    bars: true,
  };
  return chart(options).show([[...rows.keys()], ...columns]);
}

/** A chart whose x values are those days, given as `2027-01-04`. `ys` are the other columns of its data. */
export function dayChart(options, days, ys) {
  return chart({ ...options, x: byPlace(days, day), tick: byPlace(days, dayOfYear) }).show([[...days.keys()], ...ys]);
}
