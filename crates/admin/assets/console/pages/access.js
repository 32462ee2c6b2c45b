// What acts as this person: their keys and apps, and their accounts on servers.

import { get, me, post, url } from "../api.js";
import { keys } from "../keys.js";
import { latest } from "../latest.js";
import { action, badge, confirm, empty, h, heading, table, time, toast } from "../parts.js";
import { beyondProfiles } from "../profiles.js";
import { spelt } from "../text.js";

/** @type {Record<string, "good" | "bad" | "muted">} */
const TONES = { connected: "good", not_connected: "muted", refused: "bad", failing: "bad" };

/** @param {HTMLElement} place @param {AbortSignal} signal */
function apps(place, signal) {
  /** @param {any} grant */
  async function revoke(grant) {
    const effect = h("p", {}, spelt(grant.app), " stops at once, and must sign in again.");
    if (!(await confirm("Revoke this app?", "Revoke", effect))) return;
    await post(`/grants/${encodeURIComponent(grant.id)}/revoke`);
    toast("The app's access is revoked.");
    await draw();
  }
  const draw = latest(place, signal, async (until) => {
    /** @type {any[]} */
    const own = (await get("/grants", until)).grants.filter((/** @type {any} */ it) => it.user === me.user);
    if (!own.length) return [empty("No app has signed in", h("a", { href: "#/setup" }, "Set up your app"), " to add one.")];
    return [
      table(own, {
        App: (grant) => h("span", {}, spelt(grant.app), " ", h("span", { class: "muted" }, spelt(grant.returns_to))),
        Endpoint: (grant) => h("code", {}, grant.endpoint),
        Refreshed: (grant) => time(grant.refreshed_at),
        State: (grant) => (grant.active ? badge("active", "good") : badge("ended", "muted")),
        "": (grant) => action("Revoke", () => revoke(grant)),
      }),
    ];
  });
  return draw();
}

/** @param {HTMLElement} place @param {AbortSignal} signal */
const accounts = (place, signal) =>
  latest(place, signal, async (until) => {
    /** @type {any[]} */
    const all = (await get("/accounts", until)).accounts;
    if (!all.length) return [empty("Nothing to connect", "None of your servers needs an account.")];
    return [
      table(all, {
        Server: (it) => h("span", {}, h("strong", {}, it.server), it.shared && h("span", { class: "muted" }, " shared")),
        State: (it) => h("span", {}, badge(it.state.replace("_", " "), TONES[it.state]), " ", spelt(it.problem)),
        "": (it) =>
          h(
            "a",
            { class: "button", href: url(`/connect/${encodeURIComponent(it.server)}`) },
            it.state === "not_connected" ? "Connect" : "Manage",
          ),
      }),
    ];
  })();

/** @param {import("../main.js").Visit} visit */
export default async function ({ root, signal }) {
  /** @param {string} title @param {string} purpose */
  function section(title, purpose) {
    const place = h("div");
    root.append(h("section", { class: "part" }, h("h2", {}, title), h("p", { class: "muted" }, purpose), place));
    return place;
  }
  root.append(heading("Keys and accounts", "What can act as you, and where you act as yourself."));
  const { confined } = await get("/profiles", signal);
  const ownKeys = keys(section("Keys", "For apps and scripts that send a header."), signal, { own: true });
  if (confined) {
    section("Apps and accounts", "").append(beyondProfiles("connected apps or accounts"));
    return ownKeys;
  }
  await Promise.all([
    ownKeys,
    apps(section("Connected apps", "The apps that you have signed in from."), signal),
    accounts(section("Connected accounts", "Your own login on the servers that need one."), signal),
  ]);
}
