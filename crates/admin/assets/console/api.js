// The gateway's API, called as whoever is signed in.

const { base = "/", user = "", admin, secret } = document.body.dataset;

export const me = { user, isAdmin: admin === "true" };

/** @param {string} path One of the gateway's, such as `/connect`. */
export const url = (path) => new URL(base + path.slice(1), location.href).href;

/**
 * @param {string} path What follows `/api`.
 * @param {RequestInit} init
 * @returns {Promise<Response>} Only if it succeeded.
 */
export async function request(path, init) {
  const headers = new Headers(init.headers);
  if (secret) headers.set("trunkline-secret", secret);
  const response = await fetch(url(`/api${path}`), { ...init, headers });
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

/** Saves an answer as a file. A link would not send the secret. @param {string} path @param {string} name */
export async function download(path, name) {
  const href = URL.createObjectURL(await (await request(path, {})).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(URL.revokeObjectURL, 60_000, href);
}
