//! Each limit refuses quickly, names itself, and gives its room back. The limits on questions are
//! tested in `questions`, on connections to a server in `supervision`, and on pages in `faults`.

mod calls;
mod connections;
mod lists;
#[cfg(target_os = "linux")]
mod memory;
mod messages;
mod shares;
mod streams;
mod timeouts;

use std::fmt::Display;

use testkit::{Client, Gate, Message, Mock, Reply, Response, STATELESS, Setup};
use tokio::task::JoinHandle;

use crate::{assert_mentions, exposed};

const ECHO: &str = "mcp__a__echo";

fn limited(limits: &str) -> Setup {
    Setup::new().table(&format!("[limits]\n{limits}"))
}

fn with_big_tool(mock: &Mock) -> Mock {
    mock.tool("big", |call| async move {
        let text = "x".repeat(call.arguments()["size"].as_u64().unwrap() as usize);
        Reply::result(format!(r#"{{"content":[{{"type":"text","text":"{text}"}}]}}"#))
    })
}

/// A server whose tool `hold` answers once the gate opens.
fn holding(gate: &Gate) -> Mock {
    let gate = gate.clone();
    Mock::http(STATELESS).tool("hold", move |_| {
        let opened = gate.opened();
        async {
            opened.await;
            Reply::text("released")
        }
    })
}

/// Calls `hold` on `mock`, which is the server `a`, and returns once the call is there.
async fn hold(client: &Client, mock: &Mock, arguments: impl Display) -> JoinHandle<Message> {
    let earlier = mock.calls().len();
    let call = tokio::spawn(client.call(&exposed("a", "hold"), arguments.to_string()));
    mock.received.nth(earlier, "the call", |message| message.method() == "tools/call").await;
    call
}

async fn assert_refused(mut response: Response, status: u16, setting: &str) {
    assert_eq!(response.status, status);
    assert_eq!(response.header("retry-after").is_some(), matches!(status, 429 | 503));
    assert_mentions(&response.text().await, &[setting]);
}
