//! The start of a connection to a gateway that has `[tls]`.

use std::{io, net::IpAddr, sync::Arc, time::Duration};

use rustls::ServerConfig;
use tokio::{
    io::{AsyncWriteExt, copy, sink},
    net::TcpStream,
    time::timeout,
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// The first byte of every TLS connection, and of no HTTP request.
const HANDSHAKE_RECORD: u8 = 0x16;
const REFUSAL: &[u8] = b"HTTP/1.1 400 Bad Request\r\ncontent-type: text/plain\r\n\
                         connection: close\r\n\r\nThis port serves HTTPS. Use https:// in the URL.\n";

pub enum Opened {
    Secure(Box<TlsStream<TcpStream>>),
    /// From loopback, which crosses no wire. So `trunkline health` and the other commands work
    /// beside the gateway, where the certificate's name and issuer would not pass.
    Plain(TcpStream),
}

pub async fn open(
    stream: TcpStream,
    tls: Arc<ServerConfig>,
    patience: Duration,
) -> io::Result<Opened> {
    let peer = stream.peer_addr()?.ip();
    timeout(patience.min(HANDSHAKE_TIMEOUT), handshake(stream, tls, peer)).await?
}

async fn handshake(
    mut stream: TcpStream,
    tls: Arc<ServerConfig>,
    peer: IpAddr,
) -> io::Result<Opened> {
    let mut first = [0];
    stream.peek(&mut first).await?;
    if first == [HANDSHAKE_RECORD] {
        return Ok(Opened::Secure(Box::new(TlsAcceptor::from(tls).accept(stream).await?)));
    }
    if peer.to_canonical().is_loopback() {
        return Ok(Opened::Plain(stream));
    }
    stream.write_all(REFUSAL).await?;
    stream.shutdown().await?;
    // Closing with the request unread would reset the connection, and lose the refusal.
    copy(&mut stream, &mut sink()).await?;
    Err(io::Error::other("it does not speak TLS"))
}

#[cfg(test)]
mod tests {
    use rustls::{crypto::aws_lc_rs, server::ResolvesServerCertUsingSni};
    use tokio::{io::AsyncReadExt, net::TcpListener};

    use super::*;

    #[tokio::test]
    async fn plain_http_from_another_machine_is_refused_and_told_why() {
        let tls = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(ResolvesServerCertUsingSni::new()));
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut client = TcpStream::connect(socket.local_addr().unwrap()).await.unwrap();
        let (stream, _) = socket.accept().await.unwrap();
        let ask = async move {
            client.write_all(b"GET /ready HTTP/1.1\r\n\r\n").await.unwrap();
            let mut answer = String::new();
            client.read_to_string(&mut answer).await.unwrap();
            answer
        };
        let elsewhere = IpAddr::from([192, 0, 2, 1]);
        let refuse = async { handshake(stream, tls.into(), elsewhere).await.is_err() };
        let (is_refused, answer) = tokio::join!(refuse, ask);
        assert!(is_refused && answer.starts_with("HTTP/1.1 400") && answer.contains("https://"));
    }
}
