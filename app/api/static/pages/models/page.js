import { get, path, post, remove } from "../../api.js";
import { fill, h } from "../../dom.js";
import { capital, metric, moment, percent, seconds, whole } from "../../format.js";
import { actions, onChange, placeholder, poll } from "../../loading.js";
import { awaitingData, badge, card, heading, notice, table } from "../../parts/blocks.js";
import { rowButton } from "../../parts/controls.js";
import { isOpen, progress, status, TONES } from "../../parts/jobs.js";
import { modelChoice } from "./choice.js";
import { comparison } from "./comparison.js";

const JOBS = [
  ["Queued", (job) => moment(job.created), "unbroken"],
  ["Status", status],
  [
    "Took",
    (job) => (job.started && job.finished ? seconds((new Date(job.finished) - new Date(job.started)) / 1000) : "–"),
    "number",
  ],
  ["Outcome", (job) => capital(job.error ?? job.verdict ?? ""), "prose"],
];

export function models(signal, query) {
  const [faults, refusal, held, outcome] = [h("div.faults"), h("div.stack"), h("div.stack"), h("div.stack")];
  const [report, history, recent] = [h("div.stack", placeholder()), h("div.stack"), h("div.stack")];
  let running, watched; // the retrain under way, and the id of the last that this page saw under way

  const act = actions(refusal, () => refresh());
  const start = async (request) => {
    watched = (await post("admin/retrain", request)).job_id;
  };
  const force = ({ request: { models, only } }) =>
    act(
      async () =>
        confirm("Retrain, and publish whatever the quality check says?") && start({ models, only, force: true }),
    );
  const choosing = modelChoice(query, act, start);
  const retrain = h("button.primary", { onclick: act(async () => running || start()) }, "Retrain now");
  const cancel = h("button", { onclick: act(() => remove(path`admin/jobs/${running.job_id}`)) }, "Cancel");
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
    fill(recent, jobs.length > 0 && card("Recent retrains", null, table("Recent retrains", JOBS, jobs))),
  );
  const showOutcome = onChange((job, live) => fill(outcome, job && ending(job, live, force)));

  const refresh = poll(signal, faults, async () => {
    const { jobs } = await get("admin/jobs", { kind: "retrain", limit: 8 });
    const [{ versions, pinned, live_version }, known] = await Promise.all([get("admin/versions"), get("admin/models")]);
    choosing.show(known.models);
    running = jobs.findLast(isOpen);
    watched = running?.job_id ?? watched;
    if (!running && document.activeElement === cancel) retrain.focus();
    retrain.ariaDisabled = String(Boolean(running));
    underWay.hidden = !running;
    fill(bar, running && progress(running));
    const [last] = jobs;
    const isNews = last && !running && (last.job_id === watched || ["rejected", "failed"].includes(last.status));
    showOutcome(isNews && last, live_version);
    showReport(
      versions.find((each) => each.live),
      !jobs.length,
    );
    showHistory(versions, pinned);
    showJobs(jobs.map((job) => ({ ...job, progress: null, stage: null })));
    return running ? 400 : 3000;
  });

  const top = heading(
    "Models",
    "How each model did on data that it had not seen.",
    h("div.controls", choosing.toggle, retrain),
  );
  return h("div.stack", top, faults, refusal, underWay, outcome, held, choosing.form, report, history, recent);
}

function ending(job, liveVersion, force) {
  if (job.status === "succeeded" && job.model_version !== liveVersion) {
    return notice(
      "warn",
      `The retrain made version ${job.model_version}, but it is not live: a rollback holds another.`,
    );
  }
  const text = {
    succeeded: `The retrain made version ${job.model_version}, which is now live.`,
    rejected: `The retrain was rejected, and the live version stays. ${capital(job.verdict ?? "")}`,
    failed: `The retrain failed: ${job.error}`,
    cancelled: "The retrain was cancelled, and the live version stays.",
  };
  const overrule = job.status === "rejected" && h("button", { onclick: force(job) }, "Publish anyway");
  return notice(TONES[job.status] ?? "plain", text[job.status], overrule);
}

function versionTable(versions, activate) {
  const live = versions.findIndex((each) => each.live);
  const action = (row) => {
    const text = versions.indexOf(row) > live ? "Roll back" : "Activate";
    return row.live ? badge("live", "good") : rowButton(text, row.version, activate(row.version));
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
