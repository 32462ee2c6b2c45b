// The calls that wait for approval: one stream for the count in the menu, and for their page.

import { follow } from "./api.js";
import { h } from "./parts.js";

/** @type {any[] | undefined} */
let waiting;
const changes = new EventTarget();
const count = h("span", { class: "badge warn waiting", hidden: true });
let listening = new AbortController();

// Over HTTP/1.1 a browser has six connections for all its tabs, so a hidden tab holds none.
function listen() {
  listening.abort();
  if (document.hidden) return;
  listening = new AbortController();
  follow("/events/approvals", listening.signal, ({ approvals }) => {
    waiting = approvals;
    count.textContent = String(approvals.length);
    count.hidden = !approvals.length;
    changes.dispatchEvent(new Event("change"));
  });
}

/** @param {AbortSignal} signal @param {(calls: any[]) => void} take */
export function followQueue(signal, take) {
  const tell = () => waiting && take(waiting);
  changes.addEventListener("change", tell, { signal });
  tell();
}

document.querySelector('nav a[href="#/approvals"]')?.append(count);
document.addEventListener("visibilitychange", listen);
listen();
