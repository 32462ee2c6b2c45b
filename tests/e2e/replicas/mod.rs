//! Gateways on one PostgreSQL database act as one, whichever of them a request reaches.

mod console;
mod failover;
mod large_results;
mod routing;
mod search;
mod sessions;
mod state;
mod traces;

use serde_json::{Value, json};
use testkit::{Client, Gate, Gateway, HANDSHAKE, List, Mock, Postgres, Reply, STATELESS, Setup};

/// The same tools stand on `own`, a process for each user, and on `web`, a stateless HTTP server.
struct Cluster {
    replicas: Vec<Gateway>,
    own: Mock,
    web: Mock,
    /// Lets `slow` answer.
    gate: Gate,
    own_settings: &'static str,
    postgres: Postgres,
}

impl Cluster {
    async fn of(count: usize) -> Self {
        Self::with(count, "").await
    }

    /// `own_settings` ends the config, so tables may follow in it.
    async fn with(count: usize, own_settings: &'static str) -> Self {
        let gate = Gate::new();
        let own = tools(Mock::stdio(HANDSHAKE), &gate);
        let own = own.add(List::Resources, json!({"uri": "x://1", "name": "n"}));
        let (web, postgres) = (tools(Mock::http(STATELESS), &gate), Postgres::start());
        let mut cluster = Self { replicas: Vec::new(), own, web, gate, own_settings, postgres };
        for _ in 0..count {
            let replica = cluster.setup().start().await;
            cluster.replicas.push(replica);
        }
        cluster.assemble().await;
        cluster
    }

    /// Waits until each replica knows of the others, and of the tools.
    async fn assemble(&self) {
        let count = self.replicas.len();
        for replica in &self.replicas {
            replica.admin().sees("the others", |status| status["replicas"]["alive"] == count).await;
            for server in ["own", "web"] {
                let has_tools = async || replica.admin().server(server).await["tool_count"] == 6;
                testkit::eventually("its tools", has_tools).await;
            }
        }
    }

    fn setup(&self) -> Setup {
        let setup = Setup::new().setting(&self.postgres.toml()).server("web", &self.web);
        setup.server_with("own", &self.own, self.own_settings)
    }

    /// The same client and session, at one replica.
    fn at(&self, replica: usize, client: &Client) -> Client {
        let mut client = client.clone();
        client.url = self.replicas[replica].url("/mcp");
        client
    }

    /// Which process of `own` serves a client through a replica.
    async fn process(&self, replica: usize, client: &Client) -> String {
        self.at(replica, client).call("mcp__own__whose", "{}").await.text()
    }
}

fn tools(mock: Mock, gate: &Gate) -> Mock {
    let gate = gate.clone();
    mock.tool("echo", |call| async move { call.echo() })
        .tool("whose", |call| async move { Reply::text(call.request.connection.id) })
        .tool("slow", move |call| {
            call.progress(0, 1);
            let opened = gate.opened();
            async {
                opened.await;
                Reply::text("done")
            }
        })
        .tool("hang", |call| {
            call.progress(0, 1);
            call.hang()
        })
        .tool("log", |call| async move {
            call.log("info", "chatter");
            Reply::text("logged")
        })
        .tool("ask", |call| async move {
            let form =
                json!({"message": "?", "requestedSchema": {"type": "object", "properties": {}}});
            let answer = call.ask("q", "elicitation/create", form).await;
            Reply::from(answer.map(|answer| Reply::text(answer["action"].as_str().unwrap())))
        })
}

/// Returns once the server has the call, and the reply has begun.
async fn begin(client: &Client, tool: &str) -> testkit::Response {
    let params = json!({"name": tool, "_meta": {"progressToken": 1}});
    let mut call = client.post(client.envelope(77, "tools/call", params)).send().await;
    call.expect("notifications/progress").await;
    call
}

fn calls_to(mock: &Mock, tool: &str) -> usize {
    mock.calls().iter().filter(|call| call["params"]["name"] == tool).count()
}

fn asking() -> Value {
    json!({"elicitation": {"form": {}}})
}
