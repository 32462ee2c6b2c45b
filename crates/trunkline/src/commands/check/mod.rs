//! The doctor. `survey` gathers the facts, `findings` judges them, and this file prints both.

mod findings;
mod rules;
mod survey;

use std::path::PathBuf;

use serde::Serialize;
use servers::SandboxReport;
use wire::ListKind;

use self::{
    findings::{Finding, Severity},
    survey::{Checked, Condition, Survey},
};
use crate::{
    error::Error,
    process,
    terminal::{self, Format},
};

#[derive(clap::Args)]
pub struct Args {
    /// The config file [default: ./gateway.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Report<'a> {
    ok: bool,
    servers: Vec<Row<'a>>,
    findings: Vec<Finding>,
}

#[derive(Default, Serialize)]
struct Row<'a> {
    name: &'a str,
    state: &'static str,
    transport: Option<String>,
    revision: Option<&'static str>,
    tools: Option<usize>,
    start_ms: Option<u128>,
    sandbox: Option<&'a SandboxReport>,
}

pub fn run(args: Args) -> Result<(), Error> {
    let config = super::load_config(args.config)?;
    process::raise_descriptor_limit();
    process::block_on(async {
        let survey = Survey::take(config).await?;
        let findings = findings::of(&survey);
        let ok = findings.iter().all(|finding| finding.severity != Severity::Error);
        let report = Report { ok, servers: survey.servers.iter().map(Row::of).collect(), findings };
        let printed = if args.format.json { terminal::json(&report) } else { report.print() };
        if ok { printed } else { Err(Error::Reported) }
    })
}

impl<'a> Row<'a> {
    fn of(server: &'a Checked) -> Self {
        let (name, sandbox) = (&server.config.name, server.sandbox.as_ref());
        let row = |state| Self { name, state, sandbox, ..Self::default() };
        match &server.condition {
            Condition::Disabled => row("disabled"),
            Condition::AwaitingApproval => row("awaiting_approval"),
            Condition::AwaitingAccounts => row("awaiting_accounts"),
            Condition::Failed(_) => row("failed"),
            Condition::Ready { offer, time_to_start } => Self {
                transport: Some(offer.transport.to_string()),
                revision: Some(offer.revision.as_str()),
                tools: Some(offer.list(ListKind::Tools).len()),
                start_ms: time_to_start.map(|time| time.as_millis()),
                ..row("ready")
            },
        }
    }

    fn cells(&self) -> [String; 7] {
        [
            Some(self.name.into()),
            Some(self.state.replace('_', " ")),
            self.transport.clone(),
            self.revision.map(String::from),
            self.tools.map(|count| count.to_string()),
            self.start_ms.map(|ms| format!("{ms} ms")),
            self.sandbox.map(|report| report.enforced.join(", ")).filter(|it| !it.is_empty()),
        ]
        .map(|cell| cell.unwrap_or_else(|| "-".into()))
    }
}

impl Report<'_> {
    fn print(&self) -> Result<(), Error> {
        let header = ["SERVER", "STATE", "TRANSPORT", "REVISION", "TOOLS", "START", "SANDBOX"];
        terminal::table(header, self.servers.iter().map(Row::cells))?;
        for Finding { severity, server, message, details, fix } in &self.findings {
            let label = if *severity == Severity::Error { "error" } else { "warning" };
            let subject = server.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
            let mut lines = vec![format!("{label}: {subject}{message}")];
            lines.extend(details.iter().map(|line| format!("  | {line}")));
            lines.extend(fix.iter().map(|fix| format!("  fix: {fix}")));
            let lines: Vec<_> = lines.iter().map(|line| terminal::escape(line)).collect();
            terminal::print(&format!("\n{}", lines.join("\n")))?;
        }
        if self.findings.is_empty() { terminal::print("\nNothing is wrong.") } else { Ok(()) }
    }
}
