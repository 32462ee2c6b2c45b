// Bars over time. The drawing stretches to any width, so its labels are HTML beside it.

import { h } from "./parts.js";

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {string} tone The class that colours it.
 * @property {(step: any) => number} of
 */

const HEIGHT = 100;

/** @param {string} tag @param {Record<string, string | number>} attributes @param {Node[]} children */
function svg(tag, attributes, children = []) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** A round number, no smaller, whose half is whole. @param {number} value */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [1, 2, 4, 6, 8, 10].map((times) => times * unit).find((top) => top >= Math.max(value, 2)) ?? value;
}

/**
 * Pointing at a step, or reaching it with the arrow keys, puts its values in the legend.
 * @param {string} title @param {any[]} steps @param {Series[]} series
 * @param {{stacked: boolean, value: (value: number) => string, time: (at: string) => string}} manner
 */
export function chart(title, steps, series, { stacked, value, time }) {
  const ends = steps.map((step) => {
    let sum = 0;
    return series.map(({ of }) => (stacked ? (sum += of(step)) : of(step)));
  });
  const top = ceiling(Math.max(...ends.flat()));
  // Each bar starts at the floor, and the shorter ones stand in front.
  const bars = ends.flatMap((heights, at) =>
    series.flatMap(({ tone, of }, n) => {
      const height = Math.max((heights[n] / top) * HEIGHT, 1);
      return of(steps[at]) ? [svg("rect", { class: tone, x: at + 0.12, width: 0.76, y: HEIGHT - height, height })] : [];
    }).reverse(),
  );
  const rules = [0, HEIGHT / 2, HEIGHT].map((y) => svg("line", { x1: 0, x2: steps.length, y1: y, y2: y }));
  const cursor = svg("rect", { class: "cursor", width: 0, height: HEIGHT });
  const box = { viewBox: `0 0 ${steps.length} ${HEIGHT}`, preserveAspectRatio: "none" };
  const plot = svg("svg", { ...box, role: "img", "aria-label": `${title} over time`, tabindex: 0 }, [cursor, ...rules, ...bars]);
  const legend = h("div", { class: "legend muted", "aria-live": "polite" });

  let pointed = -1;
  /** @param {number} at */
  function point(at) {
    const step = steps[(pointed = at)];
    cursor.setAttribute("x", String(at));
    cursor.setAttribute("width", step ? "1" : "0");
    const entries = series.map(({ name, tone, of }) =>
      h("span", {}, h("i", { class: tone }), name, step && h("b", {}, value(of(step)))));
    legend.replaceChildren(...entries, step ? h("span", {}, time(step.time)) : "");
  }
  /** @param {number} at */
  const within = (at) => Math.min(Math.max(at, 0), steps.length - 1);
  for (const type of /** @type {const} */ (["pointermove", "pointerdown"])) {
    plot.addEventListener(type, ({ clientX }) => {
      const { left, width } = plot.getBoundingClientRect();
      point(within(Math.floor(((clientX - left) / width) * steps.length)));
    });
  }
  plot.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && point(-1));
  plot.addEventListener("blur", () => point(-1));
  plot.addEventListener("keydown", ({ key }) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (move) point(within(pointed < 0 ? Infinity : pointed + move));
  });
  point(-1);

  /** @param {string} axis @param {string[]} texts */
  const labels = (axis, texts) => h("div", { class: axis, "aria-hidden": "true" }, texts.map((it) => h("span", {}, it)));
  const marks = [0, steps.length >> 1, steps.length - 1].map((at) => time(steps[at].time));
  return h(
    "figure",
    { class: "card chart" },
    h("figcaption", {}, h("h2", {}, title), legend),
    labels("up", [value(top), value(top / 2), "0"]),
    plot,
    labels("along", marks),
  );
}
