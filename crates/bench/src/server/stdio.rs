use std::io::{self, BufRead, BufReader, Write};

use wire::Rope;

use super::{Profile, Request, Server};
use crate::Result;

/// Flushes each reply by itself, as real servers do: batching here would flatter the gateway.
pub fn serve(profile: Profile) -> Result<()> {
    let server = Server::new(profile);
    let mut output = io::stdout().lock();
    for line in BufReader::with_capacity(64 * 1024, io::stdin()).lines() {
        let line = line?;
        let request: Request = serde_json::from_str(&line)?;
        let Some(id) = request.id else { continue };
        let mut reply = Rope::new();
        server.reply(id, &request, &mut reply);
        reply.push(b"\n");
        output.write_all(&reply.into_bytes())?;
    }
    Ok(())
}
