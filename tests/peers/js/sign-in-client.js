// The current TypeScript SDK, given only a URL. It names the page for a person to open, and reports
// the tools that it sees after signing in, and again after a refresh.
import { once } from "node:events";
import { createServer } from "node:http";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";

const listener = createServer((_, response) => response.end("Back in the app")).listen(0, "127.0.0.1");
await once(listener, "listening");
const redirectUrl = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (listener.address()).port}/back`;

/** @type {Record<string, any>} */
const saved = {};
/** @param {string} name */
const save = (name) => (/** @type {unknown} */ value) => void (saved[name] = value);

/** @type {import("@modelcontextprotocol/client").OAuthClientProvider} */
const authProvider = {
  redirectUrl,
  clientMetadata: {
    client_name: "Example App",
    redirect_uris: [redirectUrl],
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
    token_endpoint_auth_method: "none",
  },
  clientInformation: () => saved.client,
  saveClientInformation: save("client"),
  tokens: () => saved.tokens,
  saveTokens: save("tokens"),
  codeVerifier: () => saved.verifier,
  saveCodeVerifier: save("verifier"),
  discoveryState: () => saved.discovery,
  saveDiscoveryState: save("discovery"),
  redirectToAuthorization: (url) => console.log(`Open ${url}`),
};
const transport = () => new StreamableHTTPClientTransport(new URL(process.argv[2]), { authProvider });

async function toolNames() {
  const client = new Client({ name: "typescript", version: "1" });
  await client.connect(transport());
  const { tools } = await client.listTools();
  await client.close();
  return tools.map((tool) => tool.name);
}

const callback = once(listener, "request");
await toolNames().catch((error) => {
  if (!(error instanceof UnauthorizedError)) throw error;
});
const [request] = await callback;
await transport().finishAuth(new URL(request.url, redirectUrl).searchParams);
const first = await toolNames();

const spent = saved.tokens.refresh_token;
saved.tokens = { ...saved.tokens, access_token: "no-longer-valid" };
const second = await toolNames();
console.log(`Report ${JSON.stringify({ first, second, rotated: saved.tokens.refresh_token !== spent })}`);
