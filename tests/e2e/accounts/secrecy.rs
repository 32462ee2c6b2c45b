//! Where a person's secret can be read, and under which `secret`.

use super::*;

const FULL_AUDIT: &str = "[audit]\narguments = true\nresults = true";

#[tokio::test]
async fn a_secret_that_its_server_repeats_is_in_no_file_log_status_or_audit_row() {
    let mock = telling(&Mock::stdio(HANDSHAKE));
    mock.on_start(|process| {
        process.write_stderr(&format!("using {}\n", process.env["TOKEN"]));
        process.write_stdout(format!("banner {}\n", process.env["TOKEN"]));
    });
    mock.add(List::Prompts, json!({"name": "p"})).on("prompts/list", |call| async move {
        Reply::error(-32000, &format!("not for {}", call.request.connection.process().env["TOKEN"]))
    });
    let gateway = setup_for(&mock).table(FULL_AUDIT).start().await;
    connect(&gateway, ALICE, ALICES).await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    assert_eq!(alice.call("mcp__a__token", "{}").await.text(), ALICES);
    alice.call(ECHO, json!({"text": ALICES})).await;
    mock.on("initialize", |_| async { Reply::error(-32000, &format!("{BOBS} is no good")) });
    let page = enter(&gateway, BOB, "a", BOBS).await;
    assert_mentions(&page.text(), &["refused to initialize"]);
    gateway.logs(&["[redacted] is no good"]).await;

    gateway.logs(&["banner [redacted]"]).await;
    gateway.logs(&["not for [redacted]"]).await;

    let admin = gateway.admin();
    let mut readable = Vec::new();
    for path in ["/servers/a/logs", "/servers", "/audit"] {
        readable.push(admin.get(path).await.to_string());
        assert_mentions(readable.last().unwrap(), &["[redacted]"]);
    }
    gateway.stop().await;
    readable.push(gateway.log());
    let files = std::fs::read_dir(gateway.setup.path("state")).unwrap();
    let files = files.map(|it| it.unwrap().path()).filter(|path| path.is_file());
    readable.extend(files.map(|it| String::from_utf8_lossy(&std::fs::read(it).unwrap()).into()));
    assert!(readable.iter().any(|text| text.starts_with("SQLite format")));
    for text in readable {
        assert!(!text.contains(ALICES) && !text.contains(BOBS), "{text}");
    }
}

#[tokio::test]
async fn no_part_of_a_secret_in_a_large_result_is_in_an_audit_row() {
    use crate::large_results::{LEAN, at, of_text, onward, parts, say, sayer};
    let gateway = setup_for(&sayer(HANDSHAKE)).table(LEAN).table(FULL_AUDIT).start().await;
    connect(&gateway, ALICE, ALICES).await;
    let alice = at(&gateway, "lean", ALICE, STATELESS).await;
    alice.sees_tool("mcp__a__say").await;
    // Each page of 1000 bytes ends in the middle of it.
    let (head, tail) = ALICES.split_at(ALICES.len() / 2);
    let filler = ".".repeat(1000 - ALICES.len());
    let text = format!("{}{filler}{ALICES}{filler}{ALICES} end", ".".repeat(tail.len()));
    let cut = say(&alice, of_text(&text)).await;
    let parts = parts(&alice, cut.result()).await;
    assert!(parts[..2].iter().all(|part| part.ends_with(head)) && parts.concat() == text);
    let mut search = onward(cut.result()).unwrap();
    search["pattern"] = ALICES.into();
    alice.call("read_result", search).await.result();

    let rows = crate::audit::rows(&gateway, "kind=call").await;
    assert_eq!(rows.len(), 4);
    let all = json!(rows).to_string();
    assert!(!all.contains(head) && !all.contains(tail), "{all}");
    assert_eq!(rows[0]["result"], of_text(&text.replace(ALICES, "[redacted]")));
}

#[tokio::test]
async fn a_word_entered_as_a_secret_is_masked_on_that_persons_connection_alone() {
    let mock = Mock::http(HANDSHAKE);
    let gateway = Setup::new()
        .server_with("a", &mock, &format!("{}\nmask = true", own_account(&mock)))
        .server_with("b", &Mock::http(HANDSHAKE), "mask = true")
        .table(FULL_AUDIT)
        .start()
        .await;
    connect(&gateway, ALICE, "production").await;
    connect(&gateway, BOB, BOBS).await;
    let echo = async |key, tool| {
        gateway.client(key, STATELESS).await.call(tool, r#"{"to":"production"}"#).await.text()
    };
    assert_mentions(&echo(ALICE, "mcp__b__echo").await, &["production"]);
    assert_mentions(&echo(BOB, ECHO).await, &["production"]);
    let rows = gateway.admin().get("/audit").await.to_string();
    assert!(rows.contains("production") && !rows.contains("[redacted]"), "{rows}");
    assert_mentions(&echo(ALICE, ECHO).await, &["[redacted]"]);
}

#[tokio::test]
async fn credentials_outlast_the_secret_and_sessions_last_while_it_is_listed() {
    let setup = setup_for(&telling(&Mock::http(HANDSHAKE)));
    let gateway = setup.start().await;
    connect(&gateway, ALICE, ALICES).await;
    let browser = Browser::signed_in(&gateway, ALICE).await;
    let mut alice = gateway.client(ALICE, HANDSHAKE).await;
    gateway.stop().await;
    let generated = std::fs::read_to_string(setup.path("state/secret")).unwrap();
    let configured = |secret: &str| setup.clone().env("TRUNKLINE_SECRET", secret);

    let gateway = configured("the second secret").start().await;
    gateway.logs(&["1 stored credentials", "previous_secrets"]).await;
    assert_eq!(tools(&gateway, ALICE).await, [CONNECT]);
    gateway.stop().await;

    let listed = format!("one never used, {generated}");
    let by_variable = configured("the second secret").env("TRUNKLINE_PREVIOUS_SECRETS", listed);
    let gateway = by_variable.start().await;
    alice.url = gateway.url("/mcp");
    assert_eq!(alice.call("mcp__a__token", "{}").await.text(), ALICES);
    assert_eq!(browser.get_once(&gateway.url("/connect")).await.status, 200);
    gateway.stop().await;

    let in_file =
        configured("the third secret").setting("previous_secrets = ['the second secret']");
    let gateway = in_file.start().await;
    alice.url = gateway.url("/mcp");
    assert_eq!(alice.prepare("ping", "{}").send().await.status, 404);
    assert_eq!(browser.get_once(&gateway.url("/connect")).await.status, 303);
    setup.save();
    let status = gateway.admin().post("/reload", "{}").await;
    assert_mentions(&status["warnings"].to_string(), &["`previous_secrets` takes effect"]);
    gateway.stop().await;

    let gateway = configured("the third secret").start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    assert_eq!(alice.call("mcp__a__token", "{}").await.text(), ALICES);
}
