//! Tasks, in every pairing of eras, and for clients that know none.

mod app;
mod large_results;
mod server;

use app::App;
use serde_json::{Value, json};
use server::{EXTENSION, Jobs, RELATED};
use testkit::{
    ALICE, BOB, Client, ERAS, Gateway, HANDSHAKE, List, Mock, Reply, Revision, STATELESS, Setup,
    Transport, eventually,
};

use crate::assert_mentions;

const JOB: &str = "mcp__a__job";
const ELICIT: &str = "elicitation/create";

async fn serve(transport: Transport, era: Revision, settings: &str) -> (Gateway, Jobs) {
    let jobs = Jobs::new(transport, era);
    (Setup::new().server_with("a", &jobs.mock, settings).start().await, jobs)
}

/// Runs `check` for each era of client, in front of each kind of server.
async fn in_every_pairing(settings: &str, check: impl AsyncFn(&Gateway, &Jobs, Revision)) {
    for transport in [Transport::Stdio, Transport::Http] {
        for (client, server) in
            ERAS.into_iter().flat_map(|client| ERAS.map(|server| (client, server)))
        {
            println!("a {client} client and a {server} server over {transport:?}");
            let (gateway, jobs) = serve(transport, server, settings).await;
            check(&gateway, &jobs, client).await;
        }
    }
}

fn accept(_: &Value) -> Value {
    json!({"action": "accept", "content": {}})
}

#[tokio::test]
async fn a_task_ends_with_its_result_or_error_in_the_form_of_the_clients_era() {
    in_every_pairing("", async |gateway, jobs, era| {
        let app = App::new(gateway, ALICE, era).await;
        let id = app.start(json!({"hold": true})).await;
        app.reaches(&id, "working").await;
        jobs.release();
        app.reaches(&id, "completed").await;
        let result = &app.end(&id).await["result"];
        assert_eq!(result["content"][0]["text"], "done");
        assert_eq!(
            result["_meta"][RELATED]["taskId"],
            if app.is_stateless { Value::Null } else { id }
        );

        let id = app.start(json!({"result": {"content": [], "isError": true}})).await;
        app.reaches(&id, if app.is_stateless { "completed" } else { "failed" }).await;
        assert_eq!(app.end(&id).await["result"]["isError"], true);

        let error = json!({"code": -32602, "message": "no", "data": [1]});
        let id = app.start(json!({"error": error})).await;
        app.reaches(&id, "failed").await;
        assert_eq!(app.end(&id).await["error"], error);
    })
    .await;
}

#[tokio::test]
async fn a_tasks_question_reaches_its_client_and_the_answer_its_server() {
    in_every_pairing("", async |gateway, _, era| {
        let app = App::new(gateway, ALICE, era).await;
        let id = app.start(json!({"ask": ELICIT})).await;
        let task = app.reaches(&id, "input_required").await;
        if app.is_stateless {
            let (key, question) = task["inputRequests"].as_object().unwrap().iter().next().unwrap();
            assert_eq!(question["params"]["message"], "Sure?");
            assert!(question["params"].get("_meta").is_none());
            let update = json!({"taskId": id, "inputResponses": {key: accept(question)}});
            app.client.request("tasks/update", update).await.result();
        } else {
            // A client may hang up and ask again.
            app.client
                .prepare("tasks/result", json!({"taskId": id}))
                .send()
                .await
                .expect(ELICIT)
                .await;
            let answer = |question: &Value| {
                assert_eq!(question["params"]["_meta"][RELATED]["taskId"], id);
                json!({"action": "accept", "_meta": question["params"]["_meta"]})
            };
            app.client.request_answering("tasks/result", json!({"taskId": id}), answer).await;
        }
        let answered = app.text(&id).await;
        assert_mentions(&answered, &["accept"]);
        assert!(!answered.contains(id.as_str().unwrap()));
    })
    .await;
}

#[tokio::test]
async fn the_gateway_answers_a_tasks_request_for_roots() {
    in_every_pairing("roots = [\"/srv/repo\"]", async |gateway, _, era| {
        let app = App::new(gateway, ALICE, era).await;
        let id = app.start(json!({"ask": "roots/list"})).await;
        assert_mentions(&app.text(&id).await, &["file:///srv/repo"]);
    })
    .await;
}

