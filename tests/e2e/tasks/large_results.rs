use serde_json::json;
use testkit::{ALICE, ERAS, HANDSHAKE, Setup, Transport};

use super::{App, JOB, Jobs};
use crate::large_results::{LEAN, at, lines, of_text, onward, parts};

#[tokio::test]
async fn a_tasks_result_is_cut_and_kept_once() {
    let text = lines(200);
    let script = json!({"result": of_text(&text)});
    for server in ERAS {
        let jobs = Jobs::new(Transport::Http, server);
        let gateway = Setup::new().server("a", &jobs.mock).table(LEAN).start().await;
        for era in ERAS {
            let mut app = App::new(&gateway, ALICE, era).await;
            app.client.url = gateway.url("/mcp/lean");
            let id = app.start(script.clone()).await;
            let result = &app.end(&id).await["result"];
            assert_eq!(parts(&app.client, result).await.concat(), text);
            assert_eq!(onward(&app.end(&id).await["result"]), onward(result));
        }
        let unaware = at(&gateway, "lean", ALICE, HANDSHAKE).await;
        let reply = unaware.call(JOB, &script).await;
        assert_eq!(parts(&unaware, reply.result()).await.concat(), text);
    }
}
