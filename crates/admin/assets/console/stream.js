// Server-sent events, read with `fetch`, since an `EventSource` cannot send the session's secret.

import { request } from "./api.js";

const RETRY_MS = 3000;
/** The gateway writes something every 15 seconds. */
const SILENT_MS = 40_000;

const notice = /** @type {HTMLElement} */ (document.querySelector(".dropped"));
/** Why each stream that is down is so. @type {Map<string, string>} */
const dropped = new Map();

/**
 * The data of each event, which the gateway writes on one line.
 * @param {Response} response @param {() => void} [heard] Called whenever anything arrives.
 */
export async function* events(response, heard) {
  if (!response.body) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let partial = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    heard?.();
    const lines = chunk.value.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    for (const line of lines) if (line.startsWith("data:")) yield line.slice("data:".length);
  }
}

/** @param {string} path @param {string} [why] None if it is not down. */
function note(path, why) {
  if (why) dropped.set(path, why);
  else dropped.delete(path);
  const [first] = dropped.values();
  const text = first ? `Live updates have stopped, so this page may be out of date: ${first}` : "";
  if (notice.textContent !== text) notice.textContent = text;
}

/**
 * @param {string} path @param {AbortSignal} signal @param {(value: any) => void} take
 * @returns {Promise<string>} Why it ended.
 */
async function listen(path, signal, take) {
  const silence = new AbortController();
  let timer = 0;
  function heard() {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(new Error("the gateway has gone silent")), SILENT_MS);
  }
  try {
    heard();
    const response = await request(path, { signal: AbortSignal.any([signal, silence.signal]) });
    for await (const data of events(response, heard)) {
      note(path);
      // A fault in drawing is not one of the stream.
      queueMicrotask(() => take(JSON.parse(data)));
    }
    return "the connection has ended";
  } catch (error) {
    return error instanceof TypeError ? "the gateway cannot be reached" : /** @type {Error} */ (error).message;
  } finally {
    clearTimeout(timer);
  }
}

/**
 * Hands on each event of a stream until the signal aborts. While it is down, it says so and tries again.
 * @param {string} path @param {AbortSignal} signal @param {(value: any) => void} take
 */
export function follow(path, signal, take) {
  let shown = new AbortController();
  // Over HTTP/1.1 a browser has six connections for all its tabs, so a hidden tab holds none.
  async function whileShown() {
    shown.abort();
    if (document.hidden) return;
    const until = AbortSignal.any([signal, (shown = new AbortController()).signal]);
    while (!until.aborted) {
      const why = await listen(path, until, take);
      if (until.aborted) return;
      note(path, why);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
  document.addEventListener("visibilitychange", whileShown, { signal });
  signal.addEventListener("abort", () => note(path));
  whileShown();
}
