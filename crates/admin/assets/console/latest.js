// A part of a page that is drawn anew, where only the last request counts.

import { empty } from "./parts.js";

/**
 * @param {HTMLElement} place @param {AbortSignal} signal
 * @param {(signal: AbortSignal) => Promise<Node[]>} draw
 */
export function latest(place, signal, draw) {
  let drawing = new AbortController();
  return async () => {
    drawing.abort();
    drawing = new AbortController();
    const until = AbortSignal.any([signal, drawing.signal]);
    const nodes = await draw(until).catch((error) => [empty("This did not load", error.message)]);
    if (!until.aborted) place.replaceChildren(...nodes);
  };
}
