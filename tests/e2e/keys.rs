//! Minting, confining and ending keys.

use serde_json::{Value, json};
use testkit::{
    ADMIN, ALICE, BOB, Client, ERAS, Gateway, HANDSHAKE, Journal, List, Mock, Response, STATELESS,
    Setup, SseClient,
};

use crate::{assert_mentions, rules::ruled, subscriptions::Subscriber};

const CAROL: &str = "carol-key-0123456789abcdef0123456789";
const PROFILES: &str = "[profiles.lean]\n[profiles.other]";

/// Returns the key and its id.
pub async fn mint(gateway: &Gateway, by: &str, wish: Value) -> (String, String) {
    let minted = gateway.api(by).post("/keys", wish).await;
    (minted["key"].as_str().unwrap().into(), minted["id"].as_str().unwrap().into())
}

pub async fn revoke(gateway: &Gateway, by: &str, id: &str) {
    assert_eq!(gateway.api(by).post(&format!("/keys/{id}/revoke"), "{}").await["state"], "revoked");
}

pub async fn status_at(gateway: &Gateway, key: &str, path: &str) -> u16 {
    let client = Client::new(&gateway.url(path), key, STATELESS);
    client.prepare_call("mcp__a__echo", "{}").send().await.status
}

fn carol(settings: &str) -> String {
    format!("[[keys]]\nuser = 'carol'\nkey = '{CAROL}'\n{settings}")
}

async fn reload(gateway: &Gateway, setup: &Setup) {
    setup.save();
    gateway.admin().post("/reload", "{}").await;
}

#[tokio::test]
async fn the_command_mints_a_key_that_is_shown_once_lasts_and_can_be_revoked() {
    let mock = Mock::http(STATELESS);
    let gateway = Setup::new().server("a", &mock).start().await;
    let add = ["keys", "add", "carol", "--groups", "eng, ops", "--expires=30d", "--label=laptop"];
    let key = gateway.run(&add).await.stdout.trim().to_owned();
    let gateway = gateway.restart().await;
    assert_eq!(status_at(&gateway, &key, "/mcp").await, 200);

    let table = gateway.run(&["keys", "list"]).await.stdout;
    assert_mentions(&table, &["config-1", "eng,ops", "laptop"]);
    let json = gateway.run(&["keys", "--json"]).await.stdout;
    let mut seen = table + &json + &gateway.log();
    for file in std::fs::read_dir(gateway.setup.path("state")).unwrap() {
        seen += &String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap_or_default());
    }
    assert!(!seen.contains(&key) && !seen.contains(ALICE));

    assert_mentions(&gateway.run(&["keys", "revoke", "config-1"]).await.stderr, &["config file"]);
    let listed: Value = json.parse().unwrap();
    let id = listed["keys"][3]["id"].as_str().unwrap();
    assert_mentions(&gateway.run(&["keys", "revoke", id]).await.stdout, &["Revoked", "carol"]);
    assert_eq!(status_at(&gateway.restart().await, &key, "/mcp").await, 401);
    assert_eq!(mock.calls().len(), 1);
}

#[tokio::test]
async fn a_key_that_makes_no_sense_is_refused() {
    let setup = Setup::new().table(PROFILES);
    let gateway = setup.start().await;
    for (wish, refusal) in [
        (json!({"user": "../x"}), "400 bad_request"),
        (json!({"user": "Anonymous"}), "400 bad_request"),
        (json!({"user": "Alice"}), "409 user_clash"),
        (json!({"profiles": []}), "400 bad_request"),
        (json!({"profiles": ["nope"]}), "404 unknown_profile"),
        (json!({"profiles": ["lean"], "admin": true}), "400 bad_request"),
        (json!({"expires": "2020-01-01"}), "400 bad_request"),
        (json!({"expires": "30"}), "400 bad_request"),
        (json!({"label": "a\nb"}), "400 bad_request"),
    ] {
        assert_eq!(gateway.admin().prepare_post("/keys", &wish).refusal().await, refusal, "{wish}");
    }
    mint(&gateway, ADMIN, json!({"user": "Carol"})).await;
    let clashing = setup.table(&carol(""));
    clashing.save();
    assert_eq!(gateway.admin().prepare_post("/reload", "{}").refusal().await, "409 user_clash");
    gateway.stop().await;
    assert_mentions(&clashing.refusal().await, &["carol", "Carol"]);

    for (settings, why) in [
        ("profiles = ['nope']", "no such profile"),
        ("profiles = []", "is empty"),
        ("profiles = ['lean']\nadmin = true", "cannot be confined"),
        ("expires = 'soon'", "a date or a time"),
    ] {
        let setup = Setup::new().table(PROFILES).table(&carol(settings));
        assert_mentions(&setup.refusal().await, &[why]);
    }
}

