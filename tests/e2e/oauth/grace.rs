//! What `refresh_grace` forgives, and what it does not.

use testkit::{ALICE, Setup};

use super::app::App;
use crate::audit::database;

pub(super) const GRACE: &str = "[auth.oauth]\nrefresh_grace = '1m'";

#[tokio::test]
async fn a_refresh_token_works_again_for_a_minute_and_then_revokes_its_successor() {
    let gateway = Setup::new().table(GRACE).start().await;
    let app = App::registered(&gateway, "/mcp").await;
    let first = app.sign_in(&gateway, ALICE).await;
    let second = app.refresh(&first).await;
    let mut database = database(&gateway).await;
    let mut age_by = async |seconds: i64| {
        let query = sqlx::query("UPDATE grants SET refreshed_at = refreshed_at - $1 * 1000");
        query.bind(seconds).execute(&mut database).await.unwrap();
    };
    age_by(30).await;
    assert_eq!(app.status(&app.refresh(&first).await).await, 200);
    assert_eq!(app.status(&second).await, 200);
    // That use did not start the minute again.
    age_by(30).await;
    assert_eq!(app.refresh(&first).await["error"], "invalid_grant");
    assert_eq!(app.status(&second).await, 401);
    assert_eq!(app.refresh(&second).await["error"], "invalid_grant");
}

#[tokio::test]
async fn a_refresh_token_has_no_grace_once_its_successor_is_used() {
    let gateway = Setup::new().table(GRACE).start().await;
    let app = App::registered(&gateway, "/mcp").await;
    let first = app.sign_in(&gateway, ALICE).await;
    let third = app.refresh(&app.refresh(&first).await).await;
    assert_eq!(app.refresh(&first).await["error"], "invalid_grant");
    assert_eq!(app.status(&third).await, 401);
}

#[tokio::test]
async fn refreshes_that_race_all_get_tokens_and_any_of_them_carries_on() {
    let gateway = Setup::new().table(GRACE).start().await;
    let app = App::registered(&gateway, "/mcp").await;
    let mut tokens = app.sign_in(&gateway, ALICE).await;
    for kept in 0..4 {
        let mut answers =
            futures_util::future::join_all((0..4).map(|_| app.refresh(&tokens))).await;
        for answer in &answers {
            assert_eq!(app.status(answer).await, 200);
        }
        tokens = answers.swap_remove(kept);
    }
}

#[tokio::test]
async fn two_holders_who_refresh_in_step_are_found_out_the_second_time() {
    let gateway = Setup::new().table(GRACE).start().await;
    let app = App::registered(&gateway, "/mcp").await;
    let first = app.sign_in(&gateway, ALICE).await;
    let (one, other) = (app.refresh(&first).await, app.refresh(&first).await);
    let next = app.refresh(&one).await;
    assert_eq!(app.status(&next).await, 200);
    assert_eq!(app.refresh(&other).await["error"], "invalid_grant");
    assert_eq!(app.status(&next).await, 401);
}
