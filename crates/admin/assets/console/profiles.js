// The choice of endpoint, which lasts from page to page.

import { get } from "./api.js";
import { select } from "./fields.js";
import { empty } from "./parts.js";

/** Empty for `/mcp` itself. */
let chosen = "";

/** @param {Record<string, string>} [more] @returns {string} A query in the chosen profile. */
export const inProfile = (more) => String(new URLSearchParams({ ...(chosen && { profile: chosen }), ...more }));

export const profile = () => chosen || null;

/**
 * @param {AbortSignal} signal @param {() => unknown} changed
 * @returns {Promise<{confined: boolean, control: HTMLElement | null}>} No control if there are no profiles.
 */
export async function chooseProfile(signal, changed) {
  /** @type {{confined: boolean, profiles: string[]}} */
  const { confined, profiles } = await get("/profiles", signal);
  const all = confined ? profiles : ["", ...profiles];
  if (!all.length) throw new Error("None of your key's profiles lets you in. Ask an admin for another key.");
  if (!all.includes(chosen)) chosen = all[0];
  if (!profiles.length) return { confined, control: null };
  const control = select("Profile", "profile", Object.fromEntries(all.map((it) => [it || "All your tools", it])), chosen);
  control.addEventListener("change", (event) => {
    chosen = /** @type {HTMLSelectElement} */ (event.target).value;
    changed();
  });
  return { confined, control };
}

/** @param {string} what */
export const beyondProfiles = (what) =>
  empty("Your key is confined to profiles", `It cannot show ${what}. Sign in with a key that is not confined.`);
