//! What the gateway and a keeper tell each other: first the server's pipes, then lines of JSON.

use std::{
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::net,
    },
};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    net::UnixStream,
};

use crate::transport::stdio::Launch;

const PIPES_SPACE: usize = rustix::cmsg_space!(ScmRights(3));

/// Not in the keeper's arguments, which anyone can read, nor in its environment, where a server's
/// `LD_PRELOAD` would act on the keeper.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub launch: Launch,
    pub descriptor_limit: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    Started,
    Failed(String),
    /// The server's raw wait status.
    Exited(i32),
    /// No descendant is left.
    Emptied,
}

pub(super) struct Lifeline(Lines<BufReader<UnixStream>>);

impl Lifeline {
    pub fn new(socket: net::UnixStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self(BufReader::with_capacity(512, UnixStream::from_std(socket)?).lines()))
    }

    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.0.get_mut().write_all(&line).await
    }

    /// `None` once the other side has let go. Safe to cancel.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> Option<T> {
        serde_json::from_str(&self.0.next_line().await.ok()??).ok()
    }

    /// To the other side this looks like our death, but we still hear from it.
    pub async fn let_go(&mut self) {
        let _ = self.0.get_mut().shutdown().await;
    }
}

pub(super) fn send_pipes(socket: impl AsFd, pipes: &[BorrowedFd<'_>; 3]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); PIPES_SPACE];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(pipes));
    sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)?;
    Ok(())
}

pub(super) fn receive_pipes(socket: impl AsFd) -> io::Result<[OwnedFd; 3]> {
    let mut space = [MaybeUninit::uninit(); PIPES_SPACE];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)?;
    let pipes = match control.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(pipes)) => pipes.collect(),
        _ => Vec::new(),
    };
    pipes.try_into().map_err(|_| io::Error::other("the server's pipes are missing"))
}
