// Other people's text, and figures, as a person should read them.

import { h } from "./parts.js";

const HIDDEN = /([[\p{C}\p{DI}\p{Zl}\p{Zp}]--[\n\t]]+)/v;

/**
 * With control, invisible and bidirectional characters spelt out and marked.
 * @param {string | null | undefined} text
 */
export function spelt(text) {
  /** @param {string} character */
  const code = (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  const parts = (text ?? "").split(HIDDEN);
  return parts.map((part, at) => (at % 2 ? h("mark", {}, [...part].map(code).join("")) : part));
}

/** @param {number} ms */
export function duration(ms) {
  const [amount, unit] = ms < 1000 ? [ms, "ms"] : ms < 120_000 ? [ms / 1000, "s"] : [ms / 60_000, "min"];
  return `${amount.toLocaleString(undefined, { maximumFractionDigits: amount < 10 ? 1 : 0 })} ${unit}`;
}

/** @param {number} amount @param {string} noun */
export const count = (amount, noun) => `${amount.toLocaleString()} ${noun}${amount === 1 ? "" : "s"}`;

/**
 * Labels with their values, without those that have none.
 * @param {[string, string | Node | null | undefined | false][]} pairs
 */
export const facts = (pairs) =>
  h(
    "dl",
    { class: "facts" },
    pairs.flatMap(([label, value]) =>
      value ? [h("dt", {}, spelt(label)), h("dd", {}, typeof value === "string" ? spelt(value) : value)] : [],
    ),
  );
