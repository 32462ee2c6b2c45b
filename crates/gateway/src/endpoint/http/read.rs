//! Reads the body of a POST.

use std::time::Duration;

use bytes::Bytes;
use http::header;
use http_body::Body as _;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tokio::time::{Instant, timeout, timeout_at};
use wire::{Gather, Overflow};

use super::Refusal;
use crate::{Gateway, endpoint::Visit};

/// Each byte that arrives earns this much more time, so a body must average 64 KiB a second.
const PER_BYTE: Duration = Duration::from_nanos(15_259);
/// A client that is still sending sees a reset rather than our refusal, so we listen a little longer.
const DISCARD_FOR: Duration = Duration::from_secs(2);

pub async fn read_text(
    gateway: &Gateway,
    visit: &Visit,
    mut body: Incoming,
) -> Result<Bytes, Refusal> {
    if visit.headers.get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
        return Err(Refusal::Encoded);
    }
    let text = read(gateway, visit, &mut body).await;
    if matches!(text, Err(Refusal::TooLarge { .. } | Refusal::NoRoom))
        && !visit.headers.contains_key(header::EXPECT)
    {
        let _ = Box::pin(timeout(DISCARD_FOR, async {
            while let Ok(Some(_)) = chunk(&mut body).await {}
        }))
        .await;
    }
    text
}

async fn read(gateway: &Gateway, visit: &Visit, body: &mut Incoming) -> Result<Bytes, Refusal> {
    let (limit, patience) = {
        let config = &gateway.setup.load().config;
        (config.max_message, config.limits.client_timeout)
    };
    let refusal = |why| match why {
        Overflow::Size => Refusal::TooLarge { limit },
        Overflow::Memory => Refusal::NoRoom,
    };
    let whole = Gather::expecting(limit, body.size_hint().lower()).map_err(refusal)?;
    let mut whole = whole.sent_by(|| gateway.load.bytes(visit.caller.user()));
    let mut deadline = Instant::now() + patience;
    while !body.is_end_stream()
        && let Some(part) =
            timeout_at(deadline, chunk(body)).await.map_err(|_| Refusal::SlowBody)??
    {
        deadline += PER_BYTE * u32::try_from(part.len()).unwrap_or(u32::MAX);
        whole.push(part).map_err(refusal)?;
    }
    Ok(whole.finish())
}

async fn chunk(body: &mut Incoming) -> Result<Option<Bytes>, Refusal> {
    let frame = body.frame().await.transpose().map_err(|_| Refusal::BrokenBody)?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}
