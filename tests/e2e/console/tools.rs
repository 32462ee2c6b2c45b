use super::*;

fn described() -> Mock {
    let tool =
        |name, text| json!({"name": name, "description": text, "inputSchema": {"type": "object"}});
    let tools =
        [tool("echo", "Says it\nlike a PARROT"), tool("parrot", ""), tool("drop", "parrot")];
    Mock::http(HANDSHAKE).list(List::Tools, tools)
}

async fn names(gateway: &Gateway, key: &str, query: &str) -> Vec<Value> {
    let found = gateway.api(key).get(&format!("/tools?{query}")).await;
    found["tools"].as_array().unwrap().iter().map(|tool| tool["own_name"].clone()).collect()
}

#[tokio::test]
async fn a_search_finds_names_first_and_nothing_that_rules_hide() {
    let rule = "[[policy.rules]]\ntools = ['a/drop']\nusers = ['alice']\naction = 'deny'";
    let gateway = gateway_with(&described(), rule).await;
    assert_eq!(names(&gateway, ALICE, "search=Parrot").await, ["parrot", "echo"]);
    assert_eq!(names(&gateway, BOB, "search=parrot").await, ["parrot", "drop", "echo"]);
    assert_eq!(names(&gateway, BOB, "search=saying").await, ["echo"]);
    assert_eq!(names(&gateway, BOB, "offset=1&limit=1").await, ["parrot"]);
    assert_eq!(names(&gateway, BOB, "profile=lean").await, ["echo"]);
    assert!(names(&gateway, BOB, "server=b").await.is_empty());
    for (path, refusal) in [
        ("/tools/mcp__a__drop", "404 unknown_tool"),
        ("/tools?profile=bobs", "404 unknown_profile"),
        ("/tools?limit=1001", "400 bad_request"),
        ("/tools?serch=x", "400 bad_request"),
    ] {
        assert_eq!(gateway.api(ALICE).prepare_get(path).refusal().await, refusal, "{path}");
    }
}

#[tokio::test]
async fn a_word_that_is_half_typed_finds_names_first_and_nothing_that_rules_hide() {
    let rule = "[[policy.rules]]\ntools = ['a/drop']\nusers = ['alice']\naction = 'deny'";
    let gateway = gateway_with(&described(), rule).await;
    assert_eq!(names(&gateway, BOB, "search=Parr").await, ["parrot", "echo", "drop"]);
    assert_eq!(names(&gateway, ALICE, "search=arro").await, ["parrot", "echo"]);
    assert_eq!(names(&gateway, BOB, "search=parrot+dr").await, ["drop", "parrot", "echo"]);
    assert!(names(&gateway, BOB, "search=parr&server=b").await.is_empty());
}

#[tokio::test]
async fn a_profile_with_search_costs_what_its_list_does() {
    let profile = "[search]\nmodel = false\n[profiles.few]\nmode = 'search'\nlisted = ['a/echo']";
    let gateway = gateway_with(&described(), profile).await;
    let client = crate::large_results::at(&gateway, "few", ALICE, STATELESS).await;
    let list = client.list(List::Tools).await;
    let tokens: Vec<_> = list.iter().map(|tool| tool.to_string().len().div_ceil(4)).collect();
    let server = json!({"name": "a", "tool_count": 3, "tokens": tokens[3], "switched_off": false});
    assert_eq!(
        gateway.api(ALICE).get("/offer?profile=few").await,
        json!({"servers": [server], "listed_count": 4, "tokens": tokens.iter().sum::<usize>()})
    );
}

#[tokio::test]
async fn a_server_costs_a_token_for_four_bytes_until_it_is_switched_off() {
    let gateway = gateway_with(&described(), "").await;
    let alice = gateway.api(ALICE);
    let definition = &alice.get(&format!("/tools/{ECHO}")).await["definition"];
    assert_eq!(definition["description"], "Says it\nlike a PARROT");
    let tokens = definition.to_string().len().div_ceil(4);
    let offer = |count, tokens, off| json!([{"name": "a", "tool_count": count, "tokens": tokens, "switched_off": off}]);
    assert_eq!(alice.get("/offer?profile=lean").await["servers"], offer(1, tokens, false));
    alice.steer("disable", "a", json!({"scope": "me"})).await;
    assert_eq!(alice.get("/offer").await["servers"], offer(0, 0, true));
    assert_eq!(gateway.api(BOB).get("/offer").await["servers"][0]["tool_count"], 3);
}

#[tokio::test]
async fn a_confined_key_sees_and_calls_only_in_its_profiles() {
    let gateway = gateway_with(&described(), "").await;
    let all = gateway.api(ALICE).get("/profiles").await;
    assert_eq!(all, json!({"confined": false, "profiles": ["lean"]}));
    let minted = gateway.api(BOB).post("/keys", json!({"profiles": ["lean"]})).await;
    let key = minted["key"].as_str().unwrap();
    let api = gateway.api(key);
    assert_eq!(api.get("/profiles").await, json!({"confined": true, "profiles": ["lean"]}));
    assert_eq!(names(&gateway, key, "profile=lean").await, ["echo"]);
    for path in ["/tools", "/tools/mcp__a__echo", "/offer", "/setup", "/tools?profile=bobs"] {
        assert_eq!(api.prepare_get(path).refusal().await, "403 confined", "{path}");
    }
    let call = |profile| json!({"profile": profile, "name": ECHO, "arguments": {}});
    assert_eq!(api.prepare_post("/call", call(None)).refusal().await, "403 confined");
    assert!(api.post("/call", call(Some("lean"))).await["result"].is_object());
}
