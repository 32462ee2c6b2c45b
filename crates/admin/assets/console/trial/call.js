// Calls a tool, and reads the answer: one JSON-RPC message, or a stream that ends in one.

import { request } from "../api.js";
import { asText, parse } from "./exact.js";

/** @param {Response} response @returns {AsyncGenerator<any>} */
async function* messages(response) {
  if (!response.body || response.headers.get("content-type") !== "text/event-stream") {
    return yield parse(await response.text());
  }
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let partial = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const lines = chunk.value.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    // The gateway writes each message on one line.
    for (const line of lines) if (line.startsWith("data:")) yield parse(line.slice("data:".length));
  }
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
