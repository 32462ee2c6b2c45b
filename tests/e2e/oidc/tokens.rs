//! The issuer's access tokens.

use aws_lc_rs::hmac;
use futures_util::future::join_all;
use serde_json::json;
use testkit::{ALICE, HANDSHAKE, Issuer, eventually};

use super::{BY_DOMAIN, Team};

#[tokio::test]
async fn a_token_counts_only_if_every_check_holds() {
    let team = Team::start(&format!("{BY_DOMAIN}\naudiences = ['api://gateway']")).await;
    let other_audience = team.token(json!({"aud": ["other", "api://gateway"]}));
    team.expect(&team.token(json!({})), 200, "mcp__a__echo").await;
    team.expect(&other_audience, 200, "mcp__a__echo").await;
    for (changes, why) in [
        (json!({"aud": "https://other.example/mcp"}), "another audience"),
        (json!({"aud": team.gateway.url("/mcp/lean")}), "another audience"),
        (json!({"aud": "gateway"}), "another audience"),
        (json!({"aud": null}), "lacks"),
        (json!({"exp": null}), "lacks"),
        (json!({"sub": null}), "lacks"),
        (json!({"sub": ""}), "subject is empty"),
        (json!({"exp": Issuer::now() - 1}), "expired"),
        (json!({"nbf": Issuer::now() + 300}), "has not come"),
        (json!({"iss": format!("{}/", team.issuer.url)}), "another issuer"),
        (json!({"cnf": {"jkt": "x"}}), "bound to a key"),
    ] {
        team.expect(&team.token(changes), 401, why).await;
    }

    let claims = team.claims(json!({}));
    let with_public_key = |key: &[u8], message: &[u8]| {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), message).as_ref().to_vec()
    };
    team.expect(&team.issuer.forged(&claims, "none", |_, _| vec![]), 401, "not a signed").await;
    team.expect(&team.issuer.forged(&claims, "HS256", with_public_key), 401, "shared secret").await;
    let lookalike = Issuer::default().token(&team.claims(json!({"iss": team.issuer.url})));
    team.expect(&lookalike, 401, "none of the issuer's keys").await;
    assert_eq!(team.issuer.key_fetches(), 1);

    team.reload(BY_DOMAIN).await;
    team.expect(&other_audience, 401, "another audience").await;
}

#[tokio::test]
async fn a_token_that_was_seen_still_expires_and_its_successor_keeps_the_session() {
    let team = Team::start(BY_DOMAIN).await;
    let short = team.token(json!({"exp": Issuer::now() + 4}));
    let mut client = team.gateway.client(&short, HANDSHAKE).await;
    eventually("the token to expire", async || team.answer(&short).await.starts_with("401")).await;
    client.key = team.token(json!({}));
    assert_eq!(client.tool_names().await, ["mcp__a__echo"]);
}

#[tokio::test]
async fn a_new_key_works_at_once_and_the_removed_one_stops() {
    let team = Team::start(BY_DOMAIN).await;
    team.expect(&team.token(json!({})), 200, "").await;
    let old: Vec<_> = (0..20).map(|n| team.token(json!({"jti": n}))).collect();
    team.issuer.rotate();
    let new: Vec<_> = (0..20).map(|n| team.token(json!({"jti": n}))).collect();
    join_all(new.iter().map(|token| team.expect(token, 200, ""))).await;
    assert_eq!(team.issuer.key_fetches(), 2);
    join_all(old.iter().map(|token| team.expect(token, 401, "none of the issuer's keys"))).await;
    // One more, if some arrive while the first is under way.
    assert!((3..=4).contains(&team.issuer.key_fetches()));
}

#[tokio::test]
async fn an_issuer_that_is_down_costs_only_those_who_need_it() {
    let team = Team::start(BY_DOMAIN).await;
    let token = team.token(json!({}));
    team.issuer.mock.go_down();
    team.expect(&token, 503, "Try again").await;
    team.expect(ALICE, 200, "").await;
    team.expect("a-mistyped-key", 401, "The key is not valid").await;
    team.issuer.mock.come_up();
    eventually("the issuer to be asked", async || team.answer(&token).await.starts_with("200"))
        .await;
    team.issuer.mock.go_down();
    team.expect(&team.token(json!({"jti": 2})), 200, "").await;
}

#[tokio::test]
async fn without_the_built_in_server_the_metadata_names_the_issuer() {
    let team = Team::start(&format!("{BY_DOMAIN}\n[auth.oauth]\nenabled = false")).await;
    let metadata = team.gateway.get("/.well-known/oauth-protected-resource/mcp").json().await;
    assert_eq!(metadata["authorization_servers"], json!([team.issuer.url]));
    team.expect(&team.token(json!({})), 200, "").await;
}