#[tokio::test]
async fn a_question_that_the_client_cannot_answer_does_not_leave_the_task_waiting() {
    for era in ERAS {
        let (gateway, _jobs) = serve(Transport::Stdio, HANDSHAKE, "").await;
        let app = App::capable_of(&gateway, ALICE, era, json!({})).await;
        let id = app.start(json!({"ask": ELICIT})).await;
        assert_mentions(&app.text(&id).await, &["cannot answer"]);
    }
    let (gateway, jobs) = serve(Transport::Stdio, STATELESS, "").await;
    let reply = gateway.client(ALICE, HANDSHAKE).await.call(JOB, json!({"ask": ELICIT})).await;
    assert_mentions(&reply.failure(), &["cannot answer", "may have run"]);
    jobs.mock.receives("tasks/cancel").await;
}

#[tokio::test]
async fn a_cancelled_task_stays_cancelled() {
    in_every_pairing("", async |gateway, jobs, era| {
        let app = App::new(gateway, ALICE, era).await;
        let id = app.start(json!({"hold": true})).await;
        let status = app.ask("tasks/cancel", &id).await.result()["status"].clone();
        assert_eq!(status.as_str(), (!app.is_stateless).then_some("cancelled"));
        assert_eq!(jobs.mock.receives("tasks/cancel").await["params"]["taskId"], "own-0");
        app.reaches(&id, "cancelled").await;
        let again = app.ask("tasks/cancel", &id).await;
        assert_eq!(again["error"]["code"].as_i64(), (!app.is_stateless).then_some(-32602));
    })
    .await;
}

#[tokio::test]
async fn another_users_task_is_unknown_and_unlisted_even_on_a_shared_server() {
    in_every_pairing("share = \"everyone\"", async |gateway, jobs, era| {
        let (alice, bob) = (App::new(gateway, ALICE, era).await, App::new(gateway, BOB, era).await);
        let (hers, his) = (alice.start(json!({"hold": true})).await, bob.start(json!({})).await);
        let last = if bob.is_stateless { "tasks/update" } else { "tasks/result" };
        for method in ["tasks/get", "tasks/cancel", last] {
            let never = bob.ask(method, &json!("own-0")).await;
            assert_eq!(never.error_code(), -32602);
            assert_eq!(bob.ask(method, &hers).await["error"], never["error"]);
        }
        assert!(jobs.mock.requests("tasks/cancel").is_empty());
        assert_eq!(App::new(gateway, ALICE, HANDSHAKE).await.listed().await, [hers]);
        assert_eq!(App::new(gateway, BOB, HANDSHAKE).await.listed().await, [his]);

        let params = json!({"name": "mcp__a__quick", "_meta": {RELATED: {"taskId": "own-0"}}});
        bob.client.request("tools/call", params).await.text();
        assert!(!jobs.mock.calls().last().unwrap().raw().contains("own-0"));
    })
    .await;
}

#[tokio::test]
async fn an_id_that_a_restarted_server_gives_out_again_is_not_the_same_task() {
    let (gateway, jobs) = serve(Transport::Http, STATELESS, "").await;
    let (alice, bob) =
        (App::new(&gateway, ALICE, STATELESS).await, App::new(&gateway, BOB, STATELESS).await);
    let hers = alice.start(json!({})).await;
    jobs.restart();
    let his = bob.start(json!({"hold": true})).await;
    for method in ["tasks/get", "tasks/cancel"] {
        assert_eq!(alice.ask(method, &hers).await.error_code(), -32602);
    }
    bob.reaches(&his, "working").await;
}

#[tokio::test]
async fn an_id_survives_a_restart_and_works_in_the_other_era() {
    for server in ERAS {
        let (gateway, jobs) = serve(Transport::Http, server, "").await;
        let id = App::new(&gateway, ALICE, STATELESS).await.start(json!({"hold": true})).await;
        let gateway = gateway.restart().await;
        let app = App::new(&gateway, ALICE, HANDSHAKE).await;
        app.reaches(&id, "working").await;
        assert_eq!(app.listed().await, std::slice::from_ref(&id));
        jobs.release();
        assert_eq!(app.text(&id).await, "done");
    }
}

