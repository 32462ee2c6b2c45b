//! We ask for plain responses, but some servers and their proxies compress them regardless.

use std::io::{self, Write};

use bytes::Bytes;
use flate2::write::MultiGzDecoder;
use http::HeaderValue;

use crate::fault::Fault;

/// Inflates to about 1 MiB at most, so a reader's limit holds however well a body compresses.
const STEP: usize = 1024;

pub(super) struct Gunzip {
    decoder: MultiGzDecoder<Vec<u8>>,
    pub input: Bytes,
}

impl Gunzip {
    /// `None` if a body with this `Content-Encoding` is plain.
    pub fn for_coding(coding: &HeaderValue) -> Result<Option<Box<Self>>, Fault> {
        match &coding.as_bytes().to_ascii_lowercase()[..] {
            b"gzip" | b"x-gzip" => {
                let decoder = MultiGzDecoder::new(Vec::new());
                Ok(Some(Box::new(Self { decoder, input: Bytes::new() })))
            }
            b"" | b"identity" => Ok(None),
            other => Err(Fault::BadReply(format!(
                "its response has the Content-Encoding \"{:.40}\", which was not offered",
                other.escape_ascii().to_string()
            ))),
        }
    }

    /// Decodes a little of the input. Nothing is held back, since an event may be complete.
    pub fn step(&mut self) -> Result<Bytes, Fault> {
        let input = self.input.split_to(self.input.len().min(STEP));
        self.decoder.write_all(&input).and_then(|()| self.decoder.flush()).map_err(damaged)?;
        Ok(std::mem::take(self.decoder.get_mut()).into())
    }

    /// Checks the length and the checksum.
    pub fn finish(&mut self) -> Result<(), Fault> {
        self.decoder.try_finish().map_err(damaged)
    }
}

fn damaged(error: io::Error) -> Fault {
    Fault::BadReply(format!("its gzip body is damaged: {error}"))
}
