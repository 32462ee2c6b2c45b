// Rows of the audit trail, with filters, paging and details.

import { download, request } from "./api.js";
import { filled, input, select } from "./fields.js";
import { latest } from "./latest.js";
import { action, badge, empty, h, table, time } from "./parts.js";
import { duration, facts, spelt } from "./text.js";

const PAGE = 50;

/** @type {Record<string, "good" | "warn" | "bad" | "muted">} */
const TONES = { ok: "good", tool_error: "warn", denied: "bad", failed: "bad", cancelled: "muted" };

/** @param {string} outcome */
const named = (outcome) => outcome.replace("_", " ");

/** A number in a call's arguments or result keeps its digits. @param {string} path @param {AbortSignal} [signal] */
async function read(path, signal) {
  /** @param {string} _ @param {unknown} value @param {{source: string}} [written] */
  const exact = (_, value, written) =>
    written && typeof value === "number" && String(value) !== written.source
      ? /** @type {any} */ (JSON).rawJSON(written.source)
      : value;
  const page = JSON.parse(await (await request(path, { signal })).text(), exact);
  for (const row of page.rows) row.duration_ms = Number(JSON.stringify(row.duration_ms));
  return page;
}

function controls() {
  const outcomes = Object.fromEntries(Object.keys(TONES).map((it) => [named(it), it]));
  return {
    user: input("User", "user"),
    server: input("Server", "server"),
    tool: input("Tool", "tool"),
    kind: select("Kind", "kind", { Any: "", Calls: "call", "Admin actions": "admin" }),
    outcome: select("Outcome", "outcome", { Any: "", ...outcomes }),
    since: input("From", "since", { type: "date" }),
    until: input("To", "until", { type: "date" }),
  };
}

/** Days are the reader's own, and the last one counts. @param {Record<string, string>} filters */
function inUtc({ since, until, ...filters }) {
  if (since) filters.since = new Date(`${since}T00:00`).toISOString();
  if (until) filters.until = new Date(`${until}T24:00`).toISOString();
  return filters;
}

/** @param {any} row */
const what = (row) =>
  row.kind === "admin"
    ? `${row.method} ${row.target ?? ""}`
    : [row.server, row.tool ?? row.target ?? row.method].filter(Boolean).join("/");

/** @param {any} row */
function showDetails(row) {
  /** @param {string} title @param {unknown} value */
  const json = (title, value) =>
    value === undefined ? [] : [h("h2", {}, title), h("pre", {}, spelt(typeof value === "string" ? value : JSON.stringify(value, null, 2)))];
  const dialog = h(
    "dialog",
    { class: "card wide", "aria-label": `Row ${row.id}`, close: (event) => event.target.remove() },
    h("h2", { tabindex: "-1", autofocus: true }, spelt(what(row))),
    facts([
      ["Outcome", badge(named(row.outcome), TONES[row.outcome])],
      ["Why", row.detail],
      ["Ended", time(row.time)],
      ["Took", duration(row.duration_ms)],
      ["User", row.user],
      ["App", row.app],
      ["Profile", row.profile],
      ["Method", row.method],
      ["Decision", row.decision],
      ["Rule", row.rule],
      ["Bytes", `${row.request_bytes.toLocaleString()} in, ${row.result_bytes.toLocaleString()} out`],
      ["Row", String(row.id)],
    ]),
    json("Arguments", row.arguments),
    json("Result", row.result),
    h("form", { method: "dialog", class: "actions" }, h("button", {}, "Close")),
  );
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {any[]} rows @param {boolean} withUser */
const rowsTable = (rows, withUser) =>
  table(rows, {
    Time: (row) => time(row.time),
    ...(withUser && { User: (/** @type {any} */ row) => spelt(row.user) }),
    What: (row) => h("button", { class: "plain", click: () => showDetails(row) }, spelt(what(row))),
    Outcome: (row) => badge(named(row.outcome), TONES[row.outcome]),
    Took: (row) => h("span", { class: "figure" }, duration(row.duration_ms)),
  });

/**
 * @param {HTMLElement} root @param {AbortSignal} signal
 * @param {Record<string, string>} fixedFilters These always hold, and get no control.
 */
export async function trail(root, signal, fixedFilters = {}) {
  const free = Object.entries(controls()).filter(([name]) => !(name in fixedFilters));
  const save = action("Export CSV", () => download(`/audit.csv?${query()}`, "trunkline-audit.csv"));
  const buttons = h("div", { class: "actions" }, h("button", {}, "Search"), save);
  const form = h("form", { class: "filters" }, free.map(([, control]) => control), buttons);
  const results = h("div", { class: "trail" });
  let asked = "";

  const query = () => String(new URLSearchParams({ ...inUtc(filled(form)), ...fixedFilters }));

  const search = latest(results, signal, async (until) => {
    asked = query();
    const path = `/audit?limit=${PAGE}&${asked}`;
    let { rows, next } = await read(path, until);
    const shown = rowsTable(rows, !fixedFilters.user);
    const more = action("Show older", async () => {
      ({ rows, next } = await read(`${path}&before=${next}`));
      const added = [...rowsTable(rows, !fixedFilters.user).tBodies[0].rows];
      shown.tBodies[0].append(...added);
      added[0]?.querySelector("button")?.focus();
      more.hidden = next === null;
    });
    more.hidden = next === null;
    const none = Object.keys(filled(form)).length
      ? empty("No rows match", "Names must match exactly. Try fewer filters.")
      : empty("Nothing is recorded yet", "Calls appear here once an app has made them.");
    return rows.length ? [shown, more] : [none];
  });

  form.addEventListener("change", () => query() === asked || search());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    search();
  });
  root.append(form, results);
  await search();
}
