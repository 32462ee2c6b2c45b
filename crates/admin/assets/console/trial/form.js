// Controls made from a JSON Schema. What they cannot express is typed as JSON.

import { h } from "../parts.js";
import { spelt } from "../text.js";
import { asText, isObject, parse } from "./exact.js";

/**
 * @typedef {object} Control
 * @property {HTMLElement} element
 * @property {() => unknown} read Gives `undefined` if it is left out.
 *
 * @typedef {object} Spot
 * @property {any} root The whole schema, which references point into.
 * @property {number} depth
 * @property {boolean} required
 * @property {any} [value] What it starts with.
 */

const MOST_REFERENCES = 8;
/** Deeper required objects wait for a click, since a schema may refer to itself. */
const OPEN_DEPTH = 2;
const INTEGER = "-?(0|[1-9]\\d*)";
const NUMBER = `${INTEGER}(\\.\\d+)?([eE][+\\-]?\\d+)?`;

let lastId = 0;

/** Follows local references, and reads "this or null" as this. @param {any} schema @param {any} root @returns {any} */
function plain(schema, root) {
  for (let step = 0; step < MOST_REFERENCES && isObject(schema); step++) {
    const { $ref, anyOf, oneOf, allOf, ...rest } = schema;
    const options = [anyOf, oneOf, allOf].filter(Array.isArray).flat().filter((it) => it?.type !== "null");
    if (typeof $ref === "string" && $ref.startsWith("#")) {
      const path = $ref.split("/").slice(1).map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
      schema = { ...path.reduce((at, key) => at?.[key], root), ...rest };
    } else if (options.length === 1 && !rest.properties) {
      schema = { ...options[0], ...rest };
    } else {
      const types = [rest.type].flat().filter((type) => type !== "null");
      return { ...rest, type: types.length === 1 ? types[0] : undefined };
    }
  }
  return {};
}

/** @param {unknown[]} options @param {Spot} spot @returns {Control} */
function choice(options, { required, value }) {
  const isChosen = (/** @type {unknown} */ option) => JSON.stringify(option) === JSON.stringify(value);
  const all = options.map((option, at) => h("option", { value: String(at), selected: isChosen(option) }, asText(option)));
  const element = h("select", { required }, h("option", { value: "" }, required ? "Choose" : "Not set"), all);
  return { element, read: () => (element.value ? options[Number(element.value)] : undefined) };
}

/** @param {Spot} spot @returns {Control} */
function text({ required, value }) {
  const element = h("textarea", { rows: "1", required, autocapitalize: "off", spellcheck: "false" }, asText(value ?? ""));
  return { element, read: () => element.value || undefined };
}

/** Not `type="number"`, which rounds. @param {boolean} whole @param {Spot} spot @returns {Control} */
function number(whole, { required, value }) {
  const [pattern, title] = whole ? [INTEGER, "A whole number"] : [NUMBER, "A number, such as 2.5"];
  const element = h("input", { required, pattern, title, value: asText(value ?? ""), autocomplete: "off" });
  return { element, read: () => (element.value ? parse(element.value) : undefined) };
}

/** @param {boolean} required @param {unknown} value */
export function json(required, value) {
  const attributes = { class: "json", rows: "3", required, placeholder: "JSON", autocapitalize: "off", spellcheck: "false" };
  const element = h("textarea", attributes, JSON.stringify(value, null, 2));
  const read = () => (element.value.trim() ? parse(element.value) : undefined);
  element.addEventListener("input", () => {
    try {
      read();
      element.setCustomValidity("");
    } catch (error) {
      element.setCustomValidity(`This is not JSON: ${/** @type {Error} */ (error).message}`);
    }
  });
  return { element, read };
}