#[tokio::test]
async fn a_key_in_the_config_expires_on_its_date_quoted_or_not() {
    for (date, status) in
        [("2020-01-01", 401), ("'2020-01-01'", 401), ("2999-01-01T00:00:00Z", 200)]
    {
        let gateway = Setup::new().table(&carol(&format!("expires = {date}"))).start().await;
        assert_eq!(gateway.api(CAROL).prepare_get("/keys").send().await.status, status);
    }
}

#[tokio::test]
async fn a_confined_key_stays_in_its_profiles() {
    let mock = Mock::http(STATELESS);
    let setup = Setup::new().server("a", &mock).table(PROFILES);
    let gateway = setup.table(&carol("profiles = ['lean']")).start().await;
    let (_, wide) = mint(&gateway, ADMIN, json!({"user": "carol"})).await;
    let (minted, _) = mint(&gateway, ADMIN, json!({"user": "carol", "profiles": ["lean"]})).await;
    let (child, _) = mint(&gateway, CAROL, json!({})).await;
    for key in [CAROL, &minted, &child] {
        for path in ["/mcp", "/mcp/", "/sse", "/message", "/mcp/other", "/sse/other"] {
            assert_eq!(status_at(&gateway, key, path).await, 403, "{path}");
        }
        assert_eq!(status_at(&gateway, key, "/mcp/lean").await, 200);
        let api = gateway.api(key);
        assert_eq!(api.prepare_get("/servers").refusal().await, "403 confined");
        let lift = api.prepare_post("/servers/a/enable", r#"{"scope":"me"}"#);
        assert_eq!(lift.refusal().await, "403 confined");
        let widen = api.prepare_post("/keys", json!({"profiles": ["lean", "other"]}));
        assert_eq!(widen.refusal().await, "403 not_admin");
        let revoke = api.prepare_post(&format!("/keys/{wide}/revoke"), "{}");
        assert_eq!(revoke.refusal().await, "404 unknown_key");
    }
    assert_eq!(mock.calls().len(), 3);
}

#[tokio::test]
async fn a_user_manages_only_their_own_keys_and_gains_nothing_by_it() {
    let gateway = Setup::new().table("[auth]\nanonymous = true").start().await;
    let wish = json!({"user": "carol", "groups": ["eng"], "expires": "1h"});
    let (key, id) = mint(&gateway, ADMIN, wish).await;
    let api = gateway.api(&key);
    for wish in [
        json!({"user": "bob"}),
        json!({"admin": true}),
        json!({"groups": ["eng", "ops"]}),
        json!({"groups": []}),
        json!({"expires": "2h"}),
    ] {
        assert_eq!(api.prepare_post("/keys", &wish).refusal().await, "403 not_admin", "{wish}");
    }
    let keyless = api.prepare_post("/keys", "{}").without("authorization");
    assert_eq!(keyless.refusal().await, "403 needs_key");

    let (child, _) = mint(&gateway, &key, json!({})).await;
    let listed = api.get("/keys").await;
    let [own, new] = &listed["keys"].as_array().unwrap()[..] else { panic!("{listed}") };
    assert_eq!((&new["groups"], &new["expires_at"]), (&own["groups"], &own["expires_at"]));
    assert_eq!((&own["current"], &new["parent"]), (&json!(true), &own["id"]));

    let by_bob = gateway.api(BOB).prepare_post(&format!("/keys/{id}/revoke"), "{}");
    assert_eq!(by_bob.refusal().await, "404 unknown_key");
    revoke(&gateway, &key, &id).await;
    assert_eq!(status_at(&gateway, &child, "/mcp").await, 401);
}

/// Its tools record that they were cancelled.
fn patient(cancelled: &Journal<()>) -> Mock {
    let cancelled = cancelled.clone();
    Mock::stdio(HANDSHAKE).tool("wait", move |call| {
        let cancelled = cancelled.clone();
        async move {
            call.progress(0, 1);
            let form =
                json!({"message": "?", "requestedSchema": {"type": "object", "properties": {}}});
            if call.arguments()["ask"] == true {
                let _unanswered = call.ask("q", "elicitation/create", form).await;
            }
            call.cancelled().await;
            cancelled.record(());
            call.echo()
        }
    })
}

/// Opens a stream of each kind, parks a call, and leaves one in flight in each era.
async fn occupy(gateway: &Gateway, key: &str) -> (Vec<Response>, Vec<Response>) {
    let able = gateway.unconnected(key, STATELESS).capable_of(json!({"elicitation": {}}));
    let parked = able.call("mcp__a__wait", r#"{"ask":true}"#).await;
    assert_eq!(parked.result()["resultType"], "input_required");
    let mut streams = vec![
        SseClient::open(&gateway.url("/sse"), key).await.stream,
        gateway.api(key).prepare_get("/events/servers").send().await,
    ];
    let mut calls = Vec::new();
    for era in ERAS {
        let client = gateway.client(key, era).await;
        streams.push(client.changes().await);
        calls.push(begin(&client).await);
    }
    assert!(streams.iter().all(Response::is_stream));
    (streams, calls)
}

async fn begin(client: &Client) -> Response {
    let params = json!({"name": "mcp__a__wait", "_meta": {"progressToken": 1}});
    let mut call = client.prepare("tools/call", params).send().await;
    call.expect("notifications/progress").await;
    call
}

#[tokio::test]
async fn the_end_of_a_key_ends_its_streams_and_calls_and_no_others() {
    for way in ["revoke", "remove", "expire"] {
        let (cancelled, other) = (Journal::default(), Mock::http(HANDSHAKE));
        let mock = patient(&cancelled);
        let setup = Setup::new().server("a", &mock).server("b", &other);
        let gateway = setup.clone().table(&carol("")).start().await;
        let (spare, _) = mint(&gateway, ADMIN, json!({"user": "carol"})).await;
        let life = if way == "expire" { "3s" } else { "1h" };
        let (minted, id) = mint(&gateway, ADMIN, json!({"user": "carol", "expires": life})).await;
        let key = if way == "remove" { CAROL } else { &minted };

        let (streams, calls) = occupy(&gateway, key).await;
        let spare = gateway.client(&spare, STATELESS).await;
        let (mut spare_stream, _spare_call) = (spare.changes().await, begin(&spare).await);
        match way {
            "revoke" => revoke(&gateway, ADMIN, &id).await,
            "remove" => reload(&gateway, &setup).await,
            _ => {}
        }
        for mut stream in streams {
            stream.text().await;
        }
        for mut call in calls {
            let why = if way == "expire" { "has expired" } else { "was revoked" };
            assert_mentions(&call.reply().await.failure(), &[why, "may have run"]);
        }
        cancelled.nth(2, "three cancellations", |()| true).await;
        assert_eq!(status_at(&gateway, key, "/mcp").await, 401);

        gateway.admin().steer("disable", "b", "{}").await;
        spare_stream.expect("notifications/tools/list_changed").await;
        assert_eq!((mock.calls().len(), cancelled.all().len()), (4, 3), "{way}");
    }
}

#[tokio::test]
async fn new_groups_take_effect_on_open_streams() {
    let rule = "[[policy.rules]]\ngroups = ['interns']\naction = 'deny'";
    let setup = Setup::new().server("a", &Mock::http(STATELESS)).table(rule);
    let gateway = setup.clone().table(&carol("")).start().await;
    let (child, _) = mint(&gateway, CAROL, json!({})).await;
    let mut open = Vec::new();
    for (key, era) in [CAROL, &child].into_iter().zip(ERAS) {
        let client = gateway.client(key, era).await;
        assert_eq!(client.tool_names().await, ["mcp__a__echo"]);
        open.push((client.changes().await, client));
    }
    reload(&gateway, &setup.table(&carol("groups = ['interns']"))).await;
    for (mut stream, client) in open {
        stream.expect("notifications/tools/list_changed").await;
        assert!(client.tool_names().await.is_empty());
    }
}

#[tokio::test]
async fn new_groups_take_effect_on_subscriptions() {
    let updated = "notifications/resources/updated";
    let rule = "groups = ['interns']\nwhen = 'args.uri.contains(\"secret\")'\naction = 'deny'";
    for era in ERAS {
        let mock =
            Mock::stdio(HANDSHAKE).add(List::Resources, json!({"uri": "x://d", "name": "n"}));
        let setup = ruled(Setup::new().server("a", &mock), &[rule]);
        let gateway = setup.clone().table(&carol("")).start().await;
        let mut subscriber = Subscriber::new(&gateway, CAROL, era, "x://d").await;
        mock.notify(updated, json!({"uri": "x://d/secret"}));
        assert_eq!(subscriber.update().await, "x://d/secret");

        reload(&gateway, &setup.table(&carol("groups = ['interns']"))).await;
        for uri in ["x://d/secret", "x://d/open"] {
            mock.notify(updated, json!({"uri": uri}));
        }
        assert_eq!(subscriber.update().await, "x://d/open");
    }
}

#[tokio::test]
async fn an_operator_who_lost_every_admin_key_gets_back_in_through_the_config() {
    let setup = Setup::new().without_keys();
    let gateway = setup.start().await;
    let answers = async |key: &str, status| {
        let is_so = async || gateway.api(key).prepare_get("/keys").send().await.status == status;
        testkit::eventually("the saved config", is_so).await;
    };
    setup.clone().table(&carol("admin = true")).save();
    answers(CAROL, 200).await;
    let (new, _) = mint(&gateway, CAROL, json!({"user": "admin", "admin": true})).await;
    setup.save();
    answers(CAROL, 401).await;
    assert_eq!(gateway.api(&new).get("/keys").await["keys"].as_array().unwrap().len(), 3);
}
