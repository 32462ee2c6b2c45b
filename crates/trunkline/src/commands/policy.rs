//! `policy explain`: what would become of a call, and why.

use std::{path::PathBuf, sync::Arc};

use admin::types::policy::{Explain, Explanation};
use futures_util::future::join_all;
use http::Method;
use servers::Desired;
use wire::{Json, schema};

use super::call::Arguments;
use crate::{
    error::Error,
    process::{self, StopSignals},
    remote::Remote,
    terminal::{self, Format},
    trial::{self, Trial},
};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Say what would become of a call, and which rule decides it. The tool is not called
    Explain(Args),
}

#[derive(clap::Args)]
pub struct Args {
    /// Who calls
    user: String,
    /// As clients see it, or as SERVER/TOOL
    tool: String,
    /// NAME=VALUE pairs, a JSON object, or `-` for a JSON object on stdin
    arguments: Vec<String>,
    /// Call through this profile
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// The user's groups; '' for none [default: those of their keys]
    #[arg(long, visible_alias = "group", value_name = "A,B", value_delimiter = ',')]
    groups: Option<Vec<String>>,
    /// Start this file's servers and go by its rules, instead of asking a running gateway
    #[arg(long, value_name = "FILE", conflicts_with_all = ["url", "key"])]
    config: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    remote: Remote,
}

pub fn run(Action::Explain(args): Action) -> Result<(), Error> {
    let given = Arguments::parse(&args.arguments)?;
    process::block_on(async {
        let explanation = match &args.config {
            Some(path) => from_file(path.clone(), &args, given).await?,
            None => {
                let api = args.remote.api()?;
                let url = api.url(&["api", "policy", "explain"]);
                let ask = async |asked| Ok(api.send(Method::POST, &url, &asked).await?);
                explain(&args, given, ask).await?
            }
        };
        if args.format.json { terminal::json(&explanation) } else { print(&args, &explanation) }
    })
}

async fn from_file(path: PathBuf, args: &Args, given: Arguments) -> Result<Explanation, Error> {
    let config = super::load_config(Some(path))?;
    process::raise_descriptor_limit();
    let mut signals = StopSignals::catch().map_err(Error::io("catch signals"))?;
    let setup = Arc::new(trial::foresee(&config).await?);
    let mut enabled = config.servers.clone();
    enabled.retain(|server| setup.desired(server) == Desired::Enabled);
    let store = crate::state::read_only(&config).await?;
    let trial = Trial::start(&config, enabled.clone())?;
    let work = async {
        let mut servers = Vec::new();
        let outcomes = join_all(enabled.iter().map(|server| trial.outcome(&server.name))).await;
        for (server, outcome) in enabled.iter().zip(outcomes) {
            match outcome {
                Ok((running, _)) => servers.push(running),
                Err(failure) => {
                    terminal::note(&format!("warning: {}: {}", server.name, failure.cause));
                }
            }
        }
        let ask = async |asked: Explain| {
            let supposed = asked.supposed();
            let supposed = supposed.ok_or(Error::Usage("cannot read the arguments".into()))?;
            Ok(supposed.explain_with(setup.clone(), store.as_ref(), &servers).await?.into())
        };
        explain(args, given, ask).await
    };
    let explained = signals.unless_stopped(work).await;
    trial.stop().await;
    if let Some(store) = store {
        store.close().await;
    }
    explained?
}

/// Asks twice: the first answer has the schema, which types the pairs as it does for `call`.
async fn explain(
    args: &Args,
    given: Arguments,
    ask: impl AsyncFn(Explain) -> Result<Explanation, Error>,
) -> Result<Explanation, Error> {
    let named = |groups: &Vec<String>| groups.iter().filter(|g| !g.is_empty()).cloned().collect();
    let asked = Explain {
        user: args.user.clone(),
        groups: args.groups.as_ref().map(named),
        profile: args
            .profile
            .clone()
            .or_else(|| args.remote.profile().filter(|_| args.config.is_none())),
        tool: args.tool.clone(),
        arguments: None,
    };
    let definition = Json::of(&ask(asked.clone()).await?.definition).object().unwrap_or_default();
    let arguments = given.typed(&schema::parameters(&definition)).to_json();
    ask(Explain { arguments: arguments.decode().ok(), ..asked }).await
}

fn print(args: &Args, found: &Explanation) -> Result<(), Error> {
    let listed = |names: &[String]| (!names.is_empty()).then(|| names.join(", "));
    let rule = found.rule.as_ref();
    let groups = listed(&found.groups).map_or("no groups".into(), |groups| format!("in {groups}"));
    let rows = [
        ("rule", rule.map(|rule| format!("{} ({})", rule.name, rule.place))),
        ("when", rule.and_then(|rule| rule.when.clone())),
        ("message", rule.and_then(|rule| rule.message.clone())),
        ("user", Some(format!("{} ({groups})", args.user))),
        ("tool", Some(format!("{}/{}, as {}", found.server, found.tool, found.exposed))),
        ("fixed", listed(&found.fixed)),
    ];
    let verdict = if found.listed { &found.action } else { "hidden" };
    let rows = rows.into_iter().filter_map(|(label, text)| Some(format!("  {label:8} {}", text?)));
    let mut lines = [format!("{verdict}: {}", found.reason)].into_iter().chain(rows);
    lines.try_for_each(|line| terminal::print(&terminal::escape(&line)))
}
