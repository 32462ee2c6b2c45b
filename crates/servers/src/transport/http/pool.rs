//! Idle sockets, the most recently used first.

use std::{collections::VecDeque, future::poll_fn, task::Poll, time::Duration};

use hyper::body::Incoming;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::socket::{Socket, peek};

const CAPACITY: usize = 512;

/// Under the minute after which load balancers drop a quiet connection.
const MAX_IDLE: Duration = Duration::from_secs(50);

/// Node and uvicorn hang up after five seconds. A request that crossed that could not be resent.
const ABOUT_TO_CLOSE: std::ops::Range<Duration> = Duration::from_secs(4)..Duration::from_secs(6);

/// How long, in how many chunks, a response may go on after the part that we wanted.
const DRAIN_TIME: Duration = Duration::from_secs(1);
const DRAIN_CHUNKS: usize = 8;

/// How many unfinished responses one request looks at before it opens a new socket.
const DRAIN_LOOKS: usize = 4;

#[derive(Default)]
pub(super) struct Pool(Mutex<VecDeque<Idle>>);

struct Idle {
    socket: Box<Socket>,
    /// An event stream ends a moment after its reply. Its caller does not wait for that.
    unread: Option<Incoming>,
    since: Instant,
}

impl Pool {
    pub fn take(&self) -> Option<Box<Socket>> {
        let mut looks = 0;
        while looks < DRAIN_LOOKS {
            let mut idle = self.0.lock().pop_back()?;
            let age = idle.since.elapsed();
            if age > MAX_IDLE || ABOUT_TO_CLOSE.contains(&age) {
                continue;
            }
            if idle.drain() {
                if idle.socket.is_ready() {
                    return Some(idle.socket);
                }
            } else if age < DRAIN_TIME {
                looks += 1;
                self.0.lock().push_front(idle);
            }
        }
        None
    }

    pub fn put(&self, socket: Box<Socket>, unread: Option<Incoming>) {
        let mut idle = Idle { socket, unread, since: Instant::now() };
        idle.drain();
        let mut sockets = self.0.lock();
        sockets.push_back(idle);
        if sockets.len() > CAPACITY {
            sockets.pop_front();
        }
    }

    pub fn sweep(&self) {
        self.0.lock().retain_mut(|idle| match idle.since.elapsed() {
            age if age < DRAIN_TIME => true,
            age => age < MAX_IDLE && idle.drain() && idle.socket.is_ready(),
        });
    }
}

impl Idle {
    /// Reads what has arrived of the last response, and says whether it has ended.
    fn drain(&mut self) -> bool {
        let Some(body) = &mut self.unread else { return true };
        for _ in 0..DRAIN_CHUNKS {
            match peek(poll_fn(|context| self.socket.poll_chunk(body, context))) {
                Poll::Ready(Some(Ok(_))) => {}
                Poll::Ready(_) => {
                    self.unread = None;
                    return true;
                }
                Poll::Pending => break,
            }
        }
        false
    }
}
