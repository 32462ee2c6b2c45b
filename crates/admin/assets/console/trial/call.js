// Calls a tool, and reads the answer: one JSON-RPC message, or a stream that ends in one.

import { request } from "../api.js";
import { events } from "../stream.js";
import { asText, parse } from "./exact.js";

/** @param {Response} response @returns {AsyncGenerator<any>} */
async function* messages(response) {
  if (response.headers.get("content-type") !== "text/event-stream") return yield parse(await response.text());
  for await (const data of events(response)) yield parse(data);
}

/**
 * Aborting the signal cancels the call.
 * @param {{profile: string | null, name: string, arguments: unknown}} call
 * @param {AbortSignal} signal @param {(message: string) => void} progress
 */
export async function callTool(call, signal, progress) {
  const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
  const response = await request("/call", { method: "POST", headers, body: JSON.stringify(call), signal });
  for await (const { result, error, params } of messages(response)) {
    if (error) throw new Error(`${asText(error.message)} (${asText(error.code)})`);
    if (result) return result;
    progress(asText(params?.message ?? [params?.progress, params?.total].filter((it) => it != null).map(asText).join(" of ")));
  }
  throw new Error("The connection ended before the answer came. The call may have run.");
}
