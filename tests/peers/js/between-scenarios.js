// Preloaded into the conformance suite: it stops before each scenario, until it gets SIGCONT.
const log = console.log;
console.log = (...parts) => {
  log(...parts);
  if (String(parts[0]).includes("=== Running scenario:")) process.kill(process.pid, "SIGSTOP");
};
