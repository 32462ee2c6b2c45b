//! `[tls]`. The command line is the client, since it verifies certificates.

use testkit::{ALICE, HANDSHAKE, Mock, Request, Setup, eventually, within};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::assert_mentions;

const TLS: &str = "[tls]\ncertificate = 'tls/cert.pem'\nkey = 'tls/key.pem'";

/// A certificate, its key, and a client that trusts only that certificate.
fn issue() -> (String, String, Setup) {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let client = Setup::new().env("TRUNKLINE_KEY", ALICE);
    let roots = client.write("roots.pem", issued.cert.pem());
    (issued.cert.pem(), issued.signing_key.serialize_pem(), client.env("SSL_CERT_FILE", roots))
}

fn with_tls() -> (Setup, Setup) {
    let (setup, (certificate, key, client)) = (Setup::new().table(TLS), issue());
    setup.write("tls/cert.pem", certificate);
    setup.write("tls/key.pem", key);
    (setup, client)
}

async fn is_healthy(client: &Setup, url: &str) -> bool {
    client.run(&["health", "--url", url]).await.code == Some(0)
}

#[tokio::test]
async fn calls_go_over_tls_and_health_needs_no_certificate_on_loopback() {
    let (setup, client) = with_tls();
    let gateway = setup.server("a", &Mock::http(HANDSHAKE)).launch().await;
    let url = gateway.url("");
    let plain = format!("http://{}", url.strip_prefix("https://").unwrap());
    eventually("health in plain HTTP", async || is_healthy(&Setup::new(), &plain).await).await;
    assert!(is_healthy(&client, &url).await);

    let long = "x".repeat(100_000);
    let client = client.env("TRUNKLINE_URL", &url);
    let output = client.run(&["call", "mcp__a__echo", &format!("word={long}")]).await;
    assert!(output.stdout.contains(&long), "{}", output.stderr);
    let metadata = Request::new("GET", &format!("{plain}/.well-known/oauth-protected-resource"));
    assert_eq!(metadata.json().await["resource"], gateway.url("/mcp"));
}

#[tokio::test]
async fn a_renewal_is_served_once_both_files_are_there() {
    let (setup, old_client) = with_tls();
    let gateway = setup.launch().await;
    let (url, (certificate, key, new_client)) = (gateway.url(""), issue());
    eventually("the first certificate", async || is_healthy(&old_client, &url).await).await;

    setup.write("tls/cert.pem", certificate);
    gateway.logs(&["keeping the last good config", "not the key of"]).await;
    assert!(is_healthy(&old_client, &url).await);
    setup.write("tls/key.pem", key);
    eventually("the new certificate", async || is_healthy(&new_client, &url).await).await;
    assert!(!is_healthy(&old_client, &url).await);
}

#[tokio::test]
async fn a_handshake_that_stalls_is_ended() {
    let gateway = with_tls().0.table("[limits]\nclient_timeout = '1s'").launch().await;
    for start in [&[][..], &[0x16, 3, 1]] {
        let mut socket = TcpStream::connect(gateway.url("").replace("https://", "")).await.unwrap();
        socket.write_all(start).await.unwrap();
        assert_eq!(within("the end", socket.read(&mut [0])).await.unwrap(), 0);
    }
}

#[tokio::test]
async fn faulty_files_are_refused_by_name() {
    assert_mentions(&Setup::new().table(TLS).refusal().await, &["tls.certificate", "no such file"]);
    for (file, setting) in [("tls/cert.pem", "`tls.certificate`"), ("tls/key.pem", "`tls.key`")] {
        let (setup, _) = with_tls();
        setup.write(file, "something else");
        assert_mentions(&setup.refusal().await, &[setting, "in PEM"]);
    }
}
