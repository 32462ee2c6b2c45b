// Every server's state, live, and the means to steer it.

import { get, post } from "../api.js";
import { liveList, slot } from "../live.js";
import { action, badge, confirm, empty, h, heading, time, toast } from "../parts.js";
import { follow } from "../stream.js";
import { count, duration, facts, spelt } from "../text.js";

/** Any other state is on its way to one of these. @type {Record<string, "good" | "bad" | "muted">} */
const TONES = { ready: "good", failed: "bad", exited: "bad", disabled: "muted" };

/** @param {any} scope */
const whom = (scope) => (scope === "global" ? "everyone" : Object.entries(scope)[0].join(" "));

/** @param {string} text */
const output = (text) => h("pre", { class: "output", tabindex: "0" }, spelt(text.replaceAll("\r\n", "\n")));

/** @param {any} server */
function gist({ state, details, needs_account, tool_count }) {
  if (TONES[state] === "bad" && details.last_error) return details.last_error.message;
  if (state === "awaiting_approval") return "From a workspace. Nothing runs until you approve it.";
  if (state === "disabled") return "Off for everyone";
  const tools = needs_account ? "Each person connects an account" : count(tool_count, "tool");
  return details.withheld.length ? `${tools}, ${count(details.withheld.length, "change")} withheld` : tools;
}

/** @param {any} server @returns {[string, string | false | null][]} */
const particulars = ({ details, transport, revision, started_at }) => [
  ["Speaks", [transport, revision].filter(Boolean).join(", ")],
  ["Defined in", details.source],
  ["Came up", started_at && new Date(started_at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" })],
  ["Time to start", details.seconds_to_start !== null && duration(details.seconds_to_start * 1000)],
  ["Connections", String(details.connections)],
];

/** @param {any} server */
function card(server) {
  const { name } = server;
  const path = `/servers/${encodeURIComponent(name)}`;
  /** @param {string} verb @param {object} [body] */
  const steer = (verb, body) => post(`${path}/${verb}`, body);

  const restart = action("Restart", async () => {
    const { state } = (await steer("restart", { wait: true })).server;
    toast(state === "ready" ? `${name} has restarted.` : `${name} is ${state}.`, state === "ready" ? "good" : "bad");
  });
  const toggle = action("", async () => {
    if (server.vetoes.includes("global")) return steer("enable");
    const effect = h("p", {}, "Its tools leave everyone's apps. Calls in flight finish first.");
    if (await confirm(`Disable ${name}?`, "Disable", effect)) await steer("disable");
  });
  const log = h("div");
  const readLog = action("Show stderr", async () => {
    const { stderr } = await get(`${path}/logs`);
    log.replaceChildren(stderr ? output(stderr) : h("p", { class: "muted" }, "It has written nothing to stderr."));
    log.firstElementChild?.scrollTo(0, log.firstElementChild.scrollHeight);
    readLog.textContent = "Refresh stderr";
  });

  const summary = slot((/** @type {string[]} */ [state, text]) => [
    h("strong", {}, spelt(name)),
    h("span", { class: "muted gist" }, spelt(text)),
    badge(state.replace("_", " "), TONES[state] ?? "warn"),
  ]);
  const workspace = slot((/** @type {any} */ it) => it?.approved === false && [
    h("p", { class: "note warn" }, "The gateway will run or call what stands below. Read it before you approve."),
    facts(it.preview.map((/** @type {any} */ line) => [line.label, line.value])),
    action("Approve", () => steer("approve", { digest: it.digest }).then(() => toast(`${name} is approved.`)), "primary"),
  ]);
  const withheld = slot((/** @type {number} */ changes) =>
    changes > 0 && h("p", {}, h("a", { href: "#/pins" }, `Review ${count(changes, "withheld change")}`)));
  const about = slot(facts);
  const vetoes = slot((/** @type {any[]} */ scopes) => scopes.map((scope) =>
    h("p", { class: "veto" }, spelt(`Off for ${whom(scope)}`), action("Switch on", () => steer("enable", { scope })))));
  const failure = slot((/** @type {any} */ error) => error && [
    h("h2", {}, "Last error ", h("span", { class: "muted" }, time(error.at))),
    h("p", { class: "bad" }, spelt(error.message)),
    error.stderr && output(error.stderr),
  ]);

  const parts = [withheld, failure, about, vetoes].map((part) => part.element);
  const element = h(
    "details",
    { class: "card server", "aria-label": name, open: server.state === "awaiting_approval" },
    h("summary", {}, summary.element),
    h("div", {}, workspace.element, h("div", { class: "actions" }, restart, toggle, readLog), log, parts),
  );

  let failed = "";
  /** @param {any} now */
  function show(now) {
    server = now;
    const { details, state } = now;
    summary.show([state, gist(now)]);
    workspace.show(details.workspace);
    withheld.show(details.withheld.length);
    about.show(particulars(now));
    vetoes.show(now.vetoes.filter((/** @type {any} */ scope) => scope !== "global"));
    // A server that fails again in the same words must not take the reader's place in them.
    const words = JSON.stringify([details.last_error?.message, details.last_error?.stderr]);
    if (words !== failed || !element.open) failure.show(details.last_error);
    failed = words;
    restart.hidden = now.desired !== "enabled";
    readLog.hidden = now.transport !== "stdio" || state === "awaiting_approval";
    toggle.textContent = now.vetoes.includes("global") ? "Enable" : "Disable";
  }
  return { element, show };
}

/** @param {import("../main.js").Visit} visit */
export default function ({ root, signal }) {
  const none = empty("No servers yet", "Add a ", h("code", {}, "[servers.NAME]"), " table to the config. It appears here when you save.");
  const list = liveList((server) => server.name, card, none);
  const notes = slot((/** @type {any} */ { reload_error, warnings, replicas }) => [
    reload_error && h("p", { class: "note bad lines" }, "The config on disk is not in force.\n", spelt(reload_error)),
    ...warnings.map((/** @type {string} */ warning) => h("p", { class: "note warn" }, spelt(warning))),
    replicas && h("p", { class: "muted" }, `As seen by the replica ${replicas.id}, one of ${replicas.alive}.`),
  ]);
  root.append(heading("Servers", "What the gateway calls, as it stands now."), notes.element, list.element);
  follow("/events/servers", signal, ({ servers, ...rest }) => {
    notes.show(rest);
    list.show(servers);
  });
}
