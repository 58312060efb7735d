import { go, link, remember } from "../../address.js";
import { get, nullIfMissing, path, post, remove } from "../../api.js";
import { fill, h } from "../../dom.js";
import { day } from "../../format.js";
import { actions, loaded, onChange, placeholder, poll } from "../../loading.js";
import { card, empty, heading, notice, table } from "../../parts/blocks.js";
import { experimentForm } from "./form.js";
import { report, statusBadge } from "./report.js";

const LEAD = "Split a scenario’s users, and learn which list earns more.";

const COLUMNS = [
  ["Experiment", ({ name }) => h("a", { href: link("/experiments", { name }), dir: "auto" }, name), "word"],
  ["Status", statusBadge],
  ["Started", (row) => day(row.started), "unbroken"],
  ["Verdict", (row) => row.verdict, "prose"],
];

export function experiments(signal, query) {
  if (query.has("new")) return h("div.stack", heading("Experiments", LEAD), loaded(experimentForm));
  const [faults, outcome] = [h("div.faults"), h("div.stack")];
  const [detail, others] = [h("div.stack", placeholder()), h("div.stack")];
  const act = actions(outcome, () => refresh());
  let name = query.get("name");

  const stop =
    ({ scenario, arms }) =>
    (keep) =>
      act(async () => {
        const result = keep
          ? `${scenario} will serve everyone what ${arms[keep].scenario} does.`
          : `${scenario} stays as it is.`;
        if (!confirm(`Stop ${name} for good? ${result}`)) return;
        await post(path`admin/experiments/${name}/stop`, { keep });
        remember({ name });
        return notice("good", `Stopped. ${result}`);
      });
  const erase = act(async () => {
    if (!confirm(`Delete ${name} and its report?`)) return;
    await remove(path`admin/experiments/${name}`);
    remember({ name: (name = null) });
  });

  const showDetail = onChange((found, asked) => {
    const nothing = asked
      ? "There is no such experiment."
      : "None yet. Start with a holdout: best_sellers against your own list.";
    fill(detail, found ? report(found, stop(found), erase) : card("No experiment", null, empty(nothing)));
  });
  const showOthers = onChange((all, shown) =>
    fill(
      others,
      all.some((each) => each.name !== shown) && card("All experiments", null, table("All experiments", COLUMNS, all)),
    ),
  );
  const refresh = poll(
    signal,
    faults,
    async () => {
      const { experiments: all } = await get("admin/experiments");
      name ??= (all.find((each) => each.status === "running") ?? all[0])?.name;
      showDetail(name && (await get(path`admin/experiments/${name}`).catch(nullIfMissing)), name);
      showOthers(all, name);
    },
    10_000,
  );

  const start = h("button.primary", { onclick: () => go(link("/experiments", { new: true })) }, "New experiment");
  return h("div.stack", heading("Experiments", LEAD, start), faults, outcome, detail, others);
}
