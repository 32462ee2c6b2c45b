// A person's own part of the audit trail.

import { get, me } from "../api.js";
import { heading } from "../parts.js";
import { beyondProfiles } from "../profiles.js";
import { trail } from "../trail.js";

/** @param {import("../main.js").Visit} visit */
export default async function ({ root, signal }) {
  root.append(heading("Your calls", "What your apps have called, newest first."));
  if ((await get("/profiles", signal)).confined) return root.append(beyondProfiles("calls"));
  await trail(root, signal, { user: me.user, kind: "call" });
}
