//! The certificate and key. They are inputs like any other, so a renewal is a reload.

use std::sync::Arc;

use rustls::{
    ServerConfig,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

use super::reader::{Reader, Result};
use crate::{
    Tls,
    file::{Setting, TlsTable, kinds::Place},
};

impl Reader<'_> {
    pub(super) fn tls(&mut self, table: TlsTable) -> Result<Tls> {
        let chain = self.pem("tls.certificate", &table.certificate)?;
        let chain = CertificateDer::pem_slice_iter(chain.as_bytes());
        let chain = chain.collect::<std::result::Result<Vec<_>, _>>().unwrap_or_default();
        let Some(certificate) = chain.first().cloned() else {
            let why = "expected a file of certificates in PEM";
            return Err(self.refuse("tls.certificate", &table.certificate, why));
        };
        let key = self.pem("tls.key", &table.key)?;
        let refuse = |why: &str| self.refuse("tls.key", &table.key, why);
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes())
            .map_err(|_| refuse("expected a file with a private key in PEM, not encrypted"))?;
        let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
        config.map(|server| Tls { server: Arc::new(server), certificate }).map_err(|error| {
            match error {
                rustls::Error::InconsistentKeys(_) => {
                    refuse("it is not the key of `tls.certificate`")
                }
                other => refuse(&format!("cannot serve with this key and certificate: {other}")),
            }
        })
    }

    fn pem(&mut self, key: &str, setting: &Setting<Place>) -> Result<String> {
        let found = self.named_file(key, setting)?;
        found
            .map(|(_, text)| text)
            .ok_or_else(|| self.refuse(key, setting, "there is no such file"))
    }
}
