import { call, get, path, post } from "../api.js";
import { fill, h } from "../dom.js";
import { capital, metric, moment, percent, seconds, whole } from "../format.js";
import { failure, onChange, placeholder, poll } from "../loading.js";
import { awaitingData, badge, card, heading, notice, table } from "../parts/blocks.js";
import { isOpen, progress } from "../parts/jobs.js";
import { comparison } from "./comparison.js";

const TONES = { succeeded: "good", rejected: "warn", failed: "bad" };

const JOBS = [
  ["Queued", (job) => moment(job.created), "unbroken"],
  ["Job", (job) => capital(job.kind)],
  ["Status", (job) => badge(job.status, TONES[job.status])],
  [
    "Took",
    (job) => (job.started && job.finished ? seconds((new Date(job.finished) - new Date(job.started)) / 1000) : "–"),
    "number",
  ],
  ["Outcome", (job) => capital(job.error ?? job.verdict ?? ""), "prose"],
];

export function models(signal) {
  const [faults, refusal, held, outcome] = [1, 2, 3, 4].map(() => h("div.stack"));
  const [report, history, recent] = [h("div.stack", placeholder()), h("div.stack"), h("div.stack")];
  let running, watched; // the retrain under way, and the id of the one whose outcome is shown

  const act = (request) => async () => {
    fill(refusal, await request().then(() => null, failure));
    await refresh();
  };
  const start = async () => {
    if (!running) watched = (await post("admin/retrain")).job_id;
  };
  const retrain = h("button.primary", { onclick: act(start) }, "Retrain now");
  const cancel = h("button", { onclick: act(() => call("DELETE", path`admin/jobs/${running.job_id}`)) }, "Cancel");
  const release = h("button", { onclick: act(() => post("admin/versions/release")) }, "Release");
  const activate = (version) =>
    act(
      async () =>
        confirm(`Serve version ${version}? Scheduled retrains stop until you release it.`) &&
        post(path`admin/versions/${version}/activate`),
    );
  const bar = h("div");
  const underWay = h("section.card.under-way", { ariaLabel: "Retrain under way", hidden: true }, bar, cancel);

  const showReport = onChange((live, untried) =>
    fill(report, live ? comparison(live) : untried && awaitingData("No model yet")),
  );
  const showHistory = onChange((versions, pinned) => {
    fill(held, pinned && notice("warn", "A rollback holds this version live, and scheduled retrains wait.", release));
    fill(
      history,
      versions.length > 0 && card("Versions", "Each was measured on its own data.", versionTable(versions, activate)),
    );
  });
  const showJobs = onChange((jobs) =>
    fill(recent, jobs.length > 0 && card("Recent jobs", null, table("Recent jobs", JOBS, jobs))),
  );
  const showOutcome = onChange((job) => fill(outcome, job && ending(job)));

  const refresh = poll(signal, faults, async () => {
    const { jobs } = await get("admin/jobs", { limit: 8 });
    const { versions, pinned } = await get("admin/versions");
    running = jobs.findLast((job) => job.kind === "retrain" && isOpen(job));
    watched = running?.job_id ?? watched;
    if (!running && document.activeElement === cancel) retrain.focus();
    retrain.ariaDisabled = String(Boolean(running));
    underWay.hidden = !running;
    fill(bar, running && progress(running));
    showOutcome(jobs.find((job) => job.job_id === watched && !isOpen(job)));
    showReport(
      versions.find((each) => each.live),
      !jobs.length,
    );
    showHistory(versions, pinned);
    showJobs(jobs.map((job) => ({ ...job, progress: null, stage: null })));
    return running ? 400 : 3000;
  });

  const top = heading("Models", "How each model did on data that it had not seen.", retrain);
  return h("div.stack", top, faults, refusal, underWay, outcome, held, report, history, recent);
}

function ending(job) {
  const text = {
    succeeded: `The retrain made version ${job.model_version}.`,
    rejected: `The retrain was rejected, and the live version stays. ${capital(job.verdict ?? "")}`,
    failed: `The retrain failed: ${job.error}`,
    cancelled: "The retrain was cancelled, and the live version stays.",
  };
  return notice(TONES[job.status] ?? "plain", text[job.status]);
}

function versionTable(versions, activate) {
  const live = versions.findIndex((each) => each.live);
  const action = (row) => {
    const text = versions.indexOf(row) > live ? "Roll back" : "Activate";
    return row.live
      ? badge("live", "good")
      : h("button.small", { ariaLabel: `${text}: ${row.version}`, onclick: activate(row.version) }, text);
  };
  const columns = [
    ["Version", (row) => h("code", row.version), "unbroken"],
    ["Serving", action, "unbroken"],
    ["Trained", (row) => moment(row.created), "unbroken"],
    ["Ratings", (row) => whole(row.data?.ratings), "number"],
    ["RMSE", (row) => metric(row.models[row.rating_model]?.metrics.rmse), "number"],
    ["nDCG@10", (row) => metric(row.models[row.list_model]?.metrics.ndcg), "number"],
    ["Lists changed", (row) => percent(row.list_change), "number"],
  ];
  return table("Versions", columns, versions);
}
