// The queue of calls that wait for a person.

import { get, post } from "../api.js";
import { liveList } from "../live.js";
import { action, confirm, empty, h, heading, toast } from "../parts.js";
import { followQueue } from "../queue.js";
import { facts, spelt } from "../text.js";

/** So that a tap meant for a call that has just left cannot approve the one that takes its place. */
const SETTLE_MS = 600;

/** @param {HTMLElement} root */
function countDown(root) {
  for (const clock of root.querySelectorAll("time")) {
    const left = Math.max(0, Math.round((Date.parse(clock.dateTime) - Date.now()) / 1000));
    clock.textContent = left < 120 ? `${left} s left` : `${Math.round(left / 60)} min left`;
  }
}

/** @param {string} path */
async function deny(path) {
  const reason = h("input", { id: "reason", autocomplete: "off", maxlength: "500" });
  const label = h("label", { for: "reason" }, "Reason");
  const hint = h("p", { class: "muted" }, "Optional. The caller and their model are told it.");
  if (!(await confirm("Deny this call?", "Deny call", label, reason, hint))) return;
  await post(`${path}/deny`, { reason: reason.value.trim() || undefined });
  toast("Denied.");
}

/** @param {any} call */
function card(call) {
  const path = `/approvals/${encodeURIComponent(call.id)}`;
  const approve = action("Approve", () => post(`${path}/approve`).then(() => toast("Approved.")), "primary");
  const given = h("div", {}, h("p", { class: "muted" }, "Loading the arguments…"));

  // Nobody approves what they were not shown.
  approve.disabled = true;
  async function load() {
    given.replaceChildren(h("pre", { "aria-label": "Arguments" }, spelt((await get(path)).arguments)));
    approve.disabled = false;
  }
  load().catch((error) => given.replaceChildren(h("p", { class: "note bad" }, error.message), action("Try again", load)));

  const title = [call.server, call.name ?? call.method].join("/");
  const element = h(
    "article",
    { class: "card call" },
    h("header", {}, h("h2", {}, spelt(title)), h("time", { class: "muted figure", datetime: call.expires_at })),
    call.message && h("p", { class: "note warn" }, spelt(call.message)),
    facts([
      ["Caller", call.user],
      ["Method", call.method !== "tools/call" && call.method],
      ["Rule", call.rule ?? "The default policy"],
      ["Approvers", call.approvers?.join(", ")],
    ]),
    given,
    !call.may_approve && h("p", { class: "muted" }, "An approver other than the caller must approve it. You can deny it."),
    h("div", { class: "actions" }, action("Deny", () => deny(path)), call.may_approve && approve),
  );
  return { element };
}

/** @param {import("../main.js").Visit} visit */
export default function ({ root, path: [only], signal }) {
  const none = only
    ? empty("This call is not waiting", "It was decided or has expired, or it is not yours to see.")
    : empty("Nothing is waiting", "Calls appear here by themselves when a rule says ", h("code", {}, 'action = "ask"'), ".");
  const list = liveList((call) => call.id, card, none);
  const all = only && h("a", { class: "button", href: "#/approvals" }, "All waiting calls");
  root.append(heading("Approvals", "A server sees nothing of these calls until someone approves.", all), list.element);

  /** @type {any[]} */
  let shown = [];
  let movedAt = -Infinity;
  followQueue(signal, (calls) => {
    const now = calls.filter((call) => !only || call.id === only);
    if (shown.some((call, at) => call.id !== now[at]?.id)) movedAt = performance.now();
    list.show((shown = now));
    countDown(root);
  });
  list.element.addEventListener("click", (event) => {
    if (performance.now() - movedAt < SETTLE_MS) event.stopPropagation();
  }, { capture: true });
  const ticking = setInterval(countDown, 1000, root);
  signal.addEventListener("abort", () => clearInterval(ticking));
}
