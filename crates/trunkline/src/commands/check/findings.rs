//! What is wrong, and how to put it right. To look for something more, add to [`INSPECTIONS`].

use config::Grant;
use serde::Serialize;

use super::survey::{Checked, Condition, Survey};
use crate::trial::Failure;

const INSPECTIONS: &[fn(&Survey) -> Vec<Finding>] =
    &[config, connections, sandboxes, withheld, rules];

/// By a phrase in the cause. The first that matches is given.
const FIXES: &[(&str, &str)] = &[
    ("is not set", "Set the variable, or give it a default: ${NAME:-value}."),
    ("cannot be enforced", "Use a newer kernel with Landlock enabled, or remove `sandbox`."),
    ("cannot be granted", "Create it, or correct the paths in `sandbox`."),
    ("its sandbox", "Check that `state_dir` can be written, or set `sandbox = false`."),
    ("its cwd", "Create the folder, or correct `cwd`."),
    (
        "cannot run",
        "Install the program, or give its full path as `command`. Arguments go in `args`.",
    ),
    ("HTTP 404", "Correct the path in `url`; it often ends in /mcp or /sse."),
    ("HTTP 405", "Correct the path in `url`; it often ends in /mcp or /sse."),
    ("certificate", "Check the host in `url`, or name its CA's certificate in SSL_CERT_FILE."),
    ("cannot connect", "Start the server, or correct `url`."),
    ("start_timeout", "Check that it speaks MCP there, or raise `start_timeout`."),
    ("its process", "Run its command by hand. It gets few variables but those in its `env`."),
    ("does not speak", "Remove `protocol`, so that the revision is detected."),
    ("max_message", "Raise `max_message`."),
];

const DENIALS: &[&str] = &["Permission denied", "EACCES"];

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Makes `check` fail.
    Error,
    Warning,
}

#[derive(Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub server: Option<String>,
    pub message: String,
    /// Quoted lines, such as a process's last words.
    pub details: Vec<String>,
    pub fix: Option<String>,
}

impl Finding {
    fn new(severity: Severity, message: impl Into<String>) -> Self {
        Self { severity, server: None, message: message.into(), details: Vec::new(), fix: None }
    }

    fn about(self, server: &Checked) -> Self {
        Self { server: Some(server.config.name.clone()), ..self }
    }

    fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }
}

pub fn of(survey: &Survey) -> Vec<Finding> {
    INSPECTIONS.iter().flat_map(|inspect| inspect(survey)).collect()
}

fn config(survey: &Survey) -> Vec<Finding> {
    let none = survey.servers.is_empty().then_some("the config has no servers");
    let warnings = survey.config.warnings.iter().map(String::as_str).chain(none);
    let finding = |warning: &str| {
        let mut lines = warning.lines();
        let finding = Finding::new(Severity::Warning, lines.next().unwrap_or_default());
        Finding { details: lines.map(String::from).collect(), ..finding }
    };
    warnings.map(finding).collect()
}

fn rules(survey: &Survey) -> Vec<Finding> {
    let warnings = super::rules::warnings(survey).into_iter();
    warnings.map(|warning| Finding::new(Severity::Warning, warning)).collect()
}

fn connections(survey: &Survey) -> Vec<Finding> {
    let finding = |server: &Checked| {
        let finding = match &server.condition {
            Condition::Failed(failure) => Finding {
                details: failure.stderr.clone(),
                ..Finding::new(Severity::Error, &failure.cause).fix(fix(failure))
            },
            Condition::AwaitingApproval => {
                Finding::new(Severity::Warning, "not started, because no admin has approved it")
                    .fix("Review it with `trunkline servers approve NAME`.")
            }
            Condition::AwaitingAccounts if server.config.secret_names().is_empty() => {
                let untried =
                    Finding::new(Severity::Warning, "not tried, because it needs an OAuth token");
                match server.config.grant() {
                    Some(Grant::ClientCredentials | Grant::TokenExchange) => {
                        untried.fix("Start the gateway, and see `trunkline servers`.")
                    }
                    _ => untried.fix("Start the gateway, and sign in at its /connect page."),
                }
            }
            Condition::Ready { .. } | Condition::Disabled | Condition::AwaitingAccounts => {
                return None;
            }
        };
        Some(finding.about(server))
    };
    survey.servers.iter().filter_map(finding).collect()
}

fn fix(failure: &Failure) -> &'static str {
    match FIXES.iter().find(|(phrase, _)| failure.cause.contains(phrase)) {
        _ if failure.stderr.iter().any(|line| DENIALS.iter().any(|it| line.contains(it))) => {
            "If its sandbox denied this, name the path in `sandbox`, or try `sandbox = false`."
        }
        _ if failure.is_unauthorized() => "Give it a valid credential in `headers`.",
        Some((_, fix)) => fix,
        None => "Check that its settings lead to a working MCP server.",
    }
}

fn sandboxes(survey: &Survey) -> Vec<Finding> {
    let mut findings = Vec::new();
    for server in &survey.servers {
        for (warning, fix) in server.sandbox.iter().flat_map(|report| &report.warnings) {
            findings.push(Finding::new(Severity::Warning, warning).about(server).fix(*fix));
        }
    }
    findings
}

fn withheld(survey: &Survey) -> Vec<Finding> {
    let mut findings = Vec::new();
    for server in &survey.servers {
        let Condition::Ready { offer, .. } = &server.condition else { continue };
        findings.extend(gateway::withheld(&server.config, offer.clone()).into_iter().map(
            |entry| {
                let gateway::Withheld { list, name, flaw } = entry;
                let message =
                    format!("{name:?} is withheld from its {}, because {flaw}", list.member());
                let fix = "Update the server, or tell its authors.";
                Finding::new(Severity::Error, message).about(server).fix(fix)
            },
        ));
    }
    findings
}
