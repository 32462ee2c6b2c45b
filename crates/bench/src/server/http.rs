use std::{
    net::{SocketAddr, TcpListener},
    sync::OnceLock,
};

use http::{Method, Response, StatusCode, header};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use wire::{Rope, headers};

use super::{Profile, Request, Server};
use crate::Result;

static SERVERS: [OnceLock<Server>; Profile::ALL.len()] = [const { OnceLock::new() }; _];

/// Serves on a thread of its own, for as long as this process lives.
pub fn start() -> Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    std::thread::spawn(|| serve(listener).inspect_err(|error| eprintln!("server: {error}")));
    Ok(address)
}

/// Serves each profile at `/<its name>`.
pub fn serve(listener: TcpListener) -> Result<()> {
    listener.set_nonblocking(true)?;
    crate::runtime()?.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        loop {
            let (stream, _) = listener.accept().await?;
            stream.set_nodelay(true)?;
            let stream = TokioIo::new(stream);
            tokio::spawn(http1::Builder::new().serve_connection(stream, service_fn(respond)));
        }
    })
}

async fn respond(request: http::Request<Incoming>) -> Result<Response<Full<Rope>>> {
    let empty = |status| Ok(Response::builder().status(status).body(Full::default())?);
    let name = request.uri().path().trim_matches('/');
    let Some(at) = Profile::ALL.iter().position(|profile| profile.name == name) else {
        return empty(StatusCode::NOT_FOUND);
    };
    let server = SERVERS[at].get_or_init(|| Server::new(Profile::ALL[at]));
    if request.method() != Method::POST {
        return empty(StatusCode::METHOD_NOT_ALLOWED);
    }
    let body = request.into_body().collect().await?.to_bytes();
    let Ok(request) = serde_json::from_slice::<Request>(&body) else {
        return empty(StatusCode::BAD_REQUEST);
    };
    let Some(id) = request.id else { return empty(StatusCode::ACCEPTED) };

    let mut response = Response::builder();
    if request.method == "initialize" {
        response = response.header(headers::SESSION_ID, "5f0c1d1e-8a4b-4c55-9d0e-3b7a6c2f9e41");
    }
    let mut reply = Rope::new();
    if server.profile.sse {
        Server::report_progress(&request, &mut reply);
        reply.push(b"event: message\ndata: ");
        server.reply(id, &request, &mut reply);
        reply.push(b"\n\n");
        // A real server does not know a stream's length beforehand.
        response = response
            .header(header::CONTENT_TYPE, "text/event-stream")
            .header(header::TRANSFER_ENCODING, "chunked");
    } else {
        server.reply(id, &request, &mut reply);
        response = response.header(header::CONTENT_TYPE, "application/json");
    }
    Ok(response.body(Full::new(reply))?)
}
