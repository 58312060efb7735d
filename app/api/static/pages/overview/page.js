import { get } from "../../api.js";
import { fill, h } from "../../dom.js";
import { capital, day, dayOfYear, plain, relative, whole } from "../../format.js";
import { onChange, placeholder, poll } from "../../loading.js";
import { badge, card, empty, facts, heading, notice, tiles } from "../../parts/blocks.js";
import { barChart } from "../../parts/charts.js";
import { dropZone } from "../../parts/drop.js";
import { isOpen, progress } from "../../parts/jobs.js";
import { traffic } from "./traffic.js";

const COUNTS = ["ratings", "events", "users", "items"];

export function overview(signal) {
  const [faults, alarms] = [h("div.faults"), h("div.stack")];
  const [counts, version, histogram, timeline] = [h("div"), ...[1, 2, 3].map(() => h("div.body", placeholder()))];
  const timelineNote = h("p.muted");
  const [waiting, start] = [placeholder(), firstSteps()];
  const figures = h(
    "div.stack",
    counts,
    card("Live version", h("a", { href: "#/models" }, "Compare the models"), version),
    h("div.columns.two-three", card("Ratings given", null, histogram), card("Over time", timelineNote, timeline)),
  );
  const requests = traffic(signal);
  start.hidden = figures.hidden = requests.hidden = true;

  const showData = onChange(async (numbers) => {
    fill(counts, tiles(COUNTS.map((name, at) => [capital(name), whole(numbers[at])])));
    const found = await get("admin/distributions");
    timelineNote.textContent = `By ${found.period}${found.sampled ? ", estimated from a sample" : ""}`;
    fill(histogram, ratingBars(found));
    fill(timeline, timeBars(found));
  });
  const showAlarms = onChange((found) => {
    const toModels = () => h("a", { href: "#/models" }, "Go to Models");
    fill(
      alarms,
      found.map(([tone, text]) => notice(tone, text, toModels())),
    );
  });

  poll(signal, faults, async () => {
    const [stats, { versions }, { jobs: retrains }] = await Promise.all([
      get("admin/stats"),
      get("admin/versions"),
      get("admin/jobs", { kind: "retrain", limit: 10 }),
    ]).finally(() => waiting.remove());
    const hasData = stats.ratings + stats.events > 0;
    start.hidden = hasData;
    figures.hidden = !COUNTS.some((name) => stats[name]);
    requests.hidden = !hasData;
    const live = versions.find((each) => each.live);
    const fresh = h("div", liveVersion(stats, live, retrains));
    if (fresh.textContent !== version.textContent) fill(version, [...fresh.children]); // so that a selection survives
    showAlarms(troubles(stats, versions, retrains));
    await showData(
      COUNTS.map((name) => stats[name]),
      stats.changes,
    );
    return retrains.some(isOpen) ? 1000 : 3000;
  });

  const lead = "What the store holds, and how it is being served.";
  return h("div.stack", heading("Overview", lead), faults, alarms, waiting, start, figures, requests);
}

/** What keeps the newest data from being served, as pairs of a tone and a text. */
function troubles({ model_fault, rejection, pinned }, [newest], retrains) {
  const last = retrains.find((job) => !isOpen(job) && job.status !== "cancelled");
  const held = newest?.live ? "no retrain goes live" : `the newer version ${newest?.version} is not live`;
  return [
    model_fault && ["bad", capital(model_fault)],
    last?.status === "failed" && ["bad", `The last retrain failed: ${last.error}`],
    rejection && ["warn", `Retrains are being rejected, so the live version stays. ${capital(rejection.verdict)}`],
    pinned && ["warn", `A rollback holds, so ${held}.`],
  ].filter(Boolean);
}

function firstSteps() {
  const base = new URL(".", location.href).href;
  const request = `curl ${base}ratings -H "Authorization: Bearer $KEY" \\
  -H 'Content-Type: application/json' \\
  -d '{"user_id": "ann", "item_id": "dune", "rating": 5}'`;
  return card(
    "No data yet",
    null,
    h(
      "p",
      "Start with a file of ratings, views or orders. Each row needs a user and an item, and a time if you have one.",
    ),
    dropZone(),
    h("p", "Or post them, with your key as ", h("code", "KEY"), ":"),
    h("pre", { tabIndex: 0 }, request),
    h("p.muted", "To look around with made-up data first, run ", h("code", "nextpick demo"), "."),
  );
}

function liveVersion(stats, live, retrains) {
  const running = retrains.findLast(isOpen);
  if (!live) return running ? progress(running) : empty("No model yet, so lists show what is popular.");
  const next = stats.next_retrain ? capital(relative(stats.next_retrain)) : "Only when asked";
  return [
    live.verdict && h("p.verdict", capital(live.verdict)),
    facts([
      ["Version", h("code", live.version)],
      ["Trained", capital(relative(live.created))],
      ["Ratings and events since", whole(stats.ratings_since_training)],
      [
        "Next retrain",
        stats.pinned ? badge("Held by a rollback", "warn") : running ? badge("Under way", "good") : next,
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
    day: [(row) => day(row.start), (row) => dayOfYear(row.start)],
    week: [(row) => `Week of ${day(row.start)}`, (row) => day(row.start)],
    month: [month],
    year: [written({ year: "numeric" })],
  }[period];
  const kinds = ["ratings", "events"].filter((kind) => timeline.some((row) => row[kind]));
  const series = Object.fromEntries(kinds.map((kind) => [capital(kind), kind]));
  return barChart("Ratings and events over time", timeline, series, name, tick, whole);
}
