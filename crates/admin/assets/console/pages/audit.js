// Everyone's rows of the audit trail.

import { heading } from "../parts.js";
import { trail } from "../trail.js";

/** @param {import("../main.js").Visit} visit */
export default function ({ root, signal }) {
  root.append(heading("Audit trail", "Every call and admin action, newest first."));
  return trail(root, signal, {});
}
