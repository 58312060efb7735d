import { h } from "../dom.js";

/** A labelled bar for each row: `{label, length, text, remark?, role?}`, where the role is chosen or reference. */
export function bars(rows) {
  const longest = Math.max(...rows.map((row) => row.length), 1e-9);
  const line = ({ label, length, text, remark, role = "" }) =>
    h(
      "tr",
      { className: role },
      h("th", { scope: "row" }, label),
      h("td.track", h("div.bar", { vars: { share: Math.max(0, length) / longest } })),
      h("td.number", text),
      h("td.number.muted", remark),
    );
  return h("table.bars", h("tbody", rows.map(line)));
}
