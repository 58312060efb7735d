import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { capital, day, plain, relative, whole } from "../format.js";
import { onChange, placeholder, poll } from "../loading.js";
import { badge, card, empty, facts, heading, notice } from "../parts/blocks.js";
import { barChart } from "../parts/charts.js";
import { isOpen, progress } from "../parts/jobs.js";
import { upload } from "../parts/upload.js";
import { traffic } from "./traffic.js";

const COUNTS = ["ratings", "events", "users", "items"];

export function overview(signal) {
  const [faults, alarms] = [h("div.stack"), h("div.stack")];
  const [tiles, version, histogram, timeline] = [h("dl.tiles"), ...[1, 2, 3].map(() => h("div.body", placeholder()))];
  const timelineNote = h("p.muted");
  const [waiting, start] = [placeholder(), firstSteps()];
  const figures = h(
    "div.stack",
    tiles,
    card("Live version", h("a", { href: "#/models" }, "Compare the models"), version),
    h("div.columns.two-three", card("Ratings given", null, histogram), card("Over time", timelineNote, timeline)),
  );
  const requests = traffic(signal);
  const importing = upload(
    signal,
    () => !start.hidden,
    () => refresh(),
  );
  start.hidden = figures.hidden = requests.hidden = importing.hidden = true;

  const showCounts = onChange(async (counts) => {
    fill(
      tiles,
      COUNTS.map((name, at) => h("div.card", h("dt", capital(name)), h("dd", whole(counts[at])))),
    );
    const found = await get("admin/distributions");
    timelineNote.textContent = `By ${found.period}${found.sampled ? ", estimated from a sample" : ""}`;
    fill(histogram, ratingBars(found));
    fill(timeline, timeBars(found));
  });
  const showAlarms = onChange((fault, rejection) =>
    fill(
      alarms,
      fault && notice("bad", capital(fault)),
      rejection &&
        notice("warn", `Retrains are being rejected, so the live version stays. ${capital(rejection.verdict)}`),
    ),
  );

  const refresh = poll(signal, faults, async () => {
    const [stats, { versions }, { jobs }] = await Promise.all([
      get("admin/stats"),
      get("admin/versions"),
      get("admin/jobs", { limit: 10 }),
    ]).finally(() => waiting.remove());
    const hasData = stats.ratings + stats.events > 0;
    start.hidden = hasData;
    figures.hidden = !COUNTS.some((name) => stats[name]);
    requests.hidden = !hasData;
    importing.hidden = false;
    const retrains = jobs.filter((job) => job.kind === "retrain");
    const live = versions.find((each) => each.live);
    const fresh = h("div", liveVersion(stats, live, retrains));
    if (fresh.textContent !== version.textContent) fill(version, [...fresh.children]); // so that a selection survives
    showAlarms(stats.model_fault, stats.rejection);
    await showCounts(COUNTS.map((name) => stats[name]));
    return retrains.some(isOpen) ? 1000 : 3000;
  });

  const lead = "What the store holds, and how it is being served.";
  return h("div.stack", heading("Overview", lead), faults, alarms, waiting, start, figures, requests, importing);
}

function firstSteps() {
  const base = new URL(".", location.href).href;
  const request = `curl ${base}ratings -H "Authorization: Bearer $KEY" \\
  -H 'Content-Type: application/json' \\
  -d '{"user_id": "ann", "item_id": "dune", "rating": 5}'`;
  return card(
    "No ratings yet",
    null,
    h(
      "p",
      "Drop a file of ratings on this page. It needs a user, an item and a rating in each row, and a time if you have one. ",
      "Or post them, with your key as ",
      h("code", "KEY"),
      ":",
    ),
    h("pre", { tabIndex: 0 }, request),
    h("p.muted", "To look around with made-up data first, run ", h("code", "nextpick demo"), "."),
  );
}

function liveVersion(stats, live, retrains) {
  const running = retrains.findLast(isOpen);
  if (!live) {
    if (running) return progress(running);
    const error = retrains[0]?.error;
    return error
      ? notice("bad", `The last retrain failed: ${error}`)
      : empty("No model yet, so lists show what is popular.");
  }
  const next = stats.next_retrain ? capital(relative(stats.next_retrain)) : "Only when asked";
  return [
    live.verdict && h("p.verdict", capital(live.verdict)),
    facts([
      ["Version", h("code", live.version)],
      ["Trained", capital(relative(live.created))],
      ["Ratings and events since", whole(stats.ratings_since_training)],
      [
        "Next retrain",
        running ? badge("Under way", "good") : stats.pinned ? badge("Held by a rollback", "warn") : next,
      ],
    ]),
  ];
}

function ratingBars({ histogram }) {
  if (!histogram.length) return empty("No ratings.");
  const value = (row) => plain(row.rating);
  return barChart("Ratings by value", histogram, { Ratings: "count" }, (row) => `Rated ${value(row)}`, value, whole);
}

function timeBars({ timeline, period }) {
  if (!timeline.length) return empty("Nothing in the store has a date.");
  const written = (parts) => (row) => new Date(row.start).toLocaleDateString("en-GB", { ...parts, timeZone: "UTC" });
  const month = written({ month: "short", year: "numeric" });
  const [name, tick] = {
    day: [(row) => day(row.start), written({ day: "numeric", month: "short" })],
    week: [(row) => `Week of ${day(row.start)}`, (row) => day(row.start)],
    month: [month],
    year: [written({ year: "numeric" })],
  }[period];
  const kinds = ["ratings", "events"].filter((kind) => timeline.some((row) => row[kind]));
  const series = Object.fromEntries(kinds.map((kind) => [capital(kind), kind]));
  return barChart("Ratings and events over time", timeline, series, name, tick, whole);
}