#[tokio::test]
async fn a_change_is_announced_though_the_server_announces_none() {
    in_every_pairing("", async |gateway, jobs, era| {
        let app = App::new(gateway, ALICE, era).await;
        let mut stream = app.client.changes().await;
        let id = app.start(json!({"hold": true})).await;
        let mut method = "notifications/tasks/status";
        if app.is_stateless {
            let his = App::new(gateway, BOB, era).await.start(json!({})).await;
            let filter = json!({"notifications": {"taskIds": [id, his]}});
            stream = app.client.prepare("subscriptions/listen", filter).send().await;
            assert_eq!(
                stream.next().await.unwrap()["params"]["notifications"]["taskIds"],
                json!([id])
            );
            method = "notifications/tasks";
            assert_eq!(stream.expect(method).await["params"]["status"], "working");
        }
        jobs.release();
        let task = &stream.expect(method).await["params"];
        assert_eq!((&task["taskId"], &task["status"]), (&id, &json!("completed")));
        assert_eq!(task.get("result").is_some(), app.is_stateless);
    })
    .await;
}

#[tokio::test]
async fn a_client_that_knows_no_tasks_gets_the_questions_and_the_result_and_can_cancel() {
    in_every_pairing("", async |gateway, jobs, era| {
        let client = gateway.unconnected(ALICE, era).capable_of(json!({"elicitation": {}}));
        let client = client.connect().await;
        let params = json!({"name": JOB, "arguments": {"ask": ELICIT}});
        let reply = client.request_answering("tools/call", params, accept).await;
        if era == STATELESS && jobs.mock.revision == STATELESS {
            return assert_eq!(reply.error_code(), -32021);
        }
        assert_mentions(&reply.text(), &["accept"]);
        assert!(reply.result()["_meta"].get(RELATED).is_none());

        let params = json!({"name": JOB, "arguments": {"hold": true}});
        let call = tokio::spawn(client.post(client.envelope(77, "tools/call", params)).send());
        let is_polled =
            || jobs.mock.requests("tasks/get").iter().any(|it| it["params"]["taskId"] == "own-1");
        eventually("a poll", async || is_polled()).await;
        if era == HANDSHAKE {
            client.notify("notifications/cancelled", json!({"requestId": 77})).await;
        }
        call.abort();
        drop(call);
        assert_eq!(jobs.mock.receives("tasks/cancel").await["params"]["taskId"], "own-1");
    })
    .await;
}

#[tokio::test]
async fn a_task_that_is_waited_for_is_cancelled_at_max_timeout() {
    let (gateway, jobs) =
        serve(Transport::Http, STATELESS, "timeout = \"1s\"\nmax_timeout = \"1s\"").await;
    let reply = gateway.client(ALICE, HANDSHAKE).await.call(JOB, json!({"hold": true})).await;
    assert_mentions(&reply.failure(), &["timeout of 1s", "may have run"]);
    jobs.mock.receives("tasks/cancel").await;
}

#[tokio::test]
async fn a_client_that_asks_for_a_task_gets_one_though_the_server_answers_at_once() {
    let (gateway, _jobs) = serve(Transport::Http, STATELESS, "").await;
    let app = App::new(&gateway, ALICE, HANDSHAKE).await;
    let reply =
        app.client.request("tools/call", json!({"name": "mcp__a__quick", "task": {}})).await;
    let id = &reply.result()["task"]["taskId"];
    app.reaches(id, "completed").await;
    assert_eq!(app.text(id).await, "at once");
}

#[tokio::test]
async fn a_tasks_result_has_links_that_lead_back_and_fits_its_client() {
    let link = json!({"type": "resource_link", "name": "n", "uri": "note://1"});
    let script = json!({"result": {"content": [link], "structuredContent": [1]}});
    for server in ERAS {
        let jobs = Jobs::new(Transport::Http, server);
        let first =
            Mock::http(server).list(List::Resources, [json!({"name": "n", "uri": "note://1"})]);
        let gateway = Setup::new().server("first", &first).server("a", &jobs.mock).start().await;
        for era in ERAS {
            let app = App::new(&gateway, ALICE, era).await;
            let result = &app.end(&app.start(script.clone()).await).await["result"];
            assert_eq!(result["structuredContent"].is_array(), app.is_stateless);
            app.client
                .request("resources/read", json!({"uri": result["content"][0]["uri"]}))
                .await
                .result();
        }
        assert_eq!(jobs.mock.requests("resources/read").len(), 2);
        let old = gateway.client(ALICE, "2025-03-26").await;
        assert_mentions(&old.call(JOB, &script).await.text(), &["Resource \"n\""]);
    }
}

