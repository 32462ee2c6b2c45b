//! Who gets in, and as whom.

use serde_json::json;
use testkit::{HANDSHAKE, Issuer, STATELESS};

use super::{BY_DOMAIN, Team};

#[tokio::test]
async fn only_those_whom_the_operator_names_get_in() {
    let named = "users = ['Bo@other.example']\ngroups = ['eng']\nadmins = ['group:ops']";
    let team = Team::start(&format!("{BY_DOMAIN}\n{named}")).await;
    let cases = [
        (json!({"email": "bo@other.example", "email_verified": false}), 403, "verified e-mail"),
        (json!({"email_verified": null}), 403, "verified e-mail"),
        (json!({"email": "x@notexample.com"}), 403, "oidc:x@notexample.com is not among"),
        (json!({"email": "x@example.com@other.example"}), 403, "not among"),
        (json!({"groups": {"eng": true}}), 403, "list in `groups`"),
        (json!({"_claim_names": {"groups": "src1"}}), 403, "list in `groups`"),
        (json!({}), 200, ""),
        (json!({"email": "bo@other.example"}), 200, ""),
        (json!({"email": "cy@other.example", "groups": "eng"}), 200, ""),
        (json!({"email": "di@other.example", "groups": ["ops"]}), 200, ""),
    ];
    for (subject, (changes, status, why)) in cases.into_iter().enumerate() {
        let changes = Issuer::with(changes, &json!({"sub": subject.to_string()}));
        team.expect(&team.token(changes), status, why).await;
    }
}

#[tokio::test]
async fn a_name_stays_with_its_first_subject_across_a_restart() {
    let rule = "[[policy.rules]]\nusers = ['oidc:ann@example.com']\naction = 'allow'";
    let mut team = Team::start(&format!("{BY_DOMAIN}\n[policy]\ndefault = 'deny'\n{rule}")).await;
    team.expect(&team.token(json!({})), 200, "mcp__a__echo").await;
    team.gateway = team.gateway.restart().await;
    team.expect(&team.token(json!({"sub": "2"})), 200, r#""tools":[]"#).await;
    team.expect(&team.token(json!({"email": "lee@example.com"})), 200, "mcp__a__echo").await;
    team.reload("users = ['ann@example.com']").await;
    team.expect(&team.token(json!({"sub": "2"})), 403, "oidc:ann@example.com~2 is not").await;
}

#[tokio::test]
async fn a_person_is_not_the_keys_user_of_the_same_name() {
    let team = Team::start("name_claim = 'sub'\nusers = ['alice']").await;
    let token = team.token(json!({"sub": "alice"}));
    let mut client = team.gateway.client(&token, HANDSHAKE).await;
    client.call("mcp__a__echo", "{}").await.result();
    let has_row = async || {
        team.gateway.admin().get("/audit").await.to_string().contains(r#""user":"oidc:alice""#)
    };
    testkit::eventually("the audit row", has_row).await;
    client.key = testkit::ALICE.into();
    assert_eq!(client.prepare("tools/list", "{}").send().await.status, 404);
    let minting = team.gateway.admin().prepare_post("/keys", json!({"user": "oidc:alice"}));
    assert_eq!(minting.refusal().await, "400 bad_request");
    assert_eq!(team.gateway.api(&token).prepare_post("/keys", "{}").send().await.status, 401);
}

#[tokio::test]
async fn the_newest_groups_count_in_rules_and_on_open_streams() {
    let rule = "[[policy.rules]]\ngroups = ['interns']\naction = 'deny'";
    let team = Team::start(&format!("{BY_DOMAIN}\ngroups_claim = 'realm.roles'\n{rule}")).await;
    let earlier = |jti| team.token(json!({"iat": Issuer::now() - 60, "jti": jti}));
    let client = team.gateway.client(&earlier(1), STATELESS).await;
    let mut stream = client.changes().await;
    assert_eq!(client.tool_names().await, ["mcp__a__echo"]);
    team.expect(&team.token(json!({"realm": {"roles": ["interns"]}})), 200, r#""tools":[]"#).await;
    stream.expect("notifications/tools/list_changed").await;
    assert!(client.tool_names().await.is_empty());
    team.expect(&earlier(2), 200, r#""tools":[]"#).await;
}

#[tokio::test]
async fn a_reload_ends_the_streams_of_those_it_shuts_out() {
    let team = Team::start(BY_DOMAIN).await;
    let (ann, bo) =
        (team.token(json!({})), team.token(json!({"sub": "2", "email": "bo@example.com"})));
    let mut stream = team.gateway.client(&ann, HANDSHAKE).await.changes().await;
    team.reload("users = ['oidc:bo@example.com']").await;
    stream.text().await;
    team.expect(&ann, 403, "not among").await;
    team.expect(&bo, 200, "").await;
}

#[tokio::test]
async fn a_token_without_the_address_is_refused_and_shuts_out_no_other_app() {
    let team = Team::start(BY_DOMAIN).await;
    let whole = team.token(json!({"iat": Issuer::now() - 60}));
    team.expect(&whole, 200, "").await;
    for silent in [json!({"email": null}), json!({"email_verified": null})] {
        team.expect(&team.token(silent), 403, "verified e-mail").await;
        team.expect(&whole, 200, "").await;
    }
    team.expect(&team.token(json!({"email": "ann@other.example"})), 403, "not among").await;
    team.expect(&whole, 403, "not among").await;
}
