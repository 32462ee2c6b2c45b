// What a tool answered. Nothing in it becomes markup, a link or a request.

import { h } from "../parts.js";
import { asText, pretty } from "./exact.js";

/** No SVG, which is a document when it is opened by itself. */
const IMAGE = /^image\/(png|jpeg|gif|webp|avif)$/;
const MOST_BLOCKS = 200;
const MOST_CHARACTERS = 200_000;

/** @param {string} text */
function shown(text) {
  const box = h("pre", { tabindex: "0" }, text.slice(0, MOST_CHARACTERS));
  if (text.length <= MOST_CHARACTERS) return box;
  const showAll = () => {
    box.textContent = text;
    button.remove();
  };
  const button = h("button", { class: "small", click: showAll }, `Show all ${text.length.toLocaleString()} characters`);
  return h("div", {}, box, button);
}

/** Drawn only when it is opened. @param {string} title @param {unknown} value */
export function folded(title, value) {
  const details = h("details", { class: "folded" }, h("summary", {}, title));
  details.addEventListener("toggle", () => details.append(shown(pretty(value))), { once: true });
  return details;
}

/** @param {any} block */
function content(block) {
  const inner = block?.resource ?? block ?? {};
  const [kind, data] = [asText(inner.mimeType), inner.data ?? inner.blob];
  const caption = inner.uri !== undefined && h("p", { class: "muted" }, asText(inner.uri));
  if (typeof inner.text === "string") return [caption, shown(inner.text)];
  if (typeof data !== "string") return [shown(pretty(block))];
  if (IMAGE.test(kind)) return [caption, h("img", { src: `data:${kind};base64,${data}`, alt: "An image from the tool" })];
  return [caption, h("p", { class: "note muted" }, `Data of type ${kind || "unknown"}, which is in the whole result below.`)];
}

/** @param {any} result */
export function resultView(result) {
  /** @type {unknown[]} */
  const blocks = Array.isArray(result.content) ? result.content : [];
  const { structuredContent, resultType = "complete" } = result;
  const isEmpty = !blocks.length && structuredContent === undefined;
  return h(
    "div",
    {},
    blocks.slice(0, MOST_BLOCKS).flatMap(content),
    blocks.length > MOST_BLOCKS && h("p", { class: "muted" }, "The rest is in the whole result below."),
    structuredContent !== undefined && [h("h3", {}, "Structured content"), shown(pretty(structuredContent))],
    isEmpty && h("p", { class: "muted" }, resultType === "complete" ? "It holds no content." : "The tool needs more input, which only an app can give."),
    folded("Whole result", result),
  );
}
