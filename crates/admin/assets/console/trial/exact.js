// JSON whose numbers keep every digit.

const { rawJSON, isRawJSON } = /** @type {any} */ (JSON);

/** A number that a double would change stays its own text, which `JSON.stringify` writes back. @param {string} text */
export const parse = (text) =>
  JSON.parse(text, (_, value, /** @type {any} */ context = undefined) =>
    typeof value === "number" && String(value) !== context.source ? rawJSON(context.source) : value,
  );

/** @param {unknown} value */
export const pretty = (value) => JSON.stringify(value, null, 2);

/** @param {any} value @returns {value is Record<string, any>} */
export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value) && !isRawJSON(value);

/** What a server sent where text belongs, which may be anything. @param {unknown} value */
export const asText = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));
