// The gateway's API, called with the cookie of whoever is signed in.

const { base = "/", user = "", admin } = document.body.dataset;

export const me = { user, isAdmin: admin === "true" };

/** @param {string} path One of the gateway's, such as `/connect`. */
export const url = (path) => new URL(base + path.slice(1), location.href).href;

/**
 * @param {string} path What follows `/api`.
 * @param {RequestInit} init
 * @returns {Promise<Response>} Only if it succeeded.
 */
export async function request(path, init) {
  const response = await fetch(url(`/api${path}`), init);
  // The page itself leads to signing in.
  if (response.status === 401) location.reload();
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  throw new Error(body?.error?.message ?? `The gateway answered with HTTP ${response.status}.`);
}

/** @param {string} path @param {AbortSignal} [signal] */
export const get = async (path, signal) => (await request(path, { signal })).json();

/** @param {string} path @param {object} body */
export async function post(path, body = {}) {
  const headers = { "content-type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/**
 * Hands on each event of a stream, until the signal aborts.
 * @param {string} path @param {AbortSignal} signal @param {(value: any) => void} take
 */
export function follow(path, signal, take) {
  if (signal.aborted) return;
  const events = new EventSource(url(`/api${path}`));
  events.onmessage = (event) => take(JSON.parse(event.data));
  events.onerror = () => {
    // The browser tries again by itself, except after a refusal such as a proxy's 502.
    if (events.readyState === EventSource.CLOSED) setTimeout(follow, 3000, path, signal, take);
  };
  signal.addEventListener("abort", () => events.close());
}
