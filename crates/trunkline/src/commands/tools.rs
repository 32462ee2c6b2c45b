use wire::{Json, Object, schema};

use crate::{
    client::{self, Target},
    error::Error,
    process,
    terminal::{self, Format},
};

const SUMMARY_LENGTH: usize = 160;

#[derive(clap::Args)]
pub struct Args {
    /// Print the server's instructions instead
    #[arg(long)]
    instructions: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    target: Target,
}

pub fn run(args: Args) -> Result<(), Error> {
    process::block_on(client::with_session(&args.target, async |session| {
        let (tools, instructions) = (session.tools(), &session.offer.instructions);
        match (args.instructions, args.format.json) {
            (true, true) => terminal::json(instructions),
            (true, false) => instructions.as_deref().map_or(Ok(()), terminal::print),
            (false, true) => terminal::json_text(&Json::array(tools)),
            (false, false) if tools.is_empty() => {
                terminal::note("There are no tools.");
                Ok(())
            }
            (false, false) => tools.iter().try_for_each(|tool| terminal::print(&entry(tool))),
        }
    }))
}

/// Its shape, and the start of its description.
fn entry(tool: &Object) -> String {
    let shape = schema::shape(tool);
    let description = tool.str("description").unwrap_or_default();
    let Some(summary) = description.trim().lines().next() else { return shape };
    match summary.char_indices().nth(SUMMARY_LENGTH) {
        Some((end, _)) => format!("{shape}\n    {}...", &summary[..end]),
        None => format!("{shape}\n    {summary}"),
    }
}
