//! The official Rust SDK's client, as an independent reader of what the gateway says.

use rmcp::{
    model::{CallToolRequestParams, ProtocolVersion},
    object,
    service::{ClientLifecycleMode, ClientServiceExt, RoleClient, RunningService},
    transport::{
        StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use testkit::{ALICE, Gateway, HANDSHAKE, Mock, Revision, STATELESS, Setup, within};

use crate::{exposed, with_every_kind};

pub async fn connect(gateway: &Gateway, era: Revision) -> RunningService<RoleClient, ()> {
    let lifecycle = if era == STATELESS {
        ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] }
    } else {
        ClientLifecycleMode::Initialize
    };
    let config =
        StreamableHttpClientTransportConfig::with_uri(gateway.url("/mcp")).auth_header(ALICE);
    let http = reqwest::Client::builder().no_proxy().build().expect("an HTTP client");
    let transport = StreamableHttpClientTransport::with_client(http, config);
    ().serve_with_lifecycle(transport, lifecycle).await.expect("an opening")
}

async fn lists_and_calls(era: Revision) {
    let (gateway, mocks) = with_every_kind(Mock::clone, Setup::new(), "").await;
    let client = connect(&gateway, era).await;

    let tools = client.list_all_tools().await.expect("a list");
    let expected: Vec<_> = mocks.iter().map(|(name, _)| exposed(name, "echo")).collect();
    assert_eq!(tools.iter().map(|tool| &tool.name[..]).collect::<Vec<_>>(), expected);
    for tool in tools {
        let call = CallToolRequestParams::new(tool.name).with_arguments(object!({"n": 1}));
        let result = client.call_tool(call).await.expect("a result");
        assert_eq!(result.content[0].as_text().expect("text").text, r#"{"n":1}"#);
    }
    client.cancel().await.expect("a clean end");
}

#[tokio::test]
async fn rmcp_lists_and_calls_after_a_handshake() {
    within("rmcp", lists_and_calls(HANDSHAKE)).await;
}

#[tokio::test]
async fn rmcp_lists_and_calls_statelessly() {
    within("rmcp", lists_and_calls(STATELESS)).await;
}
