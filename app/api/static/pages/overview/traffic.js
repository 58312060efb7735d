// The Overview's request rate and latency.

import { get } from "../../api.js";
import { fill, h } from "../../dom.js";
import { milliseconds, plain, whole } from "../../format.js";
import { onChange, poll } from "../../loading.js";
import { card, table } from "../../parts/blocks.js";
import { chart } from "../../parts/charts.js";

const clock = (timeStyle) => (second) => new Date(second * 1000).toLocaleTimeString("en-GB", { timeStyle });
const TIME = { time: true, x: clock("medium"), tick: clock("short") };

const ROUTES = [
  ["Route", (row) => h("code", h("span.muted", row.method), " ", row.route), "unbroken"],
  ["Requests", (row) => whole(row.requests), "number"],
  ["Errors", (row) => whole(row.errors), "number"],
  ["Median", (row) => milliseconds(row.median_ms), "number"],
  ["99th percentile", (row) => milliseconds(row.p99_ms), "number"],
];

export function traffic(signal) {
  const rate = chart({ ...TIME, label: "Requests a second", series: ["Requests a second"], y: plain });
  const latency = chart({ ...TIME, label: "Latency", series: ["Median", "99th percentile"], y: milliseconds });
  const rows = h("div");
  const routes = Object.assign(card("Routes", "Since this server started", rows), { hidden: true });
  const showRoutes = onChange((found) => {
    routes.hidden = !found.length;
    fill(rows, table("Requests by route", ROUTES, found));
  });

  // The page's own poll reports a service that is away.
  poll(
    signal,
    h("div"),
    async () => {
      const found = await get("admin/traffic");
      const slots = found.slots.slice(0, -1);
      const times = slots.map((slot) => Date.parse(slot.start) / 1000);
      rate.show([times, slots.map((slot) => slot.requests / found.slot_seconds)]);
      latency.show([times, slots.map((slot) => slot.median_ms), slots.map((slot) => slot.p99_ms)]);
      showRoutes(found.routes);
    },
    5000,
  );

  const charts = [
    card("Request rate", "Last 15 minutes", rate),
    card("Latency", "Milliseconds in the server", latency),
  ];
  return h("div.stack", h("div.columns", charts), routes);
}
