//! Secrets that the gateway holds stay out of what it writes, and on request out of results.

use serde_json::json;
use testkit::{ALICE, ERAS, HANDSHAKE, Mock, Reply, Setup};

const TOKEN: &str = "s3cr3t/token-value";
const WITH_TOKEN: &str = "env = { TOKEN = '${TOKEN}' }";

fn telling() -> Mock {
    Mock::stdio(HANDSHAKE).tool("tell", async |call| {
        call.log("info", &format!("using {TOKEN}"));
        let text = format!("token {TOKEN}, card 1111-2222");
        Reply::text(text)
    })
}

#[tokio::test]
async fn a_secret_on_a_servers_stderr_reaches_neither_log_nor_status() {
    let crash = r#"
        [servers.loud]
        command = "sh"
        args = ["-c", "echo bad token $TOKEN >&2; exit 1"]
        env = { TOKEN = "${TOKEN}" }
    "#;
    let gateway = Setup::new().table(crash).env("TOKEN", TOKEN).start().await;
    gateway.logs(&["bad token [redacted]"]).await;
    for path in ["/servers/loud", "/servers/loud/logs"] {
        let shown = gateway.admin().get(path).await.to_string();
        assert!(shown.contains("bad token [redacted]") && !shown.contains("s3cr3t"), "{shown}");
    }
    assert!(!gateway.log().contains("s3cr3t"));
}

#[tokio::test]
async fn results_are_masked_only_where_the_operator_asks() {
    let patterns = r"mask_patterns = ['\d{4}-\d{4}']";
    let gateway = Setup::new()
        .servers(&[("plain".into(), telling())], WITH_TOKEN)
        .servers(&[("secrets".into(), telling())], &format!("{WITH_TOKEN}\nmask = true"))
        .servers(&[("both".into(), telling())], &format!("mask = true\n{patterns}"))
        .env("TOKEN", TOKEN)
        .start()
        .await;
    for era in ERAS {
        let alice = gateway.client(ALICE, era).await;
        let told = async |server| alice.call(&crate::exposed(server, "tell"), "{}").await.text();
        assert_eq!(told("plain").await, format!("token {TOKEN}, card 1111-2222"));
        assert_eq!(told("secrets").await, "token [redacted], card 1111-2222");
        assert_eq!(told("both").await, "token [redacted], card [redacted]");
    }
}

#[tokio::test]
async fn log_lines_are_masked_too() {
    let setup =
        Setup::new().servers(&[("s".into(), telling())], &format!("{WITH_TOKEN}\nmask = true"));
    let gateway = setup.env("TOKEN", TOKEN).start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    let params = json!({"name": "mcp__s__tell"});
    let stream = alice.prepare("tools/call", params).send().await.text().await;
    assert!(stream.contains("using [redacted]") && !stream.contains("s3cr3t"), "{stream}");
}
