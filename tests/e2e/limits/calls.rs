//! Calls in flight. The limits nest, so each turns away only those whom it concerns.

use testkit::{ALICE, BOB, ERAS, Gate, HANDSHAKE, Mock, STATELESS, eventually};

use super::{ECHO, hold, holding, limited};
use crate::{assert_mentions, exposed};

const CALLS: [(&str, &str); 4] = [(ALICE, "a"), (ALICE, "b"), (BOB, "a"), (BOB, "b")];

/// With `setting` at 1 and Alice's call stuck on `a`, exactly the `refused` of [`CALLS`] fail.
async fn assert_turns_away(setting: &str, refused: &[(&str, &str)]) {
    let gate = Gate::new();
    let (a, b) = (holding(&gate), Mock::http(STATELESS));
    let gateway = limited(&format!("{setting} = 1")).server("a", &a).server("b", &b).start().await;
    let held = hold(&gateway.client(ALICE, HANDSHAKE).await, &a, "{}").await;
    let call = async |(key, server), era| {
        gateway.client(key, era).await.call(&exposed(server, "echo"), "{}").await
    };
    for era in ERAS {
        for attempt in CALLS {
            let reply = call(attempt, era).await;
            if refused.contains(&attempt) {
                let named = format!("limits.{setting} is 1");
                assert_mentions(&reply.failure(), &[&named, "did not run", "try again"]);
            } else {
                assert_eq!(reply.text(), "{}");
            }
        }
    }
    assert_eq!(a.calls().len() + b.calls().len(), 1 + ERAS.len() * (CALLS.len() - refused.len()));

    gate.open();
    assert_eq!(held.await.unwrap().text(), "released");
    for attempt in CALLS {
        assert_eq!(call(attempt, STATELESS).await.text(), "{}");
    }
}

#[tokio::test]
async fn a_full_gateway_turns_everyone_away() {
    assert_turns_away("calls", &CALLS).await;
}

#[tokio::test]
async fn a_stuck_server_leaves_room_for_other_servers() {
    assert_turns_away("calls_per_server", &[(ALICE, "a"), (BOB, "a")]).await;
}

#[tokio::test]
async fn a_busy_user_leaves_room_for_other_users() {
    assert_turns_away("calls_per_user", &[(ALICE, "a"), (ALICE, "b")]).await;
}

#[tokio::test]
async fn a_user_stuck_on_one_server_leaves_room_for_all_else() {
    assert_turns_away("calls_per_user_and_server", &[(ALICE, "a")]).await;
}

#[tokio::test]
async fn a_call_whose_client_has_gone_gives_its_room_back() {
    let mock = holding(&Gate::new());
    let gateway = limited("calls = 1").server("a", &mock).start().await;
    let alice = gateway.client(ALICE, STATELESS).await;
    hold(&alice, &mock, "{}").await.abort();
    eventually("room", async || alice.call(ECHO, "{}").await.result()["isError"] != true).await;
}
