// The current TypeScript SDK as a client. Arguments: revision, URL, key, calls.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [protocol, url, key, calls] = process.argv.slice(2);

// The SDK remarks on a server without tools, and stdout is for the report.
console.debug = console.error;

const client = new Client(
  { name: "typescript", version: "1" },
  {
    capabilities: { elicitation: { form: { applyDefaults: true } }, sampling: {}, roots: {} },
    versionNegotiation: { mode: protocol === "2026-07-28" ? { pin: protocol } : "legacy" },
  },
);
client.setRequestHandler("elicitation/create", async ({ params }) => {
  const fields = "requestedSchema" in params ? params.requestedSchema.properties : {};
  /** @type {Record<string, string | boolean>} */
  const content = {};
  for (const [name, field] of Object.entries(fields)) {
    if (field.default === undefined) content[name] = field.type === "boolean" || `my ${name}`;
  }
  return { action: "accept", content };
});
client.setRequestHandler("sampling/createMessage", async () => ({
  role: "assistant",
  model: "none",
  content: { type: "text", text: "my sample" },
}));
client.setRequestHandler("roots/list", async () => ({ roots: [{ uri: "file:///my-root" }] }));

const requestInit = { headers: { Authorization: `Bearer ${key}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));

const { tools } = await client.listTools();
const results = [];
for (const { method = "tools/call", ...params } of JSON.parse(calls)) {
  results.push(await (method === "tools/call" ? client.callTool(params) : client.request({ method, params })));
}
console.log(JSON.stringify({ protocol: client.getNegotiatedProtocolVersion(), tools, results }));
await client.close();
