//! Tokens that say nothing of groups.

use serde_json::{Value, json};
use testkit::{Browser, Issuer, STATELESS};

use super::{BY_DOMAIN, Team, ann};

const NO_TOOLS: &str = r#""tools":[]"#;
const TOOLS: &str = "mcp__a__echo";

async fn denying_interns() -> Team {
    Team::start(&format!("{BY_DOMAIN}\n[[policy.rules]]\ngroups = ['interns']\naction = 'deny'"))
        .await
}

fn intern(hours_ago: i64) -> Value {
    json!({"groups": ["interns"], "iat": Issuer::now() as i64 - hours_ago * 3600})
}

#[tokio::test]
async fn an_access_token_without_the_claim_keeps_the_groups_and_an_empty_list_clears_them() {
    let team = denying_interns().await;
    team.expect(&team.token(intern(1)), 200, NO_TOOLS).await;
    team.expect(&team.token(json!({})), 200, NO_TOOLS).await;
    team.expect(&team.token(json!({"groups": []})), 200, TOOLS).await;
}

#[tokio::test]
async fn a_sign_in_without_the_claim_clears_the_groups() {
    let team = denying_interns().await;
    let token = team.token(intern(1));
    team.expect(&token, 200, NO_TOOLS).await;
    team.sign_in(&Browser::new(), ann(json!({})), ann(json!({}))).await;
    team.expect(&token, 200, TOOLS).await;
}

#[tokio::test]
async fn tokens_without_the_claim_keep_the_groups_only_for_max_age() {
    let team = denying_interns().await;
    team.expect(&team.token(intern(2)), 200, NO_TOOLS).await;
    team.expect(&team.token(json!({"jti": 1})), 200, NO_TOOLS).await;
    let rule = "[[policy.rules]]\ngroups = ['interns']\naction = 'deny'";
    team.reload(&format!("{BY_DOMAIN}\nmax_age = '1h'\n{rule}")).await;
    team.expect(&team.token(json!({"jti": 2})), 200, TOOLS).await;
}

#[tokio::test]
async fn groups_that_were_named_again_are_still_fresh_after_a_restart() {
    let mut team = denying_interns().await;
    for hours_ago in [30, 1] {
        team.expect(&team.token(intern(hours_ago)), 200, NO_TOOLS).await;
    }
    team.gateway = team.gateway.restart().await;
    team.expect(&team.token(json!({})), 200, NO_TOOLS).await;
}

#[tokio::test]
async fn a_token_without_the_group_that_lets_in_is_refused_and_shuts_out_no_other_app() {
    let team = Team::start("groups = ['interns']").await;
    let whole = team.token(intern(1));
    team.expect(&whole, 200, TOOLS).await;
    team.expect(&team.token(json!({})), 403, "list in `groups`").await;
    team.expect(&whole, 200, TOOLS).await;
}

#[tokio::test]
async fn a_token_without_the_claim_gains_nothing_by_the_groups_and_takes_none_from_other_apps() {
    let rule = "[[policy.rules]]\ngroups = ['interns']\naction = 'allow'";
    let team = Team::start(&format!(
        "{BY_DOMAIN}\naudiences = ['any']\n[policy]\ndefault = 'deny'\n{rule}\n[profiles.own]\ngroups = ['interns']"
    ))
    .await;
    let whole = team.token(Issuer::with(intern(1), &json!({"aud": "any"})));
    let silent = team.token(json!({"aud": "any"}));
    for (token, tools, status) in
        [(&whole, TOOLS, 200), (&silent, NO_TOOLS, 403), (&whole, TOOLS, 200)]
    {
        team.expect(token, 200, tools).await;
        let client = testkit::Client::new(&team.gateway.url("/mcp/own"), token, STATELESS);
        assert_eq!(client.prepare("tools/list", "{}").send().await.status, status);
    }
}

#[tokio::test]
async fn a_token_without_the_claim_is_refused_once_a_group_may_both_give_and_take() {
    let team = denying_interns().await;
    let (whole, silent) = (team.token(intern(1)), team.token(json!({})));
    for token in [&whole, &silent] {
        team.expect(token, 200, NO_TOOLS).await;
    }
    for rules in [
        "groups = ['interns']\naction = 'ask'",
        "when = '\"interns\" in groups'\naction = 'deny'",
        "groups = ['interns']\naction = 'allow'\n[[policy.limits]]\ngroups = ['interns']\nconcurrent = 1",
    ] {
        team.reload(&format!("{BY_DOMAIN}\n[[policy.rules]]\n{rules}")).await;
        team.expect(&silent, 403, "list in `groups`").await;
        team.expect(&whole, 200, TOOLS).await;
    }
}
