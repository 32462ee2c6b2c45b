//! How traces and metrics reach a collector: by the gateway's own HTTP client.

use std::{error::Error, time::Duration};

use bytes::Bytes;
use http::{Request, Response};
use servers::Reach;
use tokio::runtime::Builder;

const LARGEST_ANSWER: usize = 1 << 20;

/// On a runtime of its own, because the last spans end with the gateway's.
pub fn post(
    request: Request<Vec<u8>>,
    limit: Duration,
) -> Result<Response<Bytes>, Box<dyn Error + Send + Sync>> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let exchange = servers::fetch(request, Reach::Anywhere, LARGEST_ANSWER);
    let answer = runtime.block_on(async { tokio::time::timeout(limit, exchange).await });
    // A name lookup that hangs is not waited for.
    runtime.shutdown_background();
    let answer = answer.map_err(|_| format!("it gave no answer in {limit:?}"))?;
    Ok(answer.map_err(|error| format!("it {error}"))?)
}
