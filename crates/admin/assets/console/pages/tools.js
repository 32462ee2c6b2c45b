// The tools that a person can use, by server or by search. `#/tools/NAME` opens one.

import { get, post } from "../api.js";
import { latest } from "../latest.js";
import { action, badge, empty, h, heading, toast } from "../parts.js";
import { chooseProfile, inProfile } from "../profiles.js";
import { count, spelt } from "../text.js";
import { showTool, toolLink } from "../trial/tool.js";

/** @typedef {{name: string, tool_count: number, tokens: number, switched_off: boolean}} Server */

const PAGE = 50;
const TYPING_MS = 120;

/** Kept, so that coming back from a tool finds the list as it was. */
let search = "";
/** @type {Map<string, boolean>} */
const opened = new Map();

/** @param {any} tool @param {boolean} withServer */
const row = (tool, withServer) =>
  h(
    "li",
    {},
    h(
      "a",
      { href: toolLink(tool.name) },
      h("code", {}, withServer && h("span", { class: "origin" }, `${tool.server}/`), spelt(tool.own_name)),
      h("span", { class: "muted" }, spelt(tool.summary)),
    ),
  );

/** The first page of tools, and a button for the next. @param {Record<string, string>} query @param {AbortSignal} signal */
async function toolList(query, signal) {
  const list = h("ul", { class: "tools" });
  const more = action("Show more", async () => (await next()).first?.querySelector("a")?.focus(), "more");
  async function next() {
    const page = { ...query, offset: String(list.childElementCount), limit: String(PAGE) };
    const { tools, total } = await get(`/tools?${inProfile(page)}`, signal);
    /** @type {HTMLElement[]} */
    const rows = tools.map((/** @type {any} */ tool) => row(tool, !query.server));
    list.append(...rows);
    more.hidden = list.childElementCount >= total;
    return { first: rows.at(0), total };
  }
  return { nodes: [list, more], total: (await next()).total };
}

/** @param {Server} server @param {boolean} isOpen @param {HTMLElement | false} control @param {AbortSignal} signal */
function group(server, isOpen, control, signal) {
  const place = h("div");
  const fill = latest(place, signal, async (until) => (await toolList({ server: server.name }, until)).nodes);
  const cost = `${count(server.tool_count, "tool")} · ${server.tokens ? `about ${count(server.tokens, "token")}` : "found by search"}`;
  const details = h(
    "details",
    { open: isOpen && !server.switched_off },
    h(
      "summary",
      {},
      h("strong", {}, server.name),
      server.switched_off ? badge("off for you", "muted") : h("span", { class: "muted" }, cost),
    ),
    place,
  );
  details.addEventListener("toggle", () => {
    opened.set(server.name, details.open);
    if (!details.open) place.replaceChildren();
    else if (server.switched_off) place.replaceChildren(h("p", { class: "muted" }, "Switch it on to see its tools."));
    else fill();
  });
  return h("section", { class: "server-tools" }, details, control);
}

/** @param {import("../main.js").Visit} visit */
export default async function ({ root, path, signal }) {
  if (path[0]) return showTool(root, path, signal);

  /** @param {Server} server */
  function ownSwitch({ name, switched_off }) {
    const button = action("", async () => {
      await post(`/servers/${encodeURIComponent(name)}/${switched_off ? "enable" : "disable"}`, { scope: "me" });
      toast(`${name} is ${switched_off ? "on" : "off"} in all your apps.`);
      await draw();
      document.getElementById(button.id)?.focus();
    }, "switch");
    const aria = { role: "switch", ariaChecked: String(!switched_off), ariaLabel: `Use ${name}` };
    return Object.assign(button, aria, { id: `use-${name}`, title: "On or off, for you alone" });
  }

  /** @param {AbortSignal} until */
  async function byServer(until) {
    /** @type {{servers: Server[], listed_count: number, tokens: number}} */
    const { servers, listed_count, tokens } = await get(`/offer?${inProfile()}`, until);
    const tools = servers.reduce((sum, server) => sum + server.tool_count, 0);
    const list = listed_count === tools ? "" : `. Your apps load a list of ${listed_count}`;
    tally.textContent = servers.length ? `${count(tools, "tool")}${list}, whose definitions cost about ${count(tokens, "token")}` : "";
    if (!servers.length) return [empty("You have no tools here yet", "Ask an admin to add a server, or to let you use one.")];
    return [
      ...servers.map((it) => group(it, opened.get(it.name) ?? tools <= PAGE, !confined && ownSwitch(it), until)),
      h("p", { class: "muted" }, "Tokens are an estimate: one for every four bytes of a definition's JSON. Each model counts in its own way."),
    ];
  }

  /** @param {AbortSignal} until */
  async function bySearch(until) {
    const { nodes, total } = await toolList({ search }, until);
    tally.textContent = `${count(total, "tool")} found`;
    return [total ? h("div", { class: "server-tools" }, nodes) : empty("No tool matches", "Try fewer words, or other ones.")];
  }

  const [place, tally] = [h("div"), h("p", { class: "muted tally", role: "status" })];
  const draw = latest(place, signal, (until) => (search.trim() ? bySearch(until) : byServer(until)));
  const { confined, control } = await chooseProfile(signal, draw);
  let typing = 0;
  const box = h("input", { type: "search", value: search, maxlength: "500", "aria-label": "Search tools", placeholder: "Search by name or description" });
  box.addEventListener("input", () => {
    search = box.value;
    clearTimeout(typing);
    typing = setTimeout(draw, TYPING_MS);
  });
  root.append(heading("Tools", "What your apps can call. Open one to try it.", control), box, tally, place);
  await draw();
}
