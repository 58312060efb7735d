// Imports a file that is dropped or chosen.

import { call, get, path } from "../api.js";
import { fill, h } from "../dom.js";
import { capital, counted } from "../format.js";
import { failure } from "../loading.js";
import { card, field, notice } from "./blocks.js";
import { isOpen, progress } from "./jobs.js";

const KINDS = ["ratings", "events", "items", "users"];
const ORDERS = { "": "Work it out", dmy: "Day first", mdy: "Month first", ymd: "Year first" };
const MARKS = { "": "Work it out", point: "Point", comma: "Comma" };
const UNITS = { "": "Work it out", epoch: "Seconds from 1970", days: "A spreadsheet’s days" };

function choice(texts) {
  return h(
    "select",
    Object.entries(texts).map(([value, text]) => h("option", { value }, text)),
  );
}

/** Into a store that holds data, a file goes only when Import is pressed. `imported` is called after each. */
export function upload(signal, isEmpty, imported) {
  const kind = h(
    "select",
    KINDS.map((each) => h("option", { value: each }, capital(each))),
  );
  const columns = h("input", { placeholder: "user_id,item_id,rating", spellcheck: false });
  const order = choice(ORDERS);
  const encoding = h("input", { placeholder: "Work it out", spellcheck: false, size: 10 });
  // Few files need these, so each appears once a refusal names it.
  const rare = [
    ["sheet", "Sheet", h("input")],
    ["decimal", "Decimal mark", choice(MARKS)],
    ["time_unit", "Times count", choice(UNITS)],
  ].map(([name, label, control]) => ({ name, control, box: field(label, control) }));
  const skip = h("input", { type: "checkbox" });
  const chooser = h("input.unseen", { type: "file", onchange: () => take(chooser.files[0]) });
  const prompt = h("strong", "Drop a file here, or choose one");
  const button = h("button.primary", { disabled: true, onclick: send }, "Import");
  const outcome = h("div.outcome");
  let file, busy;

  function take(chosen) {
    if (!chosen || busy) return;
    file = chosen;
    chooser.value = ""; // so that the same file can be chosen again once it is mended
    prompt.textContent = file.name;
    button.disabled = false;
    if (isEmpty()) send();
  }

  async function send() {
    if (busy) return;
    busy = true;
    fill(
      outcome,
      h("div.progress", h("div", "Sending and checking the file"), h("progress", { ariaLabel: "Sending" })),
    );
    try {
      const query = { columns: columns.value.trim(), date_order: order.value, skip_bad_rows: skip.checked || null };
      query.encoding = encoding.value.trim();
      for (const { name, control } of rare) query[name] = control.value;
      let job = await call("POST", path`admin/import/${kind.value}`, { query, file });
      while (isOpen(job) && !signal.aborted) {
        fill(outcome, progress(job));
        await new Promise((resolve) => setTimeout(resolve, 400));
        job = await get(path`admin/jobs/${job.job_id}`);
      }
      if (job.status !== "succeeded") throw new Error(job.error ?? `The import was ${job.status}.`);
      fill(outcome, summary(job.summary));
      imported();
    } catch (error) {
      fill(outcome, failure(error));
      for (const { name, box } of rare) {
        if (error.message.includes(`--${name.replace("_", "-")}`)) options.at(-1).after(box);
      }
    }
    busy = false;
  }

  const zone = h("label.drop", chooser, prompt, h("span.muted", "CSV, JSON lines, Parquet or a spreadsheet"));
  // A file dropped beside the zone would otherwise replace the page.
  addEventListener("dragover", (event) => (event.preventDefault(), zone.classList.add("over")), { signal });
  addEventListener("dragleave", () => zone.classList.remove("over"), { signal });
  addEventListener(
    "drop",
    (event) => {
      event.preventDefault();
      zone.classList.remove("over");
      zone.scrollIntoView({ block: "nearest" });
      take(event.dataTransfer.files[0]);
    },
    { signal },
  );

  const options = [field("It holds", kind), field("Columns, if it names none", columns), field("Dates", order)];
  options.push(field("Encoding", encoding));
  const controls = h("div.controls", options, h("label.check", skip, "Skip bad rows"), button);
  return card("Import a file", "All of it is checked before any of it is stored.", zone, controls, outcome);
}

function summary({ kind, rows, understood, bad_rows, bad }) {
  const skipped = bad_rows ? `, and skipped ${counted(bad_rows, "bad row")}` : "";
  const faults = bad
    .slice(0, 5)
    .map(({ line, column, cause }) => `Line ${line}${column ? `, ${column}` : ""}: ${cause}`);
  const lines = h(
    "ul",
    [...understood, ...faults].map((line) => h("li", capital(line))),
  );
  return notice(bad_rows ? "warn" : "good", `Imported ${counted(rows, kind.slice(0, -1))}${skipped}.`, lines);
}
