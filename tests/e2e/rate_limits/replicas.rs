//! Limits that two replicas share. A stateless HTTP server's calls run wherever they arrive.

use testkit::{ALICE, BOB, Gate, Gateway, Mock, Postgres, STATELESS, Setup, Signal, eventually};

use super::{limit, passes};
use crate::assert_mentions;

async fn replica(postgres: &Postgres, mock: &Mock, limits: &[&str]) -> Gateway {
    let setup = Setup::new().setting(&postgres.toml()).server("a", mock);
    limits.iter().fold(setup, |setup, settings| setup.table(&limit(settings))).start().await
}

fn server(gate: &Gate) -> Mock {
    let gate = gate.clone();
    Mock::http(STATELESS).tool("slow", move |call| {
        let opened = gate.opened();
        async move {
            opened.await;
            call.echo()
        }
    })
}

/// What a refusal says of the wait, which uses up nothing.
async fn is_told(gateway: &Gateway, wait: &str) -> bool {
    let reply = gateway.client(ALICE, STATELESS).await.call("mcp__a__echo", "{}").await;
    reply.failure().contains(wait)
}

#[tokio::test]
async fn a_rate_is_spent_once_for_all_replicas_and_an_excess_is_owed() {
    let (postgres, mock) = (Postgres::start(), Mock::http(STATELESS));
    let start = || replica(&postgres, &mock, &["rate = '24/day'\nburst = 2"]);
    let (one, two) = tokio::join!(start(), start());
    // Each spends the whole burst, unaware of the other.
    let clients = [one.client(ALICE, STATELESS).await, two.client(ALICE, STATELESS).await];
    postgres.stop();
    for (gateway, alice) in [&one, &two].into_iter().zip(&clients) {
        gateway.logs(&["rate limits count only this replica's calls"]).await;
        assert!(passes(alice, "a", "echo").await && passes(alice, "a", "echo").await);
        assert!(is_told(gateway, "Retry in").await);
    }
    postgres.resume();
    for gateway in [&one, &two] {
        eventually("a debt of four calls", async || is_told(gateway, "Retry in 2h 5").await).await;
    }

    // A stop writes the last calls, and a start reads them.
    let bob = one.client(BOB, STATELESS).await;
    assert!(passes(&bob, "a", "echo").await);
    let one = one.restart().await;
    let bob = one.client(BOB, STATELESS).await;
    assert!(passes(&bob, "a", "echo").await && !passes(&bob, "a", "echo").await);
    assert_eq!(mock.calls().len(), 6);
}

#[tokio::test]
async fn a_place_in_flight_is_taken_on_all_replicas_until_its_call_ends_or_its_replica_dies() {
    let (postgres, gate) = (Postgres::start(), Gate::new());
    let mock = server(&gate);
    let start = || replica(&postgres, &mock, &["concurrent = 1\nper = 'server'"]);
    let (one, two) = tokio::join!(start(), start());
    let (alice, bob) = (one.client(ALICE, STATELESS).await, two.client(BOB, STATELESS).await);
    let slow_calls =
        || mock.calls().iter().filter(|it| it.header("mcp-name") == Some("slow")).count();

    for (count, dies) in [(1, false), (2, true)] {
        let slow = tokio::spawn(alice.call("mcp__a__slow", "{}"));
        eventually("the slow call", async || slow_calls() == count).await;
        eventually("no free place", async || !passes(&bob, "a", "echo").await).await;
        assert_mentions(&bob.call("mcp__a__echo", "{}").await.failure(), &["1 call at a time"]);
        if dies {
            one.signal(Signal::KILL);
        }
        slow.abort();
        eventually("a free place", async || passes(&bob, "a", "echo").await).await;
    }
    assert!(!one.log().contains("count only"), "every round succeeded");
}
