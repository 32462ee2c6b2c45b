// The TypeScript SDK of an older revision as a client. Arguments: revision, URL, key, calls.
import { EventSource } from "eventsource";

const [protocol, url, , calls] = process.argv.slice(2);
/** @param {string} module */
const sdk = (module) => import(`sdk-${protocol}/${module}.js`);

// The first releases expect a browser's EventSource.
Object.assign(globalThis, { EventSource });

const transport = url.endsWith("/sse")
  ? new (await sdk("client/sse")).SSEClientTransport(new URL(url))
  : new (await sdk("client/streamableHttp")).StreamableHTTPClientTransport(new URL(url));
const client = new (await sdk("client/index")).Client({ name: "old", version: "1" }, { capabilities: {} });

// These releases do not keep the revision that they agreed on.
let agreed;
const request = client.request.bind(client);
client.request = async (/** @type {unknown[]} */ ...parameters) => {
  const result = await request(...parameters);
  agreed ??= result.protocolVersion;
  return result;
};
await client.connect(transport);

const { tools } = await client.listTools();
const results = [];
for (const call of JSON.parse(calls)) results.push(await client.callTool(call));
console.log(JSON.stringify({ protocol: agreed, tools, results }));
await client.close();
