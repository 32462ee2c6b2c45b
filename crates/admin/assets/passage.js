// Keeps the session's secret, or shows it to the gateway to get the page that was asked for.

const SECRET = "trunkline-secret";

/** @param {string} secret Empty on signing out. @param {string} next */
function keep(secret, next) {
  if (secret) localStorage.setItem(SECRET, secret);
  else localStorage.removeItem(SECRET);
  location.replace(next);
}

async function askAgain() {
  const response = await fetch(location.href, { headers: { [SECRET]: localStorage.getItem(SECRET) ?? "none" } });
  if (response.redirected) return location.replace(response.url + location.hash);
  const page = await response.text();
  if (!response.headers.get("content-type")?.startsWith("text/html")) throw new Error(page);
  // Unlike replacing elements, this runs the page's scripts, and only once its styles are there.
  document.open();
  document.write(page);
  document.close();
}

try {
  const { keep: secret = "", next } = document.body.dataset;
  await (next ? keep(secret, next) : askAgain());
} catch (error) {
  document.body.textContent = `This page did not load. ${/** @type {Error} */ (error).message}`;
}

export {};
