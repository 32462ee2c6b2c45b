use testkit::{ALICE, ERAS, Postgres, STATELESS, Setup};

use crate::large_results::{LEAN, at, lines, of_text, parts, say, sayer};

#[tokio::test]
async fn a_cut_result_is_read_through_any_replica() {
    // Calls to a stateless server would otherwise run where they arrive.
    let (postgres, server) = (Postgres::start(), sayer(STATELESS));
    let setup = || Setup::new().setting(&postgres.toml()).server("a", &server).table(LEAN);
    let replicas = [setup().start().await, setup().start().await];
    for replica in &replicas {
        replica.admin().sees("the other", |status| status["replicas"]["alive"] == 2).await;
    }
    let mut count = 200;
    for era in ERAS {
        for (from, to) in [(0, 1), (1, 0)] {
            count += 1;
            let mut client = at(&replicas[from], "lean", ALICE, era).await;
            let reply = say(&client, of_text(&lines(count))).await;
            client.url = replicas[to].url("/mcp/lean");
            assert_eq!(parts(&client, reply.result()).await.concat(), lines(count));
        }
    }
}
