use super::*;

#[tokio::test]
async fn the_list_has_the_gateways_tools_and_those_that_are_kept() {
    let rival = Mock::http(HANDSHAKE).tools(OWN);
    let setup = lexical(&git(HANDSHAKE), "listed = ['git/status']");
    let gateway = setup.server_with("rival", &rival, "prefix = false").start().await;
    for era in ERAS {
        let client = lean(&gateway, ALICE, era).await;
        assert_eq!(found(&client, json!({"query": "upload a commit"})).await, [PUSH]);
        assert_eq!(client.tool_names().await, [&OWN[..], &[STATUS]].concat());
        let tools = client.list(List::Tools).await;
        assert_mentions(tools[0]["description"].as_str().unwrap(), &["git, rival"]);
        assert!(tools[1].get("annotations").is_none());
        assert_eq!(tools[2]["annotations"]["readOnlyHint"], true);
        let theirs = found(&client, json!({"query": "tool", "server": "rival", "limit": 2})).await;
        assert_eq!(theirs.len(), 2);
        assert!(theirs.iter().all(|name| !OWN.contains(&name.as_str().unwrap())));
    }
    assert!(rival.calls().is_empty());
}

#[tokio::test]
async fn a_match_comes_with_what_a_call_needs() {
    let gateway = lexical(&git(HANDSHAKE), "").start().await;
    let client = lean(&gateway, ALICE, STATELESS).await;
    let reply = client.call("find_tools", json!({"query": "push"})).await;
    let text =
        "mcp__git__push(branch*: string)\n  Uploads commits to a remote\n  branch: Which one";
    assert_eq!(reply.text(), text);
    assert_eq!(
        reply.result()["structuredContent"]["tools"][0]["inputSchema"]["required"][0],
        "branch"
    );
    for wrong in [json!({}), json!({"query": "a", "limit": 0}), json!({"query": "a".repeat(2001)})]
    {
        assert_mentions(&client.call("find_tools", wrong).await.failure(), &["find_tools(query*"]);
    }
}

#[tokio::test]
async fn a_hidden_tool_is_neither_found_nor_suggested_nor_callable() {
    let (git, rule) = (git(HANDSHAKE), "tools = ['git/push']\nusers = ['alice']\naction = 'deny'");
    let gateway = lexical(&git, "[[policy.rules]]").table(rule).start().await;
    let (alice, bob) =
        (lean(&gateway, ALICE, STATELESS).await, lean(&gateway, BOB, STATELESS).await);
    for query in ["push", PUSH] {
        assert_eq!(found(&bob, json!({"query": query})).await[0], PUSH);
        assert!(!found(&alice, json!({"query": query})).await.contains(&PUSH.into()));
    }
    for typo in ["mcp__git__psh", "push"] {
        assert!(bob.call("call_tool", json!({"name": typo})).await.failure().contains(PUSH));
        assert!(!alice.call("call_tool", json!({"name": typo})).await.failure().contains(PUSH));
    }
    let refusal = alice.call("call_tool", json!({"name": PUSH})).await.failure();
    assert!(refusal.starts_with("Unknown tool") && !refusal.contains("branch"), "{refusal}");
    assert!(git.calls().is_empty());
}

#[tokio::test]
async fn the_commands_search_too_and_say_how() {
    let git = git(HANDSHAKE);
    let gateway = lexical(&git, "").start().await;
    let shell = Setup::new().env("TRUNKLINE_URL", gateway.url("")).env("TRUNKLINE_KEY", ALICE);
    let entry = "push(branch*: string)\n    Uploads commits\n";
    let printed = shell.run(&["tools", "upload", "commit", "--profile", "lean"]).await;
    assert_eq!(printed.stdout, format!("mcp__git__{entry}"), "{printed:?}");
    assert_eq!(shell.run(&["tools", "upload", "--url", &git.url()]).await.stdout, entry);
    // Only the schema says that this is text, and that it goes in a header too.
    let printed = shell.run(&["call", PUSH, "branch=12", "--profile", "lean"]).await;
    assert_eq!(printed.stdout, "12\n", "{printed:?}");
    let wrapped = ["call", "call_tool", "name=mcp__git__push", "arguments=1", "--profile", "lean"];
    let printed = shell.run(&wrapped).await;
    assert!(printed.stdout.contains("push(branch*") && printed.stderr.is_empty(), "{printed:?}");
    assert_mentions(&shell.run(&["servers"]).await.stdout, &["Search is lexical"]);
}

#[tokio::test]
async fn the_text_has_the_schemas_that_an_argument_refers_to() {
    let schema = r##"{"type":"object","properties":{"pet":{"anyOf":[{"$ref":"#/$defs/Pet"},{"type":"null"}]}},"$defs":{
        "Unused":{"type":"string"},
        "Collar":{"properties":{"size":{"type":"integer"}}},
        "Pet":{"properties":{"collar":{"$ref":"#/$defs/Collar"},"mother":{"$ref":"#/$defs/Pet"}}}
    }}"##;
    let git =
        git(HANDSHAKE).add(List::Tools, format!(r#"{{"name":"adopt","inputSchema":{schema}}}"#));
    let gateway = lexical(&git, "").start().await;
    let client = lean(&gateway, ALICE, STATELESS).await;
    let text = client.call("find_tools", json!({"query": "adopt"})).await.text();
    let lines: Vec<_> = text.lines().skip(1).map(|it| it.split_once(": ").unwrap().0).collect();
    assert_eq!(lines, ["  pet", "  #/$defs/Pet", "  #/$defs/Collar"]);
    assert_mentions(&text, &[r#""size":{"type":"integer"}"#]);
}

#[tokio::test]
async fn a_long_description_is_whole_when_its_tool_is_asked_for_by_name() {
    let mut tool = read_only("think");
    tool["description"] = format!("{}finally", "step ".repeat(200)).into();
    let gateway = lexical(&git(HANDSHAKE).add(List::Tools, tool), "").start().await;
    let client = lean(&gateway, ALICE, STATELESS).await;
    let text = async |query| client.call("find_tools", json!({"query": query})).await.text();
    let cut = text("think").await;
    assert!(!cut.contains("finally") && cut.ends_with("search for the tool's name."), "{cut}");
    let whole = text("mcp__git__think").await;
    assert!(whole.contains("finally") && !whole.contains("[…]"), "{whole}");
}

#[tokio::test]
async fn any_search_of_a_server_that_needs_an_account_finds_the_way_to_connect() {
    let mock = Mock::http(HANDSHAKE);
    let setup = lexical(&git(HANDSHAKE), "");
    let gateway = setup.server_with("a", &mock, crate::accounts::own_account(&mock)).start().await;
    let client = lean(&gateway, ALICE, STATELESS).await;
    assert_eq!(found(&client, json!({"query": "echo", "server": "a"})).await, ["mcp__a__connect"]);
}
