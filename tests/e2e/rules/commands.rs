//! `policy explain`, and what `check` says of rules and profiles.

use serde_json::{Value, json};
use testkit::{BOB, HANDSHAKE, List, Mock, Setup};

use super::{NOT_MAIN, PUSH, ruled};
use crate::assert_mentions;

#[tokio::test]
async fn explain_says_the_same_with_a_gateway_and_without() {
    let schema = json!({"type": "object", "properties": {"branch": {"type": "string"}}});
    let git = Mock::http(HANDSHAKE).tools(["wipe"]);
    git.add(List::Tools, json!({"name": "push", "inputSchema": schema}));
    let numbered = "tools = ['git/push']\nwhen = 'args.branch == \"7\"'\naction = 'ask'";
    let rules = [NOT_MAIN, numbered, "groups = ['eng']\ntools = ['git/wipe']\naction = 'deny'"];
    let setup = ruled(Setup::new().server("git", &git), &rules)
        .table("[profiles.ship]\ntools = ['git/push']\ngroups = ['eng']")
        .table(
            "[profiles.ship.overrides.'git/push']\nname = 'go'\narguments = { branch = 'main' }",
        );
    let gateway = setup.start().await;
    let line = 1 + setup.text().lines().position(|line| line.contains(r#""deny""#)).unwrap();
    let place = format!("gateway.toml:{line})");
    let config = setup.path("gateway.toml");
    for (words, expected) in [
        (&format!("bob {PUSH} branch=main")[..], &["deny: ", "protect main", &place][..]),
        ("bob git/push branch=dev", &["allow: ", "policy.default", PUSH]),
        ("bob git/push branch=7", &["ask: ", "rule 2"]),
        ("bob git/push", &["deny: ", r#"no "branch""#]),
        ("alice git/wipe", &["hidden: ", "rule 3", "in eng"]),
        ("alice git/wipe --groups=", &["allow: "]),
        ("carol mcp__git__wipe --groups ops,eng", &["hidden: ", "rule 3"]),
        ("alice go branch=dev --profile ship", &["deny: ", "protect main", "fixed"]),
        ("alice git/wipe --profile ship", &["hidden: the profile does not offer"]),
        ("bob go --profile ship", &["hidden: the user may not use"]),
        ("bob git/pull", &["no running server has"]),
        ("bob go --profile nope", &["no profile named"]),
    ] {
        for source in [&[][..], &["--config", config.to_str().unwrap()]] {
            let args = [&["policy", "explain"], &words.split(' ').collect::<Vec<_>>()[..], source];
            let output = gateway.run(&args.concat()).await;
            assert_mentions(&(output.stdout + &output.stderr), expected);
        }
    }
    let asked = json!({"user": "bob", "tool": PUSH});
    assert_eq!(gateway.api(BOB).prepare_post("/policy/explain", asked).send().await.status, 403);
    assert!(git.calls().is_empty());
}

#[tokio::test]
async fn check_warns_of_what_matches_nothing_or_never_decides() {
    let git = Mock::http(HANDSHAKE).tools(["push", "pull", "status"]);
    let setup = Setup::new().server("git", &git).server_with("off", &git, "enabled = false");
    let rules = [
        "tools = ['git/push', 'git/psuh', 'off/any']\ngroups = ['eng']\naction = 'allow'",
        "tools = ['git/pull']\nservers = ['gti']\naction = 'allow'",
        "tools = ['git/pu*']\ngroups = ['eng']\naction = 'deny'",
        "tools = ['git/status']\nwhen = 'has(args.x)'\naction = 'deny'",
        "tools = ['git/status', 'git/push']\naction = 'deny'",
        "tools = ['off/other']\ngroups = ['eng']\naction = 'deny'",
    ];
    let setup = ruled(setup, &rules)
        .table("[profiles.p]\ntools = ['git/push', 'nope/*']")
        .table("[profiles.p.overrides]\n'git/gone' = {}\n'git/pull' = {}\n'off/x' = {}")
        .table("'git/push' = { arguments = { remot = 'origin' } }")
        .table("[profiles.safe]\nservers = ['git']\nread_only = true");
    setup.save();
    let output = setup.run(&["check", "--json"]).await;
    assert_eq!(output.code, Some(0), "{output:?}");
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    let expected = [
        ["rule 1", r#""git/psuh" matches no tool"#],
        ["rule 2", r#""gti" matches no server"#],
        ["rule 3", "shadowed by rule 1, rule 2"],
        ["profile p", r#""nope/*" matches no tool"#],
        ["git/gone", "matches no tool"],
        ["git/pull", "does not offer"],
        ["git/push", "remot"],
        ["profile safe", "trusted"],
    ];
    let messages = crate::resources::each(&report["findings"], "message");
    assert_eq!(messages.len(), expected.len(), "{messages:#?}");
    messages.iter().zip(expected).for_each(|(message, parts)| assert_mentions(message, &parts));
}
