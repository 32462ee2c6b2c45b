// Labelled controls for forms.

import { h } from "./parts.js";

/** @param {string} label @param {string} name @param {Record<string, string | boolean>} [attributes] */
export const input = (label, name, attributes) =>
  h("label", { class: "labelled" }, label, h("input", { name, autocomplete: "off", autocapitalize: "off", ...attributes }));

/**
 * @param {string} label @param {string} name
 * @param {Record<string, string>} options Values by their labels.
 * @param {string} [chosen]
 */
export function select(label, name, options, chosen) {
  const all = Object.entries(options).map(([text, value]) => h("option", { value, selected: value === chosen }, text));
  return h("label", { class: "labelled" }, label, h("select", { name, "aria-label": label }, all));
}

/** What is filled in, by name. @param {HTMLFormElement} form @returns {Record<string, string>} */
export function filled(form) {
  const all = [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]);
  return Object.fromEntries(all.filter(([, value]) => value));
}