/** Up to `most` controls that the person adds and removes. @param {(value: any) => Control} make @param {any[]} values @param {number} most */
function addable(make, values, most) {
  /** @type {Set<Control>} */
  const items = new Set();
  const button = h("button", { type: "button", class: "small" }, "Add");
  const element = h("div", { class: "items", role: "group" }, button);
  /** @param {unknown} [value] */
  function add(value) {
    const item = make(value);
    item.element.ariaLabel = "Item";
    const remove = () => {
      items.delete(item);
      line.remove();
      button.hidden = false;
      button.focus();
    };
    const line = h("div", { class: "item" }, item.element, h("button", { type: "button", class: "small", click: remove }, "Remove"));
    items.add(item);
    button.before(line);
    button.hidden = items.size >= most;
    return line;
  }
  button.addEventListener("click", () => /** @type {HTMLElement} */ (add().querySelector("input, select, textarea, button")).focus());
  for (const value of values) add(value);
  return { element, read: () => [...items].map((item) => item.read()) };
}

/** @param {any} schema @param {Spot} spot @returns {Control} */
function list(schema, spot) {
  const make = (/** @type {unknown} */ value) => control(plain(schema.items, spot.root), { ...spot, required: true, value });
  const values = Array.isArray(spot.value) ? spot.value : [];
  const { element, read } = addable(make, values, Infinity);
  // To leave out a list whose default was emptied would bring the default back.
  return { element, read: () => (spot.required || values.length || read().length ? read() : undefined) };
}

/** @param {any} schema @param {Spot} spot @returns {Control} */
function members(schema, { root, depth, value }) {
  const fields = Object.entries(schema.properties).map(([name, property]) => {
    const own = plain(property, root);
    const required = Array.isArray(schema.required) && schema.required.includes(name);
    const given = isObject(value) && Object.hasOwn(value, name) ? value[name] : own.default;
    const { element, read } = control(own, { root, depth: depth + 1, required, value: given ?? undefined });
    const id = (element.id = `field-${++lastId}`);
    element.setAttribute("aria-labelledby", `${id}-name`);
    element.setAttribute("aria-describedby", `${id}-about`);
    const kind = [typeof own.type === "string" && own.type, required && "required"].filter(Boolean).join(", ");
    const label = h("label", { for: id }, h("code", { id: `${id}-name` }, spelt(name)), h("span", { class: "muted" }, kind));
    const about = h("p", { class: "muted prose", id: `${id}-about` }, spelt(asText(own.description)));
    return { name, read, field: h("div", { class: "argument" }, label, about, element) };
  });
  return {
    element: h("div", { class: "members", role: "group" }, fields.map(({ field }) => field)),
    read: () => Object.fromEntries(fields.map(({ name, read }) => [name, read()])),
  };
}

/** @param {any} schema @param {Spot} spot @returns {Control} */
function object(schema, spot) {
  if (spot.required && spot.depth <= OPEN_DEPTH) return members(schema, spot);
  const given = spot.value !== undefined && spot.depth <= OPEN_DEPTH ? [spot.value] : [];
  const { element, read } = addable((value) => members(schema, { ...spot, value }), given, 1);
  return { element, read: () => read()[0] };
}

/** @param {any} schema */
const hasMembers = (schema) => isObject(schema.properties) && Object.keys(schema.properties).length > 0;

/** @param {any} schema @param {Spot} spot @returns {Control} */
function control(schema, spot) {
  if (Array.isArray(schema.enum)) return choice(schema.enum, spot);
  if ("const" in schema) return choice([schema.const], spot);
  if (schema.type === "boolean") return choice([true, false], spot);
  if (schema.type === "string") return text(spot);
  if (schema.type === "integer" || schema.type === "number") return number(schema.type === "integer", spot);
  if (schema.type === "array" && isObject(schema.items)) return list(schema, spot);
  return hasMembers(schema) ? object(schema, spot) : json(spot.required, spot.value);
}

/** @param {any} root A tool's `inputSchema`. @returns {Control | null} Null if it names no arguments. */
export function fromSchema(root) {
  const schema = plain(root, root);
  return hasMembers(schema) ? members(schema, { root, depth: 0, required: true }) : null;
}
