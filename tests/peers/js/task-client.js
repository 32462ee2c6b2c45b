// Makes each call as a 2025-11-25 task, and reports every step. Arguments: revision, URL, key, calls.
import { Client } from "sdk-2025-11-25/client/index.js";
import { StreamableHTTPClientTransport } from "sdk-2025-11-25/client/streamableHttp.js";

const [, url, key, calls] = process.argv.slice(2);

const requestInit = { headers: { Authorization: `Bearer ${key}` } };
const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit });
const client = new Client({ name: "tasks", version: "1" });
await client.connect(transport);

const { tools } = await client.listTools();
const results = [];
for (const call of JSON.parse(calls)) {
  const steps = [];
  for await (const step of client.experimental.tasks.callToolStream(call, undefined, { task: {} })) {
    steps.push(step.type === "error" ? { ...step, error: step.error.message } : step);
  }
  results.push(steps);
}
console.log(JSON.stringify({ protocol: transport.protocolVersion, tools, results }));
await client.close();
