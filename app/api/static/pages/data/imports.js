// The latest imports, each of which can be undone.

import { call, path, post, remove } from "../../api.js";
import { fill, h } from "../../dom.js";
import { capital, counted, listed, moment } from "../../format.js";
import { actions, onChange } from "../../loading.js";
import { badge, card, notice, table } from "../../parts/blocks.js";
import { rowButton } from "../../parts/controls.js";
import { isOpen, status } from "../../parts/jobs.js";
import { inPageWords } from "./file-settings.js";
import { effect } from "./summary.js";

const SHOWN = 8;
const UNDO_WINDOW = 7 * 86_400_000;

export const isPreview = (job) => job.status === "succeeded" && job.summary?.changed === null;

/** Returns the `element`, and `show(jobs)`. `changed` is called after an undo. */
export function recentImports(changed) {
  const [rows, outcome] = [h("div"), h("div")];
  const element = Object.assign(card("Recent imports", "An import can be undone for seven days.", rows, outcome), {
    hidden: true,
  });
  const act = actions(outcome, changed);

  const undo = (job) =>
    act(async () => {
      const url = path`admin/jobs/${job.job_id}/undo`;
      const planned = await call("POST", url, { query: { dry_run: true } });
      if (!confirm(`Undo this import? ${undoing(planned, job, "It will remove", "restore")}`)) return;
      return notice("good", `Undone. ${undoing(await post(url), job, "It removed", "restored")}`);
    });
  function action(job) {
    const subject = `${job.summary.name ?? job.summary.kind}, ${moment(job.created)}`;
    if (job.status === "queued")
      return rowButton(
        "Cancel",
        subject,
        act(() => remove(path`admin/jobs/${job.job_id}`)),
      );
    const undoable =
      !isOpen(job) && !job.undone && job.summary.changed > 0 && Date.now() - new Date(job.created) < UNDO_WINDOW;
    return undoable && rowButton("Undo", subject, undo(job));
  }
  const columns = [
    ["File", (job) => h("bdi", job.summary.name ?? capital(job.summary.kind)), "word"],
    ["Status", (job) => (job.undone ? badge("undone") : status(job))],
    ["", action],
    ["Queued", (job) => moment(job.created), "unbroken"],
    ["Outcome", (job) => (job.status === "succeeded" ? effect(job.summary) : inPageWords(job.error ?? "")), "prose"],
  ];
  const draw = onChange((imports) => {
    element.hidden = !imports.length;
    fill(rows, table("Recent imports", columns, imports));
  });

  function show(jobs) {
    const undone = new Set(jobs.filter((job) => job.status === "succeeded").map((job) => job.undoes));
    const imports = jobs.filter((job) => job.kind === "import").slice(0, SHOWN);
    draw(imports.map((job) => ({ ...job, undone: undone.has(job.job_id) })));
  }
  return { element, show };
}

function undoing({ deleted, restored, users, items }, job, removes, restores) {
  const noun = job.summary.kind.slice(0, -1);
  const counts = [
    [deleted, noun],
    [users, "user"],
    [items, "item"],
  ].filter(([count]) => count);
  const removed = listed(counts.map((pair) => counted(...pair))) || "nothing";
  return `${removes} ${removed}${restored ? `, and ${restores} ${counted(restored, noun)}` : ""}.`;
}
