// One tool: its description, a form to try it, and what came of that.

import { request } from "../api.js";
import { badge, h } from "../parts.js";
import { profile } from "../profiles.js";
import { count, duration, spelt } from "../text.js";
import { callTool } from "./call.js";
import { asText, parse } from "./exact.js";
import { fromSchema, json } from "./form.js";
import { folded, resultView } from "./result.js";

const WAITING = /^Waiting for approval: /;

/** It names the profile, so that a reload or a bookmark calls the same tool. @param {string} name */
export const toolLink = (name) => `#/tools/${[name, profile()].flatMap((part) => (part ? encodeURIComponent(part) : [])).join("/")}`;

/** The arguments as fields or as JSON. Going back to the fields finds them as they were. @param {any} schema */
function editor(schema) {
  const fields = fromSchema(schema) ?? { element: h("p", { class: "muted" }, "It names no arguments."), read: () => ({}) };
  let current = fields;
  const place = h("div", {}, fields.element);
  const toggle = h("button", { type: "button", class: "small" }, "Edit as JSON");
  toggle.addEventListener("click", () => {
    if (current === fields) {
      // What is missing can wait, but what is malformed cannot be carried over.
      const wrong = /** @type {HTMLInputElement[]} */ ([...place.querySelectorAll(":invalid")]).find((it) => !it.validity.valueMissing);
      if (wrong) return wrong.reportValidity();
      current = json(true, fields.read());
      current.element.ariaLabel = "Arguments as JSON";
    } else current = fields;
    toggle.textContent = current === fields ? "Edit as JSON" : "Back to the form";
    place.replaceChildren(current.element);
  });
  return { place, toggle, read: () => current.read() };
}

/** @param {HTMLElement} root @param {string[]} path @param {AbortSignal} signal */
export async function showTool(root, [name, ownProfile], signal) {
  const query = new URLSearchParams(ownProfile ? { profile: ownProfile } : {});
  const tool = parse(await (await request(`/tools/${encodeURIComponent(name)}?${query}`, { signal })).text());
  const { place, toggle, read } = editor(tool.definition.inputSchema);
  const state = h("span", { role: "status" });
  const output = h("div", {}, h("p", { class: "muted" }, "Run the tool to see what it answers."));
  /** @type {AbortController | null} */
  let running = null;
  const cancel = h("button", { type: "button", hidden: true, click: () => running?.abort() }, "Cancel");
  const start = h("button", { class: "primary" }, "Run");

  /** @param {string} label @param {"good" | "warn" | "bad" | "muted"} tone @param {HTMLElement} body */
  function show(label, tone, body) {
    if (state.textContent !== label) state.replaceChildren(badge(label, tone));
    output.replaceChildren(body);
  }

  /** @param {string} message */
  function progress(message) {
    if (!WAITING.test(message)) return show("Running", "muted", h("p", { class: "muted" }, spelt(message)));
    if (state.textContent === "Waiting for approval") return;
    const queue = h("a", { href: "#/approvals", target: "_blank" }, "the queue");
    show("Waiting for approval", "warn", h("p", {}, "A rule holds this call until it is approved in ", queue, ". Leaving this page cancels it."));
  }

  /** @param {Event} event */
  async function run(event) {
    event.preventDefault();
    if (running) return;
    const call = { profile: ownProfile ?? null, name, arguments: read() };
    const [until, began] = [AbortSignal.any([signal, (running = new AbortController()).signal]), performance.now()];
    [start.ariaDisabled, cancel.hidden] = ["true", false];
    progress("");
    state.scrollIntoView({ block: "nearest" });
    try {
      const result = await callTool(call, until, progress);
      if (result.isError === true) show("The tool reported an error", "bad", resultView(result));
      else show(`Answered in ${duration(performance.now() - began)}`, "good", resultView(result));
    } catch (error) {
      if (until.aborted) show("Cancelled", "muted", h("p", { class: "muted" }, "If the call had reached its server, it may have run."));
      else show("The call failed", "bad", h("p", { class: "note bad" }, spelt(/** @type {Error} */ (error).message)));
    }
    output.parentElement?.scrollIntoView({ block: "nearest" });
    if (document.activeElement === cancel) start.focus();
    [running, start.ariaDisabled, cancel.hidden] = [null, null, true];
  }

  const form = h(
    "form",
    { class: "card", submit: run },
    h("header", {}, h("h2", {}, "Arguments"), toggle),
    place,
    h("div", { class: "actions" }, start, cancel, h("span", { class: "muted" }, "This is a real call, made as you.")),
  );
  const about = [`on ${tool.server}`, ownProfile && `in ${ownProfile}`, `about ${count(tool.tokens, "token")}`];
  root.append(
    h("a", { class: "back", href: "#/tools" }, "← All tools"),
    h("h1", { class: "tool-name" }, spelt(tool.own_name)),
    h("p", { class: "muted" }, h("code", {}, name), about.map((it) => it && ` · ${it}`)),
    h("p", { class: "prose description" }, spelt(asText(tool.definition.description))),
    h("div", { class: "trial" }, form, h("section", { class: "card", "aria-label": "Result" }, h("header", {}, h("h2", {}, "Result"), state), output)),
    folded("Definition", tool.definition),
  );
}
