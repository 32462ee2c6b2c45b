// The calls that wait for approval: one stream for the count in the menu, and for their page.

import { h } from "./parts.js";
import { follow } from "./stream.js";

/** @type {any[] | undefined} */
let waiting;
const changes = new EventTarget();
const count = h("span", { class: "badge warn waiting", hidden: true });

/** @param {AbortSignal} signal @param {(calls: any[]) => void} take */
export function followQueue(signal, take) {
  const tell = () => waiting && take(waiting);
  changes.addEventListener("change", tell, { signal });
  tell();
}

document.querySelector('nav a[href="#/approvals"]')?.append(count);
follow("/events/approvals", new AbortController().signal, ({ approvals }) => {
  waiting = approvals;
  count.textContent = String(approvals.length);
  count.hidden = !approvals.length;
  changes.dispatchEvent(new Event("change"));
});
