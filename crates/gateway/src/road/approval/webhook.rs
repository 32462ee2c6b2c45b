//! Announces a call that has joined the queue.

use std::time::Duration;

use config::Webhook;
use http::{HeaderMap, Method};
use servers::{HttpError, Origin};
use url::Url;
use wire::Json;

use super::Waiting;

const TIMEOUT: Duration = Duration::from_secs(10);

/// A failure is only logged: the call is in the queue all the same.
pub async fn announce(webhook: &Webhook, base: &Url, waiting: &Waiting, arguments: &str) {
    let body = body(base, waiting, webhook.include_arguments.then_some(arguments));
    let post = async {
        let origin = Origin::new(webhook.url.clone(), webhook.headers.clone(), 0)?;
        let body = body.into_bytes().into();
        let response = origin.send(Method::POST, &webhook.url, HeaderMap::new(), body).await?;
        Ok::<_, HttpError>(response.status())
    };
    let cause = match tokio::time::timeout(TIMEOUT, post).await {
        Ok(Ok(status)) if status.is_success() => return,
        Ok(Ok(status)) => format!("answered with HTTP {status}"),
        Ok(Err(error)) => error.to_string(),
        Err(_) => format!("did not answer within {TIMEOUT:?}"),
    };
    tracing::warn!(id = waiting.id, ?cause, "the approvals webhook failed");
}

fn body(
    base: &Url,
    Waiting { id, request, expires_at, .. }: &Waiting,
    arguments: Option<&str>,
) -> Json {
    let link = format!("{base}console/approvals/{id}");
    // A chat shows this as markup, so it holds no word of a server's or a model's.
    let text =
        format!("A call by {} to {} waits for approval: {link}", request.user, request.server);
    let mut body = Json::of(request).object().unwrap_or_default();
    body.set("event", "approval_requested");
    body.set("id", id.as_str());
    body.set("expires_at", humantime::format_rfc3339_millis(*expires_at).to_string());
    body.set("link", link);
    body.set("text", text);
    if let Some(arguments) = arguments {
        body.set("arguments", arguments);
    }
    body.into()
}
