//! A certificate names the balancer, not a replica's address. So each replica says in its lease which
//! one it serves, and a hop trusts exactly those.

use std::sync::Arc;

use arc_swap::ArcSwap;
use config::Config;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{
        WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature,
    },
    pki_types::{CertificateDer, ServerName, UnixTime},
};

use super::Peer;
use crate::digest::digest_of;

#[derive(Debug)]
struct Leased {
    peers: Arc<ArcSwap<Vec<Peer>>>,
    algorithms: WebPkiSupportedAlgorithms,
}

/// Empty without TLS.
pub fn own_fingerprint(config: &Config) -> String {
    config.tls.as_ref().map(|tls| digest_of(&tls.certificate)).unwrap_or_default()
}

pub fn trusting(peers: Arc<ArcSwap<Vec<Peer>>>) -> ClientConfig {
    let provider = aws_lc_rs::default_provider();
    let leased = Leased { peers, algorithms: provider.signature_verification_algorithms };
    ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .expect("the default provider has the default versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(leased))
        .with_no_client_auth()
}

impl ServerCertVerifier for Leased {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let shown = digest_of(certificate);
        match self.peers.load().iter().any(|peer| *peer.certificate == *shown) {
            true => Ok(ServerCertVerified::assertion()),
            false => Err(CertificateError::UnknownIssuer.into()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
