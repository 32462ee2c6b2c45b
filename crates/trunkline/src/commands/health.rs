use std::time::Duration;

use crate::{
    error::Error,
    process,
    remote::{ApiError, Remote},
    terminal::{self, Format},
};

const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    remote: Remote,
}

pub fn run(args: Args) -> Result<(), Error> {
    process::block_on(async {
        let api = args.remote.api()?.with_timeout(TIMEOUT);
        let answer = api.probe(&api.url(&["ready"])).await.map_err(|error| match error {
            ApiError::Refused {
                status: status @ http::StatusCode::SERVICE_UNAVAILABLE,
                code,
                ..
            } => {
                let message = "the gateway is not ready: it is starting or stopping, or has lost its database".into();
                ApiError::Refused { status, code, message }
            }
            other => other,
        });
        let printed = match (args.format.json, answer.is_ok()) {
            (true, ready) => terminal::json(&serde_json::json!({ "ready": ready })),
            (false, true) => terminal::print("ready"),
            (false, false) => Ok(()),
        };
        answer?;
        printed
    })
}
