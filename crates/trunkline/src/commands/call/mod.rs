mod arguments;
mod progress;

use std::io::{self, IsTerminal};

use policy::OwnTool;
use wire::{
    Json, Object, RpcError,
    call::{Call, Outcome, Ran},
    code,
    headers::ParamHeader,
    method, schema,
};

pub(super) use self::arguments::Arguments;
use crate::{
    client::{self, Session, Target},
    error::Error,
    process,
    terminal::{self, Format},
};

#[derive(clap::Args)]
pub struct Args {
    /// The tool's name, as `trunkline tools` lists it
    tool: String,
    /// NAME=VALUE pairs, a JSON object, or `-` for a JSON object on stdin
    arguments: Vec<String>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    target: Target,
}

pub fn run(args: Args) -> Result<(), Error> {
    let called = Arguments::parse(&args.arguments).and_then(|given| {
        let work = async |session: &Session| call(session, &args, given).await;
        process::block_on(client::with_session(&args.target, work))
    });
    // Exit code 1 is kept for the tool's own errors.
    called.map_err(|error| match error {
        Error::Api(_) | Error::Io { .. } => Error::Mcp(error.to_string()),
        other => other,
    })
}

async fn call(session: &Session, args: &Args, given: Arguments) -> Result<(), Error> {
    // A tool that is not listed may still be there to call.
    let is_named = |tool: &&Object| tool.str("name").is_some_and(|name| name == args.tool);
    let listed = session.tools().iter().find(is_named);
    let found = if listed.is_none() { look_up(session, &args.tool).await } else { None };
    let tool = listed.or(found.as_ref().filter(is_named));
    let parameters = tool.map(schema::parameters).unwrap_or_default();
    let arguments = given.typed(&parameters);
    let is_suspect = !schema::fit(&arguments, &parameters);

    let params = Object::new().with("name", args.tool.as_str()).with("arguments", arguments);
    let mut call = Call::new(method::CALL_TOOL, params);
    call.wants_progress = true;
    let schema = tool.and_then(|tool| tool.get("inputSchema"));
    call.param_headers =
        schema.and_then(|schema| Some(ParamHeader::of_schema(&schema).ok()?.into()));

    let (events, receiver) = wire::call::events();
    let result = match progress::watch(session.call(&call, &events), receiver).await {
        Outcome::Result(result) => result,
        Outcome::Error(error) => return Err(refusal(&error, tool, session, &args.tool)),
        Outcome::Failed(failure) => {
            let ran = if failure.ran == Ran::No { "did not run" } else { "may have run" };
            return Err(Error::Mcp(format!("{}. The call {ran}.", failure.cause)));
        }
        _ => return Err(Error::Mcp("the tool needs more from its client than `call` has".into())),
    };

    let (text, others) = text_of(&result);
    let printed = match args.format.json {
        true => terminal::json_text(&result.to_json()),
        false => {
            print_text(&text, others || (text.is_empty() && result.contains("structuredContent")))
        }
    };
    if !result.is_true("isError") {
        return printed;
    }
    // A wrapper's result has the usage of the tool that it stood for.
    if let Some(tool) = tool
        && !OwnTool::WRAPPERS.iter().any(|it| it.name() == args.tool)
        && (is_suspect || schema::blames_arguments(&text))
    {
        terminal::note(&usage(tool));
    }
    Err(Error::Reported)
}

/// The best match for a name, where the gateway offers its tools through search.
async fn look_up(session: &Session, name: &str) -> Option<Object> {
    let is_listed = |own: OwnTool| {
        session.tools().iter().any(|tool| tool.str("name").as_deref() == Some(own.name()))
    };
    OwnTool::SEARCH.into_iter().all(is_listed).then_some(())?;
    let query = Object::new().with("query", name).with("limit", Json::from_static("1"));
    let params = Object::new().with("name", OwnTool::Find.name()).with("arguments", query);
    let (call, (events, receiver)) = (Call::new(method::CALL_TOOL, params), wire::call::events());
    let Outcome::Result(result) = progress::watch(session.call(&call, &events), receiver).await
    else {
        return None;
    };
    result.get("structuredContent")?.at(&["tools"])?.items()?.first()?.object()
}

/// The text blocks, joined by newlines and ending in one; and whether there are other blocks.
fn text_of(result: &Object) -> (String, bool) {
    let blocks = result.get("content").as_ref().and_then(Json::items).unwrap_or_default();
    let text = |block: &Json| {
        let block = block.object().filter(|block| block.str("type").as_deref() == Some("text"))?;
        block.str("text").map(String::from)
    };
    let texts: Vec<_> = blocks.iter().filter_map(text).collect();
    let mut joined = texts.join("\n");
    if !texts.is_empty() && !joined.ends_with('\n') {
        joined.push('\n');
    }
    (joined, texts.len() < blocks.len())
}

fn print_text(text: &str, has_more: bool) -> Result<(), Error> {
    // A program gets the very bytes; a terminal would act on some of them.
    let is_watched = io::stdout().is_terminal();
    match is_watched {
        true => terminal::raw(terminal::escape_lines(text).as_bytes())?,
        false => terminal::raw(text.as_bytes())?,
    }
    if has_more && (is_watched || text.is_empty()) {
        terminal::note("The result holds more than text; --json prints all of it.");
    }
    Ok(())
}

fn usage(tool: &Object) -> String {
    format!("usage: {}", schema::shape(tool))
}

fn refusal(error: &RpcError, tool: Option<&Object>, session: &Session, name: &str) -> Error {
    let hint = match tool {
        Some(tool) => (error.code() == Some(code::INVALID_PARAMS)).then(|| usage(tool)),
        None => {
            let names = session.tools().iter().filter_map(|tool| tool.str("name"));
            let near = names.filter(|known| {
                known.ends_with(&format!("__{name}")) || strsim::osa_distance(known, name) <= 2
            });
            let near: Vec<_> = near.take(5).collect();
            (!near.is_empty()).then(|| format!("Did you mean {}?", near.join(" or ")))
        }
    };
    Error::Mcp(hint.map_or_else(|| error.to_string(), |hint| format!("{error}\n{hint}")))
}
