//! Who gets in: keys, `Host` and `Origin`.

use testkit::{ALICE, ERAS, HANDSHAKE, Mock, STATELESS, Setup};

use crate::assert_mentions;

#[tokio::test]
async fn without_a_valid_key_nothing_reaches_a_server() {
    let mock = Mock::stdio(HANDSHAKE);
    let gateway = Setup::new().server("a", &mock).start().await;
    for era in ERAS {
        let alice = gateway.client(ALICE, era).await;
        let call = alice.prepare_call("mcp__a__echo", "{}");
        for request in [alice.opening(), call, alice.http("GET"), alice.http("DELETE")] {
            for refused in [
                request.clone().without("authorization"),
                request.clone().key(""),
                request.clone().key(&ALICE[..ALICE.len() - 1]),
                request.clone().key(&format!("{ALICE}0")),
                request.header("authorization", &format!("Basic {ALICE}")),
            ] {
                let response = refused.clone().send().await;
                assert_eq!(response.status, 401, "{refused:?}");
                assert_mentions(response.header("www-authenticate").unwrap(), &["Bearer"]);
            }
        }
    }
    assert!(mock.calls().is_empty());
    assert!(!gateway.log().contains(&ALICE[..20]), "a key is in the log");
}

#[tokio::test]
async fn the_first_start_mints_two_keys_and_prints_them_once() {
    let gateway = Setup::new().without_keys().start().await;
    let status = async |gateway: &testkit::Gateway, key: &str| {
        gateway.unconnected(key, STATELESS).opening().send().await.status
    };
    assert_eq!(status(&gateway, "").await, 401);
    let mut keys = Vec::new();
    for label in ["Admin key:", "App key:"] {
        keys.push(crate::printed(&gateway, label).await);
    }
    assert_ne!(keys[0], keys[1]);

    let gateway = gateway.restart().await;
    for key in &keys {
        assert_eq!(status(&gateway, key).await, 200);
        assert!(!gateway.log().contains(key), "a key was printed again");
    }
}

#[tokio::test]
async fn anonymous_access_works_on_loopback_and_is_refused_elsewhere() {
    let setup = Setup::new().without_keys().table("[auth]\nanonymous = true");
    let gateway = setup.start().await;
    let opening = gateway.unconnected("", STATELESS).opening().without("authorization");
    assert_eq!(opening.send().await.status, 200);
    assert_mentions(&setup.env("TRUNKLINE_LISTEN", "0.0.0.0:0").refusal().await, &["anonymous"]);
}

#[tokio::test]
async fn only_loopback_and_the_public_url_pass_as_host_or_origin() {
    let gateway = Setup::new().setting("public_url = 'https://mcp.example.com'").start().await;
    let own_origin = gateway.url("");
    for era in ERAS {
        for (header, value, status) in [
            ("host", "localhost:8808", 200),
            ("host", "mcp.example.com", 200),
            ("host", "MCP.example.com:443", 200),
            ("host", "other.example", 403),
            ("host", "mcp.example.com.other.example", 403),
            ("host", "localhost.other.example", 403),
            ("origin", &own_origin, 200),
            ("origin", "https://mcp.example.com", 200),
            ("origin", "https://other.example", 403),
            ("origin", "https://mcp.example.com.other.example", 403),
            ("origin", "null", 403),
        ] {
            let opening = gateway.unconnected(ALICE, era).opening();
            let mut response = opening.header(header, value).send().await;
            assert_eq!(response.status, status, "{header}: {value}");
            if (header, status) == ("host", 403) {
                assert_mentions(&response.text().await, &["public_url"]);
            }
        }
    }
}
