// Loaded before a server: whatever port it asks for, it gets a free one on loopback and names it.
import { Server } from "node:net";

const listen = Server.prototype.listen;

Server.prototype.listen = function () {
  return listen.call(this, { host: "127.0.0.1", port: 0 }, () => {
    const { port } = /** @type {import("node:net").AddressInfo} */ (this.address());
    console.log(`Listening on http://127.0.0.1:${port}`);
  });
};
