//! Reads the body of a POST.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, header};
use http_body::Body as _;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tokio::time::timeout;
use wire::Payload;

use super::Refusal;

/// How long a client may take to send one body.
const READ_WITHIN: Duration = Duration::from_secs(120);
/// A client that is still sending sees a reset rather than our refusal, so we listen a little longer.
const DISCARD_FOR: Duration = Duration::from_secs(2);

pub async fn read_payload(
    headers: &HeaderMap,
    mut body: Incoming,
    limit: usize,
) -> Result<Payload, Refusal> {
    if headers.get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
        return Err(Refusal::Encoded);
    }
    let text = timeout(READ_WITHIN, read(&mut body, limit)).await.unwrap_or(Err(Refusal::SlowBody));
    if matches!(text, Err(Refusal::TooLarge { .. })) && !headers.contains_key(header::EXPECT) {
        let _ = Box::pin(timeout(DISCARD_FOR, async {
            while let Ok(Some(_)) = chunk(&mut body).await {}
        }))
        .await;
    }
    Ok(Payload::parse(text?)?)
}

async fn read(body: &mut Incoming, limit: usize) -> Result<Bytes, Refusal> {
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    if announced > limit {
        return Err(Refusal::TooLarge { limit });
    }
    let first = chunk(body).await?.unwrap_or_default();
    if body.is_end_stream() {
        return Ok(first);
    }
    let mut text = Vec::with_capacity(announced);
    let mut next = Some(first);
    while let Some(part) = next {
        if text.len() + part.len() > limit {
            return Err(Refusal::TooLarge { limit });
        }
        text.extend_from_slice(&part);
        next = chunk(body).await?;
    }
    Ok(text.into())
}

async fn chunk(body: &mut Incoming) -> Result<Option<Bytes>, Refusal> {
    let frame = body.frame().await.transpose().map_err(|_| Refusal::BrokenBody)?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}
