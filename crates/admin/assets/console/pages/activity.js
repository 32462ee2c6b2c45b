// Charts of calls, errors and latency. The fragment holds the period and the filters, so a view can be linked to.

import { get } from "../api.js";
import { chart } from "../chart.js";
import { empty, h, heading, table } from "../parts.js";
import { duration, spelt } from "../text.js";

const PERIODS = { "1h": "Hour", "24h": "Day", "7d": "Week", "30d": "Month", "90d": "Quarter" };

/** @param {number} value */
const whole = (value) => value.toLocaleString();

/** @param {any} it */
const errors = (it) => it.tool_errors + it.denied + it.failed;

/** @param {any} it */
const rate = (it) => (errors(it) / it.calls).toLocaleString(undefined, { style: "percent", maximumFractionDigits: 1 });

/** @param {any} total */
const tiles = (total) =>
  h("dl", { class: "tiles" }, [
    ["Calls", whole(total.calls)],
    ["Errors and denials", rate(total)],
    ["Mean time", duration(total.mean_ms)],
    ["95% took under", duration(total.p95_under_ms)],
  ].map(([label, value]) => h("div", { class: "card" }, h("dt", { class: "muted" }, label), h("dd", {}, value))));

/** @param {any} activity */
function charts({ steps, step_seconds }) {
  const format = new Intl.DateTimeFormat(undefined, {
    ...(step_seconds > 60 && { month: "short", day: "numeric" }),
    ...(step_seconds < 86_400 ? { hour: "numeric", minute: "2-digit" } : { timeZone: "UTC" }),
  });
  /** @param {string} at */
  const time = (at) => format.format(new Date(at));
  const counts = { stacked: true, value: whole, time };
  return h(
    "div",
    { class: "charts" },
    chart("Calls", steps, [{ name: "All outcomes", tone: "good", of: (it) => it.calls }], counts),
    chart("Errors", steps, [
      { name: "Failed", tone: "bad", of: (it) => it.failed },
      { name: "Tool errors", tone: "warn", of: (it) => it.tool_errors },
      { name: "Denied", tone: "quiet", of: (it) => it.denied },
    ], counts),
    chart("Latency", steps, [
      { name: "Mean", tone: "good", of: (it) => it.mean_ms ?? 0 },
      { name: "95% under", tone: "faint", of: (it) => it.p95_under_ms ?? 0 },
    ], { stacked: false, value: duration, time }),
  );
}

/** @param {string} kind @param {any[]} shares @param {(share: any) => string} linkTo */
function busiest(kind, shares, linkTo) {
  /** @param {string} text */
  const figure = (text) => h("span", { class: "figure" }, text);
  return shares.length > 0 && h("section", { class: "busiest" }, h("h2", {}, `Busiest ${kind.toLowerCase()}s`), table(shares, {
    [kind]: (it) => h("a", { href: linkTo(it) }, spelt(it.server ? `${it.server}/${it.name}` : it.name)),
    Calls: (it) => h("span", {}, figure(whole(it.calls)), h("meter", { value: `${it.calls}`, max: `${shares[0].calls}`, "aria-hidden": "true" })),
    "Errors and denials": (it) => figure(rate(it)),
    "Mean time": (it) => figure(duration(it.mean_ms)),
  }));
}

/** @param {import("../main.js").Visit} visit */
export default async function ({ root, path, signal }) {
  const view = { since: "24h", ...Object.fromEntries(new URLSearchParams(path[0])) };
  /** @param {Record<string, string | null>} changes */
  function link(changes) {
    const kept = Object.entries({ ...view, ...changes }).flatMap(([name, value]) => (value ? [[name, value]] : []));
    return `#/activity/${encodeURIComponent(String(new URLSearchParams(kept)))}`;
  }
  const periods = Object.entries(PERIODS).map(([since, label]) =>
    h("a", { href: link({ since }), "aria-current": since === view.since && "true" }, label));
  const filters = Object.entries(view).filter(([name]) => name !== "since").map(([name, value]) =>
    h("a", { class: "button", href: link({ [name]: null }), title: "Remove this filter" }, spelt(`${name}: ${value} ×`)));
  root.append(
    heading("Activity", "Pick a server, tool or user below to see only their calls.", h("div", { class: "periods", role: "group", "aria-label": "The last" }, periods)),
    h("div", { class: "chips" }, filters),
  );

  const activity = await get(`/activity?${new URLSearchParams(view)}`, signal);
  if (!activity.total.calls) {
    return root.append(empty("No calls in this period", "Try a longer one. Only calls in the audit trail are counted."));
  }
  root.append(h(
    "div",
    {},
    tiles(activity.total),
    charts(activity),
    busiest("Server", activity.servers, (it) => link({ server: it.name })),
    busiest("Tool", activity.tools, (it) => link({ server: it.server, tool: it.name })),
    busiest("User", activity.users, (it) => link({ user: it.name })),
  ));
}
