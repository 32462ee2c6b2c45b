//! One HTTP connection, driven by whoever is using it instead of by a task of its own.
//!
//! All progress comes from polling hyper's connection, so only that poll gets the caller's waker.
//! The response and its body are just looked at afterwards, which spares the task waking itself.

use std::{
    future::poll_fn,
    pin::{Pin, pin},
    task::{Context, Poll, Waker, ready},
};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::{
    body::Incoming,
    client::conn::http1::{self, Connection, SendRequest},
};
use tokio::task::coop::unconstrained;
use wire::Rope;

pub(super) trait Io: hyper::rt::Read + hyper::rt::Write + Send + Unpin + 'static {}

impl<T: hyper::rt::Read + hyper::rt::Write + Send + Unpin + 'static> Io for T {}

pub(super) struct Socket {
    sender: SendRequest<Full<Rope>>,
    driver: Driver,
}

/// Emptied when the connection ends, which fails whatever still waits on it.
struct Driver(Option<Connection<Box<dyn Io>, Full<Rope>>>);

impl Driver {
    fn drive(&mut self, context: &mut Context<'_>) -> Poll<()> {
        if let Some(connection) = &mut self.0 {
            let _ = ready!(Pin::new(connection).poll(context));
            self.0 = None;
        }
        Poll::Ready(())
    }
}

pub(super) struct SendError {
    pub error: hyper::Error,
    /// Not a byte of the request was written.
    pub unsent: bool,
}

impl Socket {
    pub async fn over(io: Box<dyn Io>) -> hyper::Result<Box<Self>> {
        let (sender, driver) = http1::handshake(io).await?;
        let mut socket = Box::new(Self { sender, driver: Driver(Some(driver)) });
        poll_fn(|context| {
            let _ = socket.driver.drive(context);
            socket.sender.poll_ready(context)
        })
        .await?;
        Ok(socket)
    }

    /// Catches up with what happened while nobody was polling, such as the server hanging up.
    pub fn is_ready(&mut self) -> bool {
        peek(poll_fn(|context| self.driver.drive(context))).is_pending() && self.sender.is_ready()
    }

    pub fn send(
        &mut self,
        request: Request<Full<Rope>>,
    ) -> impl Future<Output = Result<Response<Incoming>, SendError>> {
        let Self { sender, driver } = self;
        let response = sender.try_send_request(request);
        async move {
            let mut response = pin!(response);
            let answered = poll_fn(|context| {
                let _ = driver.drive(context);
                peek(&mut response)
            });
            answered.await.map_err(|error| SendError {
                unsent: error.message().is_some(),
                error: error.into_error(),
            })
        }
    }

    pub fn poll_chunk(
        &mut self,
        body: &mut Incoming,
        context: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Bytes>>> {
        let mut frame = peek(body.frame());
        if frame.is_pending() {
            let _ = self.driver.drive(context);
            frame = peek(body.frame());
        }
        frame.map_ok(|frame| frame.into_data().unwrap_or_default())
    }
}

/// Polls without asking to be woken, and so outside tokio's budget, which would need a wake-up.
pub(super) fn peek<F: Future>(future: F) -> Poll<F::Output> {
    pin!(unconstrained(future)).poll(&mut Context::from_waker(Waker::noop()))
}