#[tokio::test]
async fn tasks_are_advertised_in_each_eras_way_and_only_where_they_work() {
    let claim = json!({"name": "t", "inputSchema": {"type": "object"}, "execution": {"taskSupport": "optional"}});
    for server in ERAS {
        let plain = Mock::http(server).add(List::Tools, &claim);
        let capabilities = async |gateway: &Gateway, era| {
            let reply = gateway.unconnected(ALICE, era).opening().send().await.reply().await;
            let declared = &reply.result()["capabilities"];
            (declared.get("tasks").is_some(), declared["extensions"].get(EXTENSION).is_some())
        };
        let as_task = json!({"name": "mcp__plain__t", "task": {}});

        let gateway = Setup::new().server("plain", &plain).start().await;
        for era in ERAS {
            assert_eq!(capabilities(&gateway, era).await, (false, false));
            let app = App::capable_of(&gateway, ALICE, era, json!({"tasks": {"list": {}}})).await;
            app.client.request("tools/call", &as_task).await.text();
        }
        assert!(plain.calls().iter().all(|call| !call.raw().contains("task")));

        let jobs = Jobs::new(Transport::Http, server);
        let gateway = Setup::new().server("a", &jobs.mock).server("plain", &plain).start().await;
        assert_eq!(capabilities(&gateway, HANDSHAKE).await, (true, false));
        assert_eq!(capabilities(&gateway, STATELESS).await, (false, true));
        assert_eq!(capabilities(&gateway, "2025-06-18").await, (false, false));
        let client = gateway.client(ALICE, HANDSHAKE).await;
        let execution = async |client: &Client, name: &str| {
            let tools = client.list(List::Tools).await;
            tools.iter().find(|tool| tool["name"] == name).unwrap()["execution"].clone()
        };
        assert_eq!(execution(&client, JOB).await["taskSupport"], "optional");
        assert_eq!(execution(&client, "mcp__plain__t").await["taskSupport"], "forbidden");
        assert_eq!(client.request("tools/call", &as_task).await.error_code(), -32601);
        let client = gateway.client(ALICE, STATELESS).await;
        assert!(execution(&client, JOB).await.is_null());
        assert_eq!(client.request("tasks/get", json!({"taskId": "x"})).await.error_code(), -32021);
    }
}

#[tokio::test]
async fn a_task_keeps_its_connection_from_idling_until_its_result_is_fetched() {
    let (gateway, jobs) = serve(Transport::Stdio, HANDSHAKE, "idle_timeout = \"300ms\"").await;
    let app = App::new(&gateway, ALICE, STATELESS).await;
    let id = app.start(json!({})).await;
    gateway.client(BOB, STATELESS).await.call("mcp__a__quick", "{}").await.text();
    let [hers, his] = [0, 1].map(|index| jobs.mock.calls()[index].connection.clone());
    his.closed().await;
    assert!(hers.is_open());
    assert_eq!(app.text(&id).await, "done");
    hers.closed().await;
}

#[tokio::test]
async fn a_malformed_task_is_the_servers_fault() {
    let (gateway, jobs) = serve(Transport::Http, STATELESS, "").await;
    jobs.mock.tool("job", |_| async { Reply::result(json!({"resultType": "task", "taskId": 1})) });
    let reply = gateway.client(ALICE, HANDSHAKE).await.call(JOB, "{}").await;
    assert_mentions(&reply.failure(), &["broke the protocol", "no id"]);
}

#[tokio::test]
async fn a_task_is_out_of_reach_where_its_tool_is_hidden() {
    let jobs = Jobs::new(Transport::Http, HANDSHAKE);
    let setup = Setup::new().server("a", &jobs.mock).table("[profiles.p]\ntools = ['a/other']");
    let gateway = setup.start().await;
    let mut app = App::new(&gateway, ALICE, HANDSHAKE).await;
    let id = app.start(json!({"hold": true})).await;
    assert_eq!(app.listed().await.len(), 1);
    app.client.url = gateway.url("/mcp/p");
    assert!(app.listed().await.is_empty());
    for method in ["tasks/get", "tasks/cancel"] {
        app.ask(method, &id).await.error_code();
    }
    assert!(jobs.mock.requests("tasks/cancel").is_empty());
}

#[tokio::test]
async fn polling_a_task_is_not_a_new_call_to_a_rate_limit() {
    in_every_pairing("[[policy.limits]]\nrate = '1/day'", async |gateway, jobs, era| {
        let app = App::new(gateway, ALICE, era).await;
        let id = app.start(json!({"hold": true})).await;
        app.reaches(&id, "working").await;
        jobs.release();
        app.reaches(&id, "completed").await;
        assert_mentions(&app.client.call(JOB, "{}").await.failure(), &["limit 1"]);
        assert_eq!(jobs.mock.calls().len(), 1);
    })
    .await;
}
