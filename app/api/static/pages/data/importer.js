// Imports a file: first a preview of how it would be read, and only then the rows.

import { call, get, path } from "../../api.js";
import { fill, h } from "../../dom.js";
import { capital } from "../../format.js";
import { announce, poll } from "../../loading.js";
import { card, notice } from "../../parts/blocks.js";
import { dropZone, onFile } from "../../parts/drop.js";
import { isOpen, progress, waiting } from "../../parts/jobs.js";
import { fileSettings, inPageWords } from "./file-settings.js";
import { proposal, receipt } from "./summary.js";

/** `changed` is called when an import is queued, and when it has ended. */
export function importer(signal, changed) {
  const body = h("div.stack");
  let current;
  onFile(signal, (file) => {
    if (current?.isSending())
      return announce(refusal, notice("warn", `${file.name} was not taken: another is being sent.`));
    current?.close();
    current = fileImport(file, signal, changed);
    fill(refusal);
    announce(body, current.element);
  });
  const refusal = h("div");
  return card("Import a file", "You see how it is read before any of it is stored.", dropZone(), refusal, body);
}

/** The settings, the preview and the outcome of one file. */
function fileImport(file, pageLeft, changed) {
  const settings = fileSettings(file.name);
  const [outcome, faults] = [h("div.stack"), h("div")];
  let step = new AbortController(); // ends when the next step begins
  let sending = false;

  const nextStep = () => {
    step.abort();
    step = new AbortController();
    return AbortSignal.any([pageLeft, step.signal]);
  };
  const upload = (extra, signal) =>
    call("POST", path`admin/import/${settings.kind()}`, {
      query: { ...settings.query(), name: file.name, ...extra },
      file,
      signal,
    });

  async function refused(error) {
    if (!(await isReadable(file))) return notice("bad", `${file.name} has changed on disk. Drop or choose it again.`);
    settings.reveal(error.problem);
    const question = error.problem?.question;
    if (question)
      return notice(error.problem.code === "bad_row" ? "bad" : "warn", capital(question.text), answers(question));
    const again = !(error.status < 500) && h("button", { onclick: preview }, "Try again");
    return notice("bad", inPageWords(error.message), again);
  }

  function answers({ option, choices }) {
    const answer = (value) => {
      settings.set(option, value);
      preview();
    };
    return h(
      "div.controls",
      choices.map(({ value, label }) => h("button.wraps", { onclick: () => answer(value) }, label)),
    );
  }

  async function preview() {
    const signal = nextStep();
    fill(outcome, waiting("Checking the file"));
    const shown = await upload({ dry_run: true }, signal).then(({ summary }) => proposal(summary, store), refused);
    if (!signal.aborted) announce(outcome, shown);
  }

  async function store() {
    const signal = nextStep();
    sending = settings.element.disabled = true;
    fill(outcome, waiting("Sending the file"));
    try {
      follow(await upload(), signal); // leaving the page does not cut the upload short
    } catch (error) {
      settings.element.disabled = false;
      announce(outcome, await refused(error));
    }
    sending = false;
    changed();
  }

  // A poll outlasts a restart of the service, as the import does.
  function follow({ job_id }, signal) {
    const refresh = async () => {
      const job = await get(path`admin/jobs/${job_id}`);
      if (isOpen(job)) return fill(outcome, progress(job));
      step.abort();
      settings.element.hidden = true;
      announce(
        outcome,
        job.status === "succeeded"
          ? receipt(job.summary)
          : notice("bad", inPageWords(job.error ?? `The import was ${job.status}.`)),
      );
      changed();
    };
    poll(signal, faults, refresh, 400);
  }

  settings.element.onchange = preview;
  preview();
  return {
    element: [h("h3", { dir: "auto" }, file.name), settings.element, faults, outcome],
    isSending: () => sending,
    close: () => step.abort(),
  };
}

/** A browser refuses to read a file that has changed since it was chosen. */
const isReadable = (file) =>
  file
    .stream()
    .getReader()
    .read()
    .then(
      () => true,
      () => false,
    );
