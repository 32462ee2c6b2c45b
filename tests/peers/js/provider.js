// npm's oidc-provider as a team's issuer. Anyone signs in by name, and only `ann` is in a group.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;

/** @param {string} name */
const claims = (name) => ({ email: `${name}@example.com`, email_verified: true, groups: name === "ann" ? ["eng"] : [] });

const provider = new Provider(issuer, {
  // A native client may use any loopback port, and the gateway has none yet.
  clients: [
    {
      client_id: "gateway",
      client_secret: "a secret: with+odd%signs",
      application_type: "native",
      redirect_uris: ["http://127.0.0.1/signin/callback"],
    },
  ],
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  claims: { email: ["email", "email_verified"], profile: ["groups"] },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...claims(sub) }) }),
  extraTokenClaims: (_, token) => ("accountId" in token ? claims(token.accountId) : undefined),
  issueRefreshToken: (_, client) => client.grantTypeAllowed("refresh_token"),
  pkce: { required: () => true },
  features: {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_, audience) => ({ audience, scope: "openid email profile", accessTokenFormat: "jwt" }),
    },
  },
});

const serve = provider.callback();
server.on("request", async (request, response) => {
  const url = new URL(request.url ?? "", issuer);
  if (!url.pathname.startsWith("/interaction/")) return serve(request, response);
  const accountId = url.searchParams.get("name");
  if (!accountId) {
    response.setHeader("content-type", "text/html");
    return response.end('<form><label>Name <input name="name"></label><button>Go</button></form>');
  }
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId, clientId: String(params.client_id) });
  grant.addOIDCScope(String(params.scope));
  if (params.resource) grant.addResourceScope(String(params.resource), String(params.scope));
  const consent = { grantId: await grant.save() };
  await provider.interactionFinished(request, response, { login: { accountId }, consent });
});
console.log(`Listening on ${issuer}`);
