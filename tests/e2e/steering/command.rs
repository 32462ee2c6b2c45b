//! `trunkline servers`.

use serde_json::{Value, json};
use testkit::{ADMIN, ALICE, HANDSHAKE, Mock, Setup, within};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{WAIT, crashing_server};
use crate::assert_mentions;

#[tokio::test]
async fn it_shows_a_table_details_json_and_logs_with_a_servers_text_escaped() {
    let setup = Setup::new().server("good", &Mock::stdio(HANDSHAKE));
    let gateway = setup.server("bad", &crashing_server("\x1b[2Jno licence")).start().await;
    let table = gateway.run(&["servers"]).await.stdout;
    let rows: Vec<Vec<_>> = table.lines().map(|row| row.split_whitespace().collect()).collect();
    assert_eq!(rows[1], ["good", "ready", "stdio", HANDSHAKE, "1", "1"]);
    assert_eq!(rows[2][..2], ["bad", "failed"]);

    let details = gateway.run(&["servers", "good"]).await.stdout;
    assert_mentions(&details, &["ready", "gateway.toml", "mcp__good__echo"]);
    let json = gateway.run(&["servers", "good", "--json"]).await.stdout;
    assert_eq!(json.parse::<Value>().unwrap(), gateway.admin().server("good").await);

    for (args, code) in [(&["bad"][..], 0), (&["logs", "bad"], 0), (&["restart", "bad"], 1)] {
        let output = gateway.run(&[&["servers"], args].concat()).await;
        assert_eq!(output.code, Some(code), "{output:?}");
        let text = output.stdout + &output.stderr;
        assert!(text.contains(r"\u{1b}[2Jno licence") && !text.contains('\x1b'), "{text:?}");
    }
}

#[tokio::test]
async fn it_steers_in_each_scope_and_says_why_it_cannot() {
    let setup = Setup::new().server("a", &Mock::stdio(HANDSHAKE)).table("[profiles.lean]");
    let gateway = setup.start().await;
    let alice = format!("--key={ALICE}");
    for (args, code, text) in [
        ("restart a".to_owned(), 0, "a: ready, 1 tool\n"),
        ("disable a --profile lean".into(), 0, "off for profile lean\n"),
        ("disable a --user bob".into(), 0, "off for profile lean, user bob\n"),
        (format!("disable a --me {alice}"), 0, "off for profile lean, user alice\n"),
        (format!("{alice} disable a"), 1, "--me"),
        ("disable a --me --save".into(), 2, "cannot be used with"),
        ("disable a".into(), 0, "a: disabled; off for everyone"),
        ("restart a".into(), 1, "enable it instead"),
        ("enable b".into(), 1, "no server named \"b\""),
        ("enable a --json".into(), 0, r#""state":"ready""#),
        ("reload".into(), 0, "user alice, user bob"),
    ] {
        let args: Vec<_> = ["servers"].into_iter().chain(args.split(' ')).collect();
        let output = gateway.run(&args).await;
        assert_eq!(output.code, Some(code), "{args:?}: {output:?}");
        assert_mentions(if code == 0 { &output.stdout } else { &output.stderr }, &[text]);
    }
    assert_eq!(gateway.api(ALICE).server("a").await["tools"], json!([]));
}

#[tokio::test]
async fn it_follows_changes_until_the_gateway_stops() {
    let gateway = Setup::new().server("a", &Mock::stdio(HANDSHAKE)).start().await;
    let args = ["servers", "--follow", "--url", &gateway.url(""), "--key", ADMIN];
    let mut command = tokio::process::Command::from(gateway.setup.command(&args));
    let mut child = command.kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut prints = async |text| {
        while !within(text, lines.next_line()).await.unwrap().unwrap().contains(text) {}
    };
    prints("ready").await;
    gateway.admin().steer("disable", "a", WAIT).await;
    prints("a: disabled; off for everyone").await;
    gateway.stop().await;
    assert_eq!(within("its end", child.wait()).await.unwrap().code(), Some(1));
}
