//! A certificate for a subject, and the client that trusts it.

use std::{fs, path::PathBuf, sync::Arc};

use rustls::{ClientConfig, RootCertStore, crypto::aws_lc_rs};
use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio_rustls::{TlsConnector, client::TlsStream};

use crate::Result;

const HOST: &str = "127.0.0.1";

pub struct Tls {
    /// Holds the certificate and then its key.
    pub pem: PathBuf,
    connector: TlsConnector,
    _folder: TempDir,
}

impl Tls {
    pub fn issue() -> Result<Arc<Self>> {
        let (issued, folder) =
            (rcgen::generate_simple_self_signed([HOST.into()])?, TempDir::new()?);
        let pem = folder.path().join("identity.pem");
        fs::write(&pem, issued.cert.pem() + &issued.signing_key.serialize_pem())?;
        let mut roots = RootCertStore::empty();
        roots.add(issued.cert.into())?;
        let config = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        Ok(Self { pem, connector: Arc::new(config).into(), _folder: folder }.into())
    }

    pub(super) async fn open(&self, stream: TcpStream) -> Result<TlsStream<TcpStream>> {
        Ok(self.connector.connect(HOST.try_into()?, stream).await?)
    }
}
