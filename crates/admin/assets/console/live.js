// Keeping a page current without moving the focus, or closing what is open.

import { h } from "./parts.js";

/**
 * A place that is drawn again only when what it shows has changed.
 * @template Value
 * @param {(value: Value) => import("./parts.js").Child | import("./parts.js").Child[]} draw
 */
export function slot(draw) {
  const element = h("div", { class: "slot" });
  let shown = "";
  /** @param {Value} value */
  function show(value) {
    const now = JSON.stringify([value]);
    if (now !== shown) element.replaceChildren(...h("div", {}, draw(value)).childNodes);
    shown = now;
  }
  return { element, show };
}

/**
 * A list whose items each keep their element for as long as they are in it.
 * @template Item
 * @param {(item: Item) => string} keyOf
 * @param {(item: Item) => {element: HTMLElement, show?: (item: Item) => void}} create
 * @param {HTMLElement} none Stands in for an empty list.
 */
export function liveList(keyOf, create, none) {
  const element = h("div", { class: "live", tabindex: "-1" });
  /** @type {Map<string, ReturnType<typeof create>>} */
  let views = new Map();
  /** @param {Item[]} items */
  function show(items) {
    const hadFocus = element.contains(document.activeElement);
    const old = views;
    views = new Map(items.map((item) => [keyOf(item), old.get(keyOf(item)) ?? create(item)]));
    for (const [key, view] of old) if (!views.has(key)) view.element.remove();
    none.remove();
    let place = element.firstElementChild;
    for (const view of views.values()) {
      if (view.element === place) place = place.nextElementSibling;
      else element.insertBefore(view.element, place);
    }
    for (const item of items) views.get(keyOf(item))?.show?.(item);
    if (!items.length) element.append(none);
    if (hadFocus && !element.contains(document.activeElement)) element.focus({ preventScroll: true });
  }
  return { element, show };
}
