import { get } from "../../api.js";
import { h } from "../../dom.js";
import { onChange, poll } from "../../loading.js";
import { heading } from "../../parts/blocks.js";
import { isOpen } from "../../parts/jobs.js";
import { busiestUsers } from "./busiest.js";
import { eventTypes } from "./event-types.js";
import { importer } from "./importer.js";
import { isPreview, recentImports } from "./imports.js";

export function data(signal) {
  const faults = h("div.faults");
  const [imports, types, users] = [recentImports(() => refresh()), eventTypes(), busiestUsers()];
  // These read whole tables, so they load again only once an import or an undo has ended.
  const recount = onChange(() => {
    types.load();
    users.load();
  });
  const refresh = poll(signal, faults, async () => {
    const { jobs } = await get("admin/jobs", { kind: "import", limit: 100 });
    const real = jobs.filter((job) => !isPreview(job));
    imports.show(real);
    recount(real.find((job) => !isOpen(job))?.job_id);
    return jobs.some(isOpen) ? 1000 : 3000;
  });
  return h(
    "div.stack",
    heading("Data", "What goes into the store, and what it means to the models."),
    faults,
    importer(signal, refresh),
    imports.element,
    h("div.columns.three-two", types.element, users.element),
  );
}
