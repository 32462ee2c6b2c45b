//! TLS and proxies on the way to a server.

use testkit::{ALICE, HANDSHAKE, Mock, PROXIED_HOST, Proxy, STATELESS, Setup, Transport};

fn trusting(mock: &Mock) -> Setup {
    let setup = Setup::new();
    let ca = setup.write("ca.pem", mock.ca_pem());
    setup.env("SSL_CERT_FILE", ca)
}

fn behind_proxy(setup: Setup, mock: &Mock) -> Setup {
    setup.table(&format!("[servers.a]\nurl = '{}'", mock.url_at(PROXIED_HOST)))
}

async fn assert_reachable(setup: Setup) {
    let gateway = setup.start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    assert_eq!(alice.call("mcp__a__echo", "{}").await.text(), "{}");
}

#[tokio::test]
async fn a_certificate_is_believed_only_under_a_known_authority() {
    let [known, unknown] = [(); 2].map(|()| Mock::new(Transport::Https, HANDSHAKE));
    let gateway = trusting(&known).server("known", &known).server("forged", &unknown).start().await;
    let alice = gateway.client(ALICE, STATELESS).await;
    assert_eq!(alice.tool_names().await, ["mcp__known__echo"]);
    assert_eq!(alice.call("mcp__known__echo", "{}").await.text(), "{}");
    gateway.logs(&["forged", "certificate"]).await;
    assert!(unknown.http_requests.all().is_empty());
}

#[tokio::test]
async fn plain_http_goes_through_http_proxy() {
    for variable in ["HTTP_PROXY", "http_proxy"] {
        let mock = Mock::http(HANDSHAKE);
        let proxy = Proxy::to(&mock);
        assert_reachable(behind_proxy(Setup::new(), &mock).env(variable, proxy.url())).await;
        assert!(proxy.requests.all()[0].contains(PROXIED_HOST));
    }
}

#[tokio::test]
async fn https_is_tunnelled_through_https_proxy_whose_password_stays_there() {
    let mock = Mock::new(Transport::Https, STATELESS);
    let proxy = Proxy::to(&mock);
    let url = proxy.url().replace("//", "//user:pass@");
    assert_reachable(behind_proxy(trusting(&mock), &mock).env("HTTPS_PROXY", url)).await;
    let connect = format!("CONNECT {PROXIED_HOST}:{} ", mock.address().port());
    crate::assert_mentions(&proxy.requests.all()[0], &[&connect, "Basic dXNlcjpwYXNz"]);
    assert_eq!(mock.calls()[0].header("proxy-authorization"), None);
}

#[tokio::test]
async fn loopback_is_never_proxied() {
    let mock = Mock::http(HANDSHAKE);
    let proxy = Proxy::to(&mock);
    assert_reachable(Setup::new().server("a", &mock).env("HTTP_PROXY", proxy.url())).await;
    assert!(proxy.requests.all().is_empty());
}
