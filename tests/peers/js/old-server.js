// The TypeScript SDK of an older revision as a server. Arguments: revision, transport.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";

const [protocol, kind] = process.argv.slice(2);
/** @param {string} module */
const sdk = (module) => import(`sdk-${protocol}/${module}.js`);
const { Server } = await sdk("server/index");
const { CallToolRequestSchema, ListToolsRequestSchema } = await sdk("types");

/** @param {unknown} transport */
async function serve(transport) {
  const server = new Server({ name: "old", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: [{ name: "add", inputSchema: { type: "object" } }],
  }));
  server.setRequestHandler(CallToolRequestSchema, (/** @type {any} */ { params }) => ({
    content: [{ type: "text", text: String(params.arguments.a + params.arguments.b) }],
  }));
  await server.connect(transport);
}

const sessions = new Map();

/** @type {import("node:http").RequestListener} */
async function sse(request, response) {
  if (request.method === "GET" && request.url === "/sse") {
    const transport = new (await sdk("server/sse")).SSEServerTransport("/message", response);
    sessions.set(`/message?sessionId=${transport.sessionId}`, transport);
    await serve(transport);
  } else if (sessions.has(request.url)) {
    await sessions.get(request.url).handlePostMessage(request, response);
  } else {
    response.writeHead(404).end();
  }
}

/** @type {import("node:http").RequestListener} */
async function streamable(request, response) {
  let transport = sessions.get(request.headers["mcp-session-id"]);
  if (!transport) {
    transport = new (await sdk("server/streamableHttp")).StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (/** @type {string} */ id) => sessions.set(id, transport),
    });
    await serve(transport);
  }
  await transport.handleRequest(request, response);
}

if (kind === "stdio") {
  await serve(new (await sdk("server/stdio")).StdioServerTransport());
} else {
  createServer(kind === "sse" ? sse : streamable).listen(0, "127.0.0.1");
}
