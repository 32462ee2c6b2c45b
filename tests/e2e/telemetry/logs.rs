use serde_json::Value;
use testkit::{HANDSHAKE, Mock, Setup};

use crate::assert_mentions;

#[tokio::test]
async fn json_logs_have_one_redacted_line_for_each_change_of_state() {
    let mock = Mock::stdio(HANDSHAKE);
    let setup = Setup::new().env("TRUNKLINE_LOG_FORMAT", "json").env("TOKEN", "s3cret-t0ken");
    let gateway = setup.server_with("a", &mock, "env = { TOKEN = '${TOKEN}' }").start().await;
    let is_change = |line: &String| line.contains("the server is now");
    let reaches = async |count: usize| gateway.output.nth(count - 1, "a change", is_change).await;

    reaches(1).await;
    let process = mock.processes.all().pop().unwrap();
    process.write_stderr("bad \"token\" s3cret-t0ken\nbye\n");
    process.exit(1);
    reaches(3).await;
    // The second `disable` changes nothing.
    for (action, count) in [("restart", 5), ("disable", 7), ("disable", 7), ("enable", 9)] {
        gateway.admin().steer(action, "a", "{}").await;
        reaches(count).await;
    }
    gateway.stop().await;
    gateway.logs(&["stopping"]).await;

    // The greeting goes to stdout, and is no log.
    let greeting = ["Trunkline is listening", "Its console is at"];
    let logged = gateway.output.matching(|line| !greeting.iter().any(|it| line.starts_with(it)));
    let lines: Vec<Value> = logged.iter().map(|line| serde_json::from_str(line).unwrap()).collect();
    let changes: Vec<_> = lines.iter().filter(|line| line.get("state").is_some()).collect();
    let states: Vec<_> = changes.iter().map(|line| line["state"].as_str().unwrap()).collect();
    let expected = "ready restarting ready restarting ready disabling disabled starting ready";
    assert_eq!(states.join(" "), expected);
    assert!(changes.iter().all(|line| line["server"] == "a" && line["time"].is_string()));
    assert_eq!(changes[1]["level"], "warn");
    assert_mentions(changes[1]["stderr"].as_str().unwrap(), &["bad \"token\" [redacted]\nbye"]);
}

#[tokio::test]
async fn an_unknown_format_is_refused() {
    let refusal = Setup::new().env("TRUNKLINE_LOG_FORMAT", "xml").refusal().await;
    assert_mentions(&refusal, &["TRUNKLINE_LOG_FORMAT", "text or json"]);
}
