// The public API, called with the admin key.

import { queryOf } from "./address.js";

const STORED_AS = "nextpick.key";
const READ_TIMEOUT = 120_000; // then a poll asks afresh, in case the connection is dead

export const NO_ANSWER = "The service does not answer.";

/** Holds the key for as long as this tab is open. */
class Session extends EventTarget {
  refused = false;

  get key() {
    return sessionStorage.getItem(STORED_AS);
  }

  begin(key) {
    if (!/^[!-~]+$/.test(key)) return this.end(true);
    sessionStorage.setItem(STORED_AS, key);
    this.dispatchEvent(new Event("change"));
  }

  end(refused = false) {
    this.refused = refused;
    sessionStorage.removeItem(STORED_AS);
    this.dispatchEvent(new Event("change"));
  }
}

export const session = new Session();

/** A template tag that percent-encodes the ids put into a path. */
export const path = (parts, ...ids) => String.raw({ raw: parts }, ...ids.map(encodeURIComponent));

/** Paths are relative, so the dashboard also works under a proxy's prefix. A problem reply is thrown. */
export async function call(method, url, { query = {}, json, file, signal } = {}) {
  const key = session.key;
  const headers = { Authorization: `Bearer ${key}`, ...(json && { "Content-Type": "application/json" }) };
  const reply = await fetch(`${url}?${queryOf(query)}`, {
    method,
    headers,
    body: file ?? JSON.stringify(json),
    cache: "no-store",
    signal,
  }).catch(() => Promise.reject(new Error(NO_ANSWER)));
  if (reply.ok) return reply.status === 204 ? null : reply.json();
  const problem = await reply.json().catch(() => ({ detail: `The reply was ${reply.status} ${reply.statusText}.` }));
  if (["unauthorized", "forbidden"].includes(problem.code) && key === session.key) session.end(true);
  throw Object.assign(new Error(problem.detail), { status: reply.status, problem });
}

export const get = (url, query) => call("GET", url, { query, signal: AbortSignal.timeout(READ_TIMEOUT) });
export const post = (url, json) => call("POST", url, { json });
export const put = (url, json) => call("PUT", url, { json });
export const remove = (url) => call("DELETE", url);

/** A list that only the operator sees: it counts in no result, and puts nobody into an experiment. */
export const list = (options) => post("recommendations", { ...options, track: false });

/** For `catch`: a thing that is not there becomes null. */
export const nullIfMissing = (error) => (error.status === 404 ? null : Promise.reject(error));

const SLOW_MILLISECONDS = 500;
let slowStats;

/** For the scale, and whether there is data at all. A store that is slow to count is counted only once. */
export async function roughStats() {
  const started = performance.now();
  const stats = slowStats ?? (await get("admin/stats"));
  if (performance.now() - started > SLOW_MILLISECONDS && stats.ratings + stats.events > 0) slowStats = stats;
  return stats;
}
