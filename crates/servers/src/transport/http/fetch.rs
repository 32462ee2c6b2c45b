//! One request and its whole answer, as OAuth needs them.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, Request, Response, header};
use url::Url;

use super::{HttpError, Origin, Reach, invalid_url};
use crate::fault::Fault;

const TIMEOUT: Duration = Duration::from_secs(15);

/// `limit` bounds the body. No redirect is followed but a 307 or 308 within the origin.
pub async fn fetch(
    request: Request<Vec<u8>>,
    reach: Reach,
    limit: usize,
) -> Result<Response<Bytes>, HttpError> {
    let (head, body) = request.into_parts();
    let url = Url::parse(&head.uri.to_string()).map_err(|_| HttpError(invalid_url()))?;
    let mut headers = head.headers;
    headers.entry(header::ACCEPT).or_insert(HeaderValue::from_static("application/json"));
    let exchange = async {
        let origin = Origin::new(url.clone(), HeaderMap::new(), limit)?.within(reach);
        let answer = origin.send(head.method, &url, headers, Bytes::from(body).into()).await?;
        let (mut head, ()) = Response::new(()).into_parts();
        (head.status, head.headers) = (answer.status(), answer.headers().clone());
        Ok(Response::from_parts(head, answer.bytes().await?))
    };
    let silence = |_| Err(HttpError(Fault::Lost(format!("no answer in {TIMEOUT:?}"))));
    tokio::time::timeout(TIMEOUT, exchange).await.unwrap_or_else(silence)
}

/// Fetches with GET.
pub async fn get(url: &Url, reach: Reach, limit: usize) -> Result<Response<Bytes>, HttpError> {
    let request = Request::builder().method(Method::GET).uri(url.as_str()).body(Vec::new());
    fetch(request.map_err(|_| HttpError(invalid_url()))?, reach, limit).await
}
