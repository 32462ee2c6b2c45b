// Everyone's keys.

import { keys } from "../keys.js";
import { heading } from "../parts.js";

/** @param {import("../main.js").Visit} visit */
export default function ({ root, signal }) {
  root.append(heading("Keys", "A key stands for a user, in their apps and on the command line."));
  return keys(root, signal, { own: false });
}
