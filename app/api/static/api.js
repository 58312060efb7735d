// The public API, called with the admin key.

const STORED_AS = "nextpick.key";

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
export async function call(method, url, { query = {}, json, file } = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== ""));
  const key = session.key;
  const headers = { Authorization: `Bearer ${key}`, ...(json && { "Content-Type": "application/json" }) };
  const reply = await fetch(`${url}?${given}`, {
    method,
    headers,
    body: file ?? JSON.stringify(json),
    cache: "no-store",
  }).catch(() => Promise.reject(new Error("The service does not answer.")));
  if (reply.ok) return reply.status === 204 ? null : reply.json();
  const problem = await reply.json().catch(() => ({ detail: `The reply was ${reply.status} ${reply.statusText}.` }));
  if (["unauthorized", "forbidden"].includes(problem.code) && key === session.key) session.end(true);
  throw Object.assign(new Error(problem.detail), { status: reply.status });
}

export const get = (url, query) => call("GET", url, { query });
export const post = (url, json) => call("POST", url, { json });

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
