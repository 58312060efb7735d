// The default's lists beside those of simply counting likes, on a replay of the store's latest data.

import { h } from "../../dom.js";
import { change, counted, metric } from "../../format.js";
import { bars } from "../../parts/bars.js";
import { badge, card } from "../../parts/blocks.js";

const MOMENTS = { first_list: "Replay: a visit’s first list", next_click: "Replay: the next click" };
const COUNTS = {
  likes_1h: "1 hour",
  likes_6h: "6 hours",
  likes_1d: "1 day",
  likes_5d: "5 days",
  likes_30d: "30 days",
  likes_1y: "1 year",
  likes: "all time",
};
const OUTCOMES = {
  better: ["beats counting", "good"],
  unclear: ["level with counting"],
  worse: ["loses to counting", "bad"],
};

export function replay(report) {
  const moments = Object.keys(MOMENTS).filter((name) => report?.[name]);
  return (
    moments.length > 0 &&
    h(
      "div.columns",
      moments.map((name) => comparison(MOMENTS[name], report.model, report[name])),
    )
  );
}

function comparison(title, model, { cases, users, ndcg, counts, best_count, lift, low, high, outcome }) {
  const row = (label, value, role) => ({ label, length: value, text: metric(value), role });
  const counting = Object.entries(counts).map(([name, value]) =>
    row(`Likes, ${COUNTS[name] ?? name}`, value, name === best_count ? "reference best" : "reference"),
  );
  const against = lift == null ? "" : ` Against the best count: ${change(lift)} (${change(low)} to ${change(high)}).`;
  return card(
    title,
    badge(...OUTCOMES[outcome]),
    bars([row(h("code", model), ndcg, "chosen"), ...counting]),
    h(
      "p.reason",
      `nDCG@10 of ${counted(cases, "list")} for ${counted(users, "user")}. `,
      `In each count, a like loses half its worth in the time shown.${against}`,
    ),
  );
}
