// Definitions that are withheld until an admin has read and accepted them.

import { get, post } from "../api.js";
import { liveList } from "../live.js";
import { action, badge, empty, h, heading, toast } from "../parts.js";
import { follow } from "../stream.js";
import { count, spelt } from "../text.js";

/** @type {Record<string, string>} */
const REASONS = { no_room: "no room for its pin", unstored: "not stored yet" };

/** @param {string} text */
const line = (text) => h(text[0] === "+" ? "ins" : text[0] === "-" ? "del" : "span", {}, spelt(text));

/** @param {string} server @param {string} digest Of exactly what is shown. */
async function accept(server, digest) {
  const { accepted } = await post(`/pins/${encodeURIComponent(server)}/accept`, { digest });
  toast(`Accepted ${count(accepted.length, "change")}.`);
}

/** @param {string} server @param {any} change */
const card = (server, { tool, reason, users, digest, diff = [] }) =>
  h(
    "article",
    { class: "card change" },
    h("header", {}, h("h3", {}, spelt(tool ?? "Its instructions")), badge(REASONS[reason] ?? reason, "warn")),
    users.length > 0 && h("p", { class: "muted" }, `Offered only to ${users.join(", ")}`),
    h("pre", { class: "diff" }, diff.map(line)),
    h("div", { class: "actions" }, action("Accept", () => accept(server, digest), "primary")),
  );

/** @param {any} status @param {AbortSignal} signal */
function section({ name }, signal) {
  const [all, problem] = [h("span"), h("div")];
  const changes = liveList((/** @type {any} */ it) => it.digest, (it) => ({ element: card(name, it) }), h("div"));
  let asked = "";

  /** @param {any} status */
  async function show({ details }) {
    const withheld = JSON.stringify(details.withheld);
    if (withheld === asked) return;
    asked = withheld;
    try {
      const pins = await get(`/pins/${encodeURIComponent(name)}`, signal);
      if (withheld !== asked) return;
      const { length } = pins.changes;
      changes.show(pins.changes);
      all.replaceChildren(length > 1 ? action(`Accept all ${length}`, () => accept(name, pins.digest)) : "");
      problem.replaceChildren();
    } catch (error) {
      asked = "";
      problem.replaceChildren(h("p", { class: "note bad" }, /** @type {Error} */ (error).message));
    }
  }
  const title = h("header", {}, h("h2", {}, spelt(name)), all);
  return { element: h("section", { class: "changes" }, title, problem, changes.element), show };
}

/** @param {import("../main.js").Visit} visit */
export default function ({ root, signal }) {
  const none = empty("Nothing has changed", "When a server changes a tool or its instructions, the change waits here for you.");
  const list = liveList((server) => server.name, (server) => section(server, signal), none);
  root.append(heading("Changed tools", "Models follow what they read, so apps get no changed definition until you accept it."), list.element);
  follow("/events/servers", signal, ({ servers }) =>
    list.show(servers.filter((/** @type {any} */ server) => server.details.withheld.length)));
}
