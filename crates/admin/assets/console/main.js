// Shows the page that the URL's fragment names. A page is a module of `pages/` whose default export draws it.

import { empty } from "./parts.js";

/**
 * @typedef {object} Visit
 * @property {HTMLElement} root Where the page draws.
 * @property {string[]} path What follows the page's name in the fragment.
 * @property {AbortSignal} signal Aborted when the person leaves the page.
 */

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const links = [...document.querySelectorAll("nav a")];
let leaving = new AbortController();

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const root = document.createElement("div");
  main.replaceChildren(root);
  try {
    const [name, ...path] = location.hash.slice(2).split("/").map(decodeURIComponent);
    const link = links.find((link) => link.getAttribute("href") === `#/${name || "setup"}`);
    for (const other of links) other.ariaCurrent = other === link ? "page" : null;
    if (!link) return root.append(empty("There is no such page", "Pick one from the menu."));
    link.scrollIntoView({ block: "nearest", inline: "center" });
    document.title = `${link.firstChild?.textContent} · Trunkline`;
    const page = await import(`./pages/${name || "setup"}.js`);
    await page.default({ root, path, signal });
  } catch (error) {
    root.replaceChildren(empty("This page did not load", /** @type {Error} */ (error).message));
  }
}

addEventListener("hashchange", () => {
  main.focus({ preventScroll: true });
  show();
});
show();
