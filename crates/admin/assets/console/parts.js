// What pages are made of. Strings only ever become text nodes or attribute values, never markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | boolean | null | undefined | ((event: any) => unknown)>} attributes
 *   A function listens to the event of that name.
 * @param {...(Child | Child[])} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value || value === "") element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/** @param {string} title @param {string} purpose @param {...Child} actions */
export const heading = (title, purpose, ...actions) =>
  h(
    "div",
    { class: "heading" },
    h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, purpose)),
    h("div", { class: "actions" }, actions),
  );

/** @param {string} title @param {...Child} advice */
export const empty = (title, ...advice) =>
  h("div", { class: "empty" }, h("strong", {}, title), advice);

/** @param {string} text @param {"good" | "warn" | "bad" | "muted"} tone */
export const badge = (text, tone) => h("span", { class: `badge ${tone}` }, text);

const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {string | null | undefined} at In RFC 3339. */
export const time = (at) => at && h("time", { datetime: at }, TIME.format(new Date(at)));

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Record<string, (row: Row) => Child | Child[]>} columns By their headings.
 */
export function table(rows, columns) {
  const all = Object.entries(columns);
  /** @param {Row} row */
  const cells = (row) => all.map(([label, cell]) => h("td", { "data-label": label }, cell(row)));
  return h(
    "table",
    {},
    h("thead", {}, h("tr", {}, all.map(([label]) => h("th", { scope: "col" }, label)))),
    h("tbody", {}, rows.map((row) => h("tr", {}, cells(row)))),
  );
}

/** @param {string} text @param {"good" | "bad"} tone */
export function toast(text, tone = "good") {
  const note = h("div", { class: `card ${tone}` }, text);
  document.querySelector(".toasts")?.append(note);
  setTimeout(() => note.remove(), tone === "bad" ? 12000 : 4000);
}

/**
 * A button that ignores clicks while its work runs, and says why that failed.
 * @param {string} label @param {() => Promise<unknown>} work @param {string} [kind] Its class.
 */
export function action(label, work, kind) {
  const button = h("button", { type: "button", class: kind }, label);
  button.addEventListener("click", async () => {
    // Not `disabled`, which would take the keyboard's focus away.
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    await work().catch((error) => toast(error.message, "bad"));
    button.ariaBusy = null;
  });
  return button;
}

/** @param {string} text @param {string} [kind] The button's class. */
export const copy = (text, kind) =>
  action("Copy", async () => {
    if (!navigator.clipboard) throw new Error("The browser lets only HTTPS pages copy. Select the text and copy it.");
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  }, kind);

/** @param {string} title @param {string} verb @param {...Child} body @returns {Promise<boolean>} */
export function confirm(title, verb, ...body) {
  const buttons = [
    h("button", { class: "primary", value: "yes" }, verb),
    h("button", { formnovalidate: true }, "Cancel"),
  ];
  const form = h("form", { method: "dialog" }, body, h("div", { class: "actions" }, buttons));
  const dialog = h("dialog", { class: "card", "aria-label": title }, h("h2", {}, title), form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}
