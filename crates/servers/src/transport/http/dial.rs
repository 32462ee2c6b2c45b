//! Opening a socket: TCP, through a proxy if the environment names one, then TLS.

use std::{
    error::Error,
    future::ready,
    io,
    sync::{Arc, LazyLock},
    time::Duration,
};

use http::{HeaderValue, Uri};
use hyper_rustls::HttpsConnector;
use hyper_util::client::{
    legacy::connect::{
        Connection, HttpConnector,
        proxy::{SocksV5, Tunnel},
    },
    proxy::matcher::{Intercept, Matcher},
};
use rustls::{ClientConfig, RootCertStore};
use tokio::sync::OnceCell;
use tower::service_fn;
use tower_service::Service;
use url::{Host, Url};

use super::{
    Reach, authority, invalid_url,
    socket::{Io, Socket},
};
use crate::fault::{Fault, root_cause};

type AnyError = Box<dyn Error + Send + Sync>;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Lets the system notice a peer that vanished from under a quiet stream.
const KEEP_ALIVE: Duration = Duration::from_secs(30);

pub(super) struct Dialer {
    pub reach: Reach,
    url: Url,
    origin: Uri,
    proxy: Option<Intercept>,
}

impl Dialer {
    pub fn new(url: &Url) -> Result<Self, Fault> {
        static PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);
        if !matches!(url.scheme(), "http" | "https") {
            return Err(invalid_url());
        }
        let origin = format!("{}://{}", url.scheme(), authority(url));
        let origin = origin.parse().map_err(|_| invalid_url())?;
        let proxy = if is_loopback(url) { None } else { PROXIES.intercept(&origin) };
        Ok(Self { reach: Reach::Anywhere, url: url.clone(), origin, proxy })
    }

    /// Whether a proxy reads each request, rather than carrying a tunnel.
    pub fn is_forwarded(&self) -> bool {
        !is_tls(&self.origin) && self.proxy.as_ref().is_some_and(|proxy| !is_socks(proxy))
    }

    pub fn proxy_authorization(&self) -> Option<&HeaderValue> {
        self.proxy.as_ref().filter(|_| self.is_forwarded())?.basic_auth()
    }

    pub async fn dial(&self) -> Result<Box<Socket>, Fault> {
        let opening = async { Ok::<_, AnyError>(Socket::over(self.open().await?).await?) };
        let cause = match tokio::time::timeout(CONNECT_TIMEOUT, opening).await {
            Ok(Ok(socket)) => return Ok(socket),
            Ok(Err(error)) => root_cause(&*error),
            Err(_) => format!("no answer in {CONNECT_TIMEOUT:?}"),
        };
        let way = if self.proxy.is_some() { " through the proxy" } else { "" };
        Err(Fault::Unavailable(format!("cannot connect{way}: {cause}")))
    }

    async fn open(&self) -> Result<Box<dyn Io>, AnyError> {
        if self.reach != Reach::Anywhere {
            let addresses = self.reach.addresses(&self.url).await?;
            // A proxy looks the name up again, and is trusted to guard its own network.
            if self.proxy.is_none() {
                let checked =
                    service_fn(move |_| ready(Ok::<_, io::Error>(addresses.clone().into_iter())));
                let mut tcp = HttpConnector::new_with_resolver(checked);
                tcp.enforce_http(false);
                return connect(tcp, &self.origin).await;
            }
        }
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(KEEP_ALIVE));
        let Some(proxy) = &self.proxy else { return connect(tcp, &self.origin).await };
        if is_socks(proxy) {
            let mut socks = SocksV5::new(proxy.uri().clone(), tcp);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.into(), password.into());
            }
            return connect(socks, &self.origin).await;
        }
        if self.is_forwarded() {
            return connect(tcp, proxy.uri()).await;
        }
        let mut tunnel =
            Tunnel::new(proxy.uri().clone(), HttpsConnector::from((tcp, tls().await?)));
        if let Some(credentials) = proxy.basic_auth() {
            tunnel = tunnel.with_auth(credentials.clone());
        }
        connect(tunnel, &self.origin).await
    }
}

async fn connect<C>(mut connector: C, to: &Uri) -> Result<Box<dyn Io>, AnyError>
where
    C: Service<Uri, Response: Io + Connection, Future: Send + 'static, Error: Into<AnyError>>,
{
    if !is_tls(to) {
        return Ok(Box::new(connector.call(to.clone()).await.map_err(Into::into)?));
    }
    let mut connector = HttpsConnector::from((connector, tls().await?));
    Ok(Box::new(connector.call(to.clone()).await?))
}

/// The system's roots, or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name, read on first use.
async fn tls() -> Result<Arc<ClientConfig>, AnyError> {
    static CONFIG: OnceCell<Arc<ClientConfig>> = OnceCell::const_new();
    let load = || async {
        let found = tokio::task::spawn_blocking(rustls_native_certs::load_native_certs).await?;
        for error in found.errors {
            tracing::warn!(%error, "cannot read some CA certificates");
        }
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(found.certs);
        if roots.is_empty() {
            return Err("no CA certificates were found; install them or set SSL_CERT_FILE".into());
        }
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        Ok(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()))
    };
    CONFIG.get_or_try_init(load).await.cloned()
}

fn is_tls(uri: &Uri) -> bool {
    uri.scheme_str() == Some("https")
}

fn is_socks(proxy: &Intercept) -> bool {
    proxy.uri().scheme_str().is_some_and(|scheme| scheme.starts_with("socks"))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}
