//! Writes a stream that may stay open for days. hyper would keep 16 KiB of buffers for it all that
//! time, which is most of what an idle client costs, so it gives the connection up first.

use std::{io, time::SystemTime};

use bytes::Buf;
use gateway::Lasting;
use http::{HeaderValue, Response, Version, header, response::Parts};
use http_body_util::BodyExt;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use wire::Rope;

use super::routes::Body;

/// `asked_in` is the version of the request. HTTP/1.0 has no chunks.
pub fn takes(response: &Response<Body>, asked_in: Version) -> bool {
    asked_in == Version::HTTP_11 && response.extensions().get::<Lasting>().is_some()
}

/// Ends the connection with the response, or when the client hangs up.
pub async fn write(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    response: Response<Body>,
) -> io::Result<()> {
    let (head, mut body) = split(response);
    send(stream, head).await?;
    let mut ignored = [0; 64];
    loop {
        let frame = tokio::select! {
            frame = body.frame() => frame.transpose().map_err(io::Error::other)?,
            read = stream.read(&mut ignored) => match read? {
                0 => return Ok(()),
                _ => continue,
            },
        };
        let Some(frame) = frame else { break };
        // An empty chunk would end the stream.
        if let Some(data) = frame.into_data().ok().filter(Rope::has_remaining) {
            send(stream, chunk(data)).await?;
        }
    }
    send(stream, chunk(Rope::default())).await?;
    stream.shutdown().await
}

fn split(response: Response<Body>) -> (Rope, Body) {
    let (Parts { status, mut headers, .. }, body) = response.into_parts();
    // A response that another replica made may have these.
    headers.remove(header::CONTENT_LENGTH);
    headers.remove(header::DATE);
    headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
    headers.insert(header::TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
    let (mut head, date) = (Rope::new(), httpdate::fmt_http_date(SystemTime::now()));
    head.push(format!("HTTP/1.1 {status}\r\ndate: {date}\r\n").as_bytes());
    for (name, value) in &headers {
        head.push(&[name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
    }
    head.push(b"\r\n");
    (head, body)
}

fn chunk(data: Rope) -> Rope {
    let mut chunk = Rope::new();
    chunk.push(format!("{:x}\r\n", data.len()).as_bytes());
    chunk.append(data);
    chunk.push(b"\r\n");
    chunk
}

async fn send(stream: &mut (impl AsyncWrite + Unpin), mut bytes: Rope) -> io::Result<()> {
    stream.write_all_buf(&mut bytes).await?;
    stream.flush().await
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use futures_util::{StreamExt, stream};
    use http_body_util::Either;
    use tokio::io::duplex;

    use super::*;

    fn response(
        chunks: impl stream::Stream<Item = &'static str> + Send + 'static,
    ) -> Response<Body> {
        let body = gateway::Body::stream(chunks.map(|text| Bytes::from(text).into()));
        Response::builder()
            .header("x-a", "b")
            .header("content-length", 18)
            .body(Either::Left(body))
            .unwrap()
    }

    #[tokio::test]
    async fn chunks_arrive_whole_through_a_narrow_pipe_and_an_empty_one_ends_nothing() {
        let ((mut ours, mut theirs), mut text) = (duplex(7), String::new());
        let response = response(stream::iter(["a", "", "seventeen letters"]));
        tokio::try_join!(write(&mut ours, response), theirs.read_to_string(&mut text)).unwrap();
        assert!(text.starts_with("HTTP/1.1 200 OK\r\ndate: "), "{text}");
        let rest = " GMT\r\nx-a: b\r\nconnection: close\r\ntransfer-encoding: chunked\r\n\r\n\
            1\r\na\r\n11\r\nseventeen letters\r\n0\r\n\r\n";
        assert!(text.ends_with(rest), "{text}");
    }

    #[tokio::test]
    async fn a_quiet_stream_ends_when_its_client_hangs_up() {
        let (mut ours, mut theirs) = duplex(1024);
        theirs.write_all(b"\r\n").await.unwrap();
        theirs.shutdown().await.unwrap();
        write(&mut ours, response(stream::pending())).await.unwrap();
    }

    #[test]
    fn only_a_lasting_response_to_http_1_1_is_taken() {
        let mut response = response(stream::pending());
        assert!(!takes(&response, Version::HTTP_11));
        response.extensions_mut().insert(Lasting);
        assert!(takes(&response, Version::HTTP_11) && !takes(&response, Version::HTTP_10));
    }
}
