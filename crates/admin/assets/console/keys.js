// Keys: listing, minting and revoking.

import { get, me, post } from "./api.js";
import { filled, input, select } from "./fields.js";
import { action, badge, confirm, copy, empty, h, table, toast } from "./parts.js";
import { spelt } from "./text.js";

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** @param {string | undefined} text */
const list = (text) => text?.split(",").map((it) => it.trim()).filter(Boolean);

/** @param {any} key */
const grants = (key) =>
  [key.admin && "admin", key.groups.join(", "), key.profiles && `only ${key.profiles.join(", ")}`]
    .filter(Boolean)
    .join(" · ");

/** @param {any} minted @param {() => void} done */
function shownOnce({ key, user }, done) {
  const secret = h("input", { readonly: true, value: key, "aria-label": "The new key", focus: (event) => event.target.select() });
  return h(
    "div",
    { class: "card minted" },
    h("strong", {}, `A new key for ${user}`),
    h("p", { class: "muted" }, "Copy it now. The gateway keeps only its hash, and cannot show it again."),
    h("div", { class: "actions" }, secret, copy(key, "primary"), h("button", { click: done }, "Done")),
  );
}

/** @param {boolean} own @param {(wish: object) => Promise<void>} mint @param {() => void} cancel */
function wishForm(own, mint, cancel) {
  const send = action("Mint key", async () => {
    if (!form.reportValidity()) return;
    const { groups, profiles, role, ...rest } = filled(form);
    await mint({ ...rest, groups: list(groups), profiles: list(profiles), admin: role === "admin" });
  }, "primary");
  send.type = "submit";
  const form = h(
    "form",
    { class: "card filters", submit: (event) => event.preventDefault() },
    !own && input("User", "user", { required: true }),
    input("Label", "label", { placeholder: "What it is for" }),
    !own && input("Groups", "groups", { placeholder: "eng, ops" }),
    input("Only profiles", "profiles", { placeholder: "Any" }),
    !own && select("Role", "role", { User: "", Admin: "admin" }),
    select("Expires", "expires", {
      [me.isAdmin ? "Never" : "With my key"]: "",
      "In 7 days": "7d",
      "In 30 days": "30d",
      "In 90 days": "90d",
      "In a year": "365d",
    }),
    h("div", { class: "actions" }, send, h("button", { type: "button", click: cancel }, "Cancel")),
  );
  return form;
}

/**
 * @param {HTMLElement} root @param {AbortSignal} signal
 * @param {{own: boolean}} whose Only the reader's keys, or everyone's.
 */
export async function keys(root, signal, { own }) {
  if (own && me.user.startsWith("oidc:")) {
    return root.append(empty("You need no key", "Your apps sign in through the team's provider, as you did."));
  }
  const [top, listed] = [h("div", { class: "minting" }), h("div", { tabindex: "-1", class: "keys" })];
  const start = h("button", { class: "primary", click: () => show(wishForm(own, mint, rest)) }, "New key");

  /** @param {HTMLElement} step */
  function show(step) {
    top.replaceChildren(step);
    (step.querySelector("input") ?? step).focus();
  }
  const rest = () => show(start);

  /** @param {object} wish */
  async function mint(wish) {
    // An admin's key lends a new one no groups, and rules may turn on them.
    const groups = own ? (await get("/keys")).keys.find((/** @type {any} */ key) => key.current)?.groups : undefined;
    show(shownOnce(await post("/keys", { ...wish, ...(groups && { groups }) }), rest));
    await draw();
  }

  /** @param {any} key */
  async function revoke(key) {
    const effect = `Apps that use this key of ${key.user} are shut out at once. That cannot be undone.`;
    const warning = key.current && h("p", { class: "note warn" }, "You are signed in with it, and will be signed out.");
    if (!(await confirm(`Revoke ${key.label ?? key.id}?`, "Revoke", h("p", {}, effect), warning))) return;
    await post(`/keys/${encodeURIComponent(key.id)}/revoke`);
    toast("The key is revoked.");
    await draw();
    listed.focus({ preventScroll: true });
  }

  async function draw() {
    /** @type {any[]} */
    const all = (await get("/keys", signal)).keys;
    const shown = all.filter((key) => !own || key.user === me.user).reverse();
    shown.sort((a, b) => Number(b.state === "valid") - Number(a.state === "valid"));
    const rows = table(shown, {
      ...(!own && { User: (/** @type {any} */ key) => h("strong", {}, key.user) }),
      Key: (key) => h("span", {}, spelt(key.label), " ", h("code", { class: "muted" }, key.id)),
      Grants: (key) => spelt(grants(key)),
      Expires: (key) => (key.expires_at ? h("time", { datetime: key.expires_at }, DAY.format(new Date(key.expires_at))) : "Never"),
      State: (key) => badge(key.current ? "signed in" : key.state, key.state === "valid" ? "good" : "muted"),
      "": (key) =>
        key.in_config
          ? h("span", { class: "muted" }, "In the config")
          : key.state === "valid" && action("Revoke", () => revoke(key)),
    });
    listed.replaceChildren(shown.length ? rows : empty("No keys yet", "Mint one for each app or machine."));
  }

  root.append(top, listed);
  try {
    await draw();
    top.append(start);
  } catch (error) {
    listed.replaceChildren(empty("No keys to show", /** @type {Error} */ (error).message));
  }
}
