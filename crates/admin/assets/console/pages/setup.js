// What to paste into each app.

import { get } from "../api.js";
import { latest } from "../latest.js";
import { copy, h, heading } from "../parts.js";
import { chooseProfile, inProfile } from "../profiles.js";

/** @typedef {{before: string, config: string, after: string}} Steps */
/** @typedef {{name: string, by_key: Steps, by_sign_in: Steps | null}} App */

const WAYS = ["Sign in", "Use a key"];
const chosen = { app: "", way: WAYS[0] };

/** @param {string} url @param {boolean} canSignIn @returns {App} */
function anyApp(url, canSignIn) {
  const before = "Add this URL as a Streamable HTTP server:";
  return {
    name: "Another app",
    by_key: { before, config: url, after: "Give it the header Authorization: Bearer <your key>." },
    by_sign_in: canSignIn ? { before, config: url, after: "Give it no header. The app then asks you to sign in." } : null,
  };
}

/** @param {string} legend @param {"app" | "way"} name @param {string[]} options @param {() => void} changed */
function pills(legend, name, options, changed) {
  if (!options.includes(chosen[name])) chosen[name] = options[0];
  /** @param {string} option */
  function pill(option) {
    const change = () => {
      chosen[name] = option;
      changed();
    };
    return h("label", {}, h("input", { type: "radio", name, checked: option === chosen[name], change }), option);
  }
  return h("fieldset", { class: "pills" }, h("legend", {}, legend), options.map(pill));
}

/** @param {App} app */
function instructions(app) {
  const steps = (chosen.way === WAYS[0] && app.by_sign_in) || app.by_key;
  const advice =
    steps === app.by_key
      ? ["Mint a key for this app under ", h("a", { href: "#/access" }, "Keys and accounts"), "."]
      : ["The app gets a token of its own, so no key goes into its config."];
  return [
    h("p", {}, steps.before),
    h("div", { class: "snippet" }, h("pre", {}, steps.config), copy(steps.config)),
    h("p", { class: "prose" }, steps.after),
    h("p", { class: "muted" }, advice),
  ];
}

/** @param {import("../main.js").Visit} visit */
export default async function ({ root, signal }) {
  const place = h("div");
  const draw = latest(place, signal, async (until) => {
    const setup = await get(`/setup?${inProfile()}`, until);
    const canSignIn = Boolean(setup.apps[0].by_sign_in);
    /** @type {App[]} */
    const apps = [...setup.apps, anyApp(setup.url, canSignIn)];
    const card = h("div", { class: "card steps" });
    const fill = () => card.replaceChildren(...instructions(apps.find((app) => app.name === chosen.app) ?? apps[0]));
    const choices = [
      pills("Your app", "app", apps.map((app) => app.name), fill),
      pills("How it gets in", "way", canSignIn ? WAYS : WAYS.slice(1), fill),
    ];
    fill();
    return [...choices, card];
  });
  const { control } = await chooseProfile(signal, draw);
  root.append(heading("Set up your app", "One address gives it all the tools that you can use.", control), place);
  await draw();
}
