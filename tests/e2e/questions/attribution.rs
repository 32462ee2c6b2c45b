//! A question never reaches the wrong client.

use testkit::{BOB, Gate, Transport};

use super::*;

const SHARED: &str = "share = \"everyone\"";

/// Adds `wait`, which ends when the gate opens, and `late`, which asks only then.
fn gated(mock: &Mock, gate: &Gate) -> Mock {
    let (for_wait, for_late) = (gate.clone(), gate.clone());
    let mock = asking(mock).tool("wait", move |_| {
        let opened = for_wait.opened();
        async move {
            opened.await;
            Reply::text("done")
        }
    });
    mock.tool("late", move |call| {
        let opened = for_late.opened();
        async move {
            opened.await;
            Ok(Reply::text(call.ask("q", ELICIT, form()["params"].clone()).await?))
        }
    })
}

#[tokio::test]
async fn with_two_clients_waiting_only_an_http_stream_attributes_a_question() {
    for transport in [Transport::Stdio, Transport::Sse, Transport::Http] {
        for (other, era) in
            [(BOB, HANDSHAKE), (ALICE, HANDSHAKE), (BOB, STATELESS), (ALICE, STATELESS)]
        {
            let gate = Gate::new();
            let mock = gated(&Mock::new(transport, HANDSHAKE), &gate);
            let gateway = Setup::new().server_with("a", &mock, SHARED).start().await;
            let bystander = able(&gateway, other, era).await.prepare_call("mcp__a__wait", "{}");
            let bystander = tokio::spawn(async { bystander.send().await.rest().await });
            mock.receives("tools/call").await;

            let alice = able(&gateway, ALICE, era).await;
            if transport == Transport::Http {
                assert_eq!(converse(&alice, ASK, &[form()]).await.1, [form()]);
            } else {
                assert_refused(&alice, ASK, form()).await;
            }
            gate.open();
            assert_eq!(bystander.await.unwrap()[0].text(), "done");
        }
    }
}

#[tokio::test]
async fn a_cancelled_calls_question_does_not_reach_the_next_client() {
    for next in [BOB, ALICE] {
        let gate = Gate::new();
        let mock = gated(&Mock::stdio(HANDSHAKE), &gate).tool("hang", |call| call.hang());
        let gateway = Setup::new().server_with("a", &mock, SHARED).start().await;
        let alice = able(&gateway, ALICE, HANDSHAKE).await;
        let late = alice.post(alice.envelope(77, "tools/call", params("mcp__a__late", &[])));
        let _late = tokio::spawn(late.send());
        mock.receives("tools/call").await;
        alice.notify("notifications/cancelled", r#"{"requestId":77}"#).await;
        mock.receives("notifications/cancelled").await;

        let next = able(&gateway, next, HANDSHAKE).await.prepare_call("mcp__a__hang", "{}");
        let _next = tokio::spawn(next.send());
        mock.received.nth(1, "the next call", |call| call.method() == "tools/call").await;
        gate.open();
        let refusal = mock.received.first("a refusal", |reply| reply.is_response()).await;
        assert_mentions(refusal.raw(), &["no one client's call"]);
    }
}

#[tokio::test]
async fn a_question_outlives_the_call_whose_stream_it_borrowed() {
    let (ask_now, finish) = (Gate::new(), Gate::new());
    let finished = finish.clone();
    let mock = gated(&Mock::stdio(HANDSHAKE), &ask_now).tool("other", move |call| {
        let opened = finished.opened();
        call.log("error", "started");
        async move {
            opened.await;
            call.echo()
        }
    });
    let gateway = Setup::new().server("a", &mock).start().await;
    let alice = able(&gateway, ALICE, HANDSHAKE).await;
    let late = tokio::spawn(alice.call("mcp__a__late", "{}"));
    mock.receives("tools/call").await;
    let mut other = alice.prepare_call("mcp__a__other", "{}").send().await;
    ask_now.open();
    let asked = other.expect(ELICIT).await;
    finish.open();
    other.reply().await;

    alice.answer(&asked, answer_to(&asked)).await;
    assert_eq!(answers(&late.await.unwrap()), answer_to(&asked));
}

#[tokio::test]
async fn only_the_client_that_was_asked_can_answer_or_hears_of_completion() {
    let mock = asking(&Mock::stdio(HANDSHAKE));
    let gateway = Setup::new().server_with("a", &mock, SHARED).start().await;
    let (alice, bob) =
        (able(&gateway, ALICE, HANDSHAKE).await, able(&gateway, BOB, HANDSHAKE).await);
    let (mut hers, mut his) = (alice.changes().await, bob.changes().await);
    let mut visit = question(ELICIT, visit());
    visit["params"]["elicitationId"] = "hers".into();
    let mut call = alice.prepare("tools/call", params(ASK, &[visit])).send().await;
    let asked = call.expect(ELICIT).await;
    bob.answer(&asked, r#"{"action":"decline"}"#).await;
    alice.answer(&asked, r#"{"action":"accept"}"#).await;
    assert_eq!(answers(&call.reply().await)[0]["action"], "accept");

    mock.notify("notifications/elicitation/complete", r#"{"elicitationId":"hers"}"#);
    hers.expect("notifications/elicitation/complete").await;
    mock.tools(["new"]).announce(testkit::List::Tools);
    assert_eq!(his.next().await.unwrap().method(), "notifications/tools/list_changed");
}

#[tokio::test]
async fn cancelling_a_call_refuses_its_open_question() {
    let mock = asking(&Mock::stdio(HANDSHAKE));
    let gateway = Setup::new().server("a", &mock).start().await;
    let alice = able(&gateway, ALICE, HANDSHAKE).await;
    let mut call =
        alice.post(alice.envelope(77, "tools/call", params(ASK, &[form()]))).send().await;
    call.expect(ELICIT).await;
    alice.notify("notifications/cancelled", r#"{"requestId":77}"#).await;
    let refusal = mock.received.first("a refusal", |reply| reply.is_response()).await;
    assert_eq!(refusal.error_code(), -32603);
}
