use std::{
    convert::Infallible,
    pin::Pin,
    task::{Context, Poll},
};

use futures_util::{FutureExt, Stream, StreamExt, stream::BoxStream};
use http_body::{Frame, SizeHint};
use wire::Rope;

/// The body of a response: whole, or a stream.
#[derive(Default)]
pub struct Body(Kind);

#[derive(Default)]
enum Kind {
    #[default]
    Empty,
    Whole(Rope),
    Stream(BoxStream<'static, Rope>),
}

impl Body {
    pub fn stream(chunks: impl Stream<Item = Rope> + Send + 'static) -> Self {
        Self(Kind::Stream(chunks.boxed()))
    }
}

/// Marks a response as a stream that no reply will end.
#[derive(Clone)]
pub struct Lasting;

pub fn lasting(mut response: http::Response<Body>) -> http::Response<Body> {
    if matches!(response.body().0, Kind::Stream(_)) {
        response.extensions_mut().insert(Lasting);
    }
    response
}

/// For a [`Lasting`] stream: keeps `held` until it ends.
pub fn holding(held: impl Send + 'static, response: http::Response<Body>) -> http::Response<Body> {
    lasting(response).map(|body| match body.0 {
        Kind::Stream(chunks) => Body::stream(chunks.inspect(move |_| {
            let _ = &held;
        })),
        _ => body,
    })
}

/// Ends the response, if it streams, when `end` comes.
pub fn until(
    end: impl Future + Send + 'static,
    response: http::Response<Body>,
) -> http::Response<Body> {
    response.map(|body| match body.0 {
        Kind::Stream(chunks) => Body::stream(chunks.take_until(end.map(drop))),
        _ => body,
    })
}

impl From<Rope> for Body {
    fn from(whole: Rope) -> Self {
        Self(Kind::Whole(whole))
    }
}

impl http_body::Body for Body {
    type Data = Rope;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Rope>, Infallible>>> {
        let chunk = match &mut self.0 {
            Kind::Stream(chunks) => std::task::ready!(chunks.poll_next_unpin(context)),
            rest => match std::mem::take(rest) {
                Kind::Whole(whole) => Some(whole),
                _ => None,
            },
        };
        Poll::Ready(chunk.map(|chunk| Ok(Frame::data(chunk))))
    }

    fn is_end_stream(&self) -> bool {
        matches!(self.0, Kind::Empty)
    }

    fn size_hint(&self) -> SizeHint {
        match &self.0 {
            Kind::Empty => SizeHint::with_exact(0),
            Kind::Whole(whole) => SizeHint::with_exact(whole.len() as u64),
            Kind::Stream(_) => SizeHint::default(),
        }
    }
}
