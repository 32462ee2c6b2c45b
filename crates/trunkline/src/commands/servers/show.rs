//! Status, as people read it.

use admin::types::status::{SearchMode, Server, Status, Workspace};

use super::fetch;
use crate::{
    commands::pins,
    error::Error,
    remote::Api,
    terminal::{self, Format, escape},
};

const ACCOUNTS: &str = "each person connects their own account";

pub fn all(status: &Status, format: Format) -> Result<(), Error> {
    if format.json {
        return terminal::json(status);
    }
    if status.servers.is_empty() {
        terminal::print("There are no servers. Add some to gateway.toml.")?;
    } else {
        let header = ["NAME", "STATE", "TRANSPORT", "REVISION", "TOOLS", "CONNECTIONS", "NOTE"];
        terminal::table(header, status.servers.iter().map(row))?;
    }
    remarks(status).iter().try_for_each(|remark| terminal::print(remark))
}

fn row(server: &Server) -> [String; 7] {
    let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".into());
    [
        server.name.clone(),
        state(server),
        or_dash(server.transport.clone()),
        or_dash(server.revision.clone()),
        server.tool_count.to_string(),
        or_dash(server.details.as_ref().map(|details| details.connections.to_string())),
        notes(server).collect::<Vec<_>>().join("; "),
    ]
}

/// What concerns no one server.
fn remarks(status: &Status) -> Vec<String> {
    let strays = status.stray_vetoes.iter().map(|veto| {
        escape(&format!(
            "stray veto: {} is off for {}, but not configured",
            veto.server, veto.scope
        ))
    });
    let warnings = status.warnings.iter().map(|warning| format!("warning: {warning}"));
    let broken = (status.reload_error.iter())
        .map(|error| format!("The last good config is in force, because of this:\n{error}"));
    let replicas = (status.replicas.iter())
        .map(|it| escape(&format!("As seen by replica {}; {} alive.", it.id, it.alive)));
    let mode = if status.search.mode == SearchMode::Hybrid { "hybrid" } else { "lexical" };
    let search = (status.search.in_use)
        .then(|| escape(&format!("Search is {mode}: {}", status.search.detail)));
    replicas.chain(search).chain(strays).chain(warnings).chain(broken).collect()
}

pub fn one(server: &Server, format: Format) -> Result<(), Error> {
    if format.json {
        return terminal::json(server);
    }
    let details = server.details.as_ref();
    let pending = server.pending.map(|action| {
        let (desired, applied) = (server.desired.as_str(), server.applied.as_str());
        format!("{} (desired: {desired}, applied: {applied})", action.as_str())
    });
    let facts = [
        ("state", Some(state(server))),
        ("pending", pending),
        ("off for", vetoes(server)),
        ("accounts", server.needs_account.then(|| ACCOUNTS.to_owned())),
        ("transport", server.transport.clone()),
        ("revision", server.revision.clone()),
        ("file", details.map(|details| details.source.clone())),
        ("connections", details.map(|details| details.connections.to_string())),
        ("calls", details.map(|details| format!("{} in flight", details.calls))),
        ("started", server.started_at.clone()),
        ("changed", Some(server.changed_at.clone())),
    ];
    let mut lines = vec![escape(&server.name)];
    lines.extend(facts.into_iter().filter_map(|(label, value)| Some(labelled(label, &value?))));
    lines.push(labelled("tools", &server.tool_count.to_string()));
    lines.extend(server.tools.iter().map(|tool| labelled("", tool)));
    let withheld = details.iter().flat_map(|details| &details.withheld);
    lines.extend(withheld.map(|change| labelled("withheld", &pins::subject(change))));
    if let Some(workspace) = details.and_then(|details| details.workspace.as_ref()) {
        let heading = if workspace.approved { "Approved to run" } else { "If approved, it runs" };
        lines.push(format!("{heading}:\n{}", preview(workspace)));
    }
    lines.extend(last_error(server));
    terminal::print(&lines.join("\n"))
}

/// Prints how things stand, and then each line that changes; or with `--json`, each new value.
pub async fn follow(api: &Api, name: Option<&str>, format: Format) -> Result<(), Error> {
    if let Some(name) = name {
        fetch(api, name).await?;
    }
    let mut events = api.events(&api.url(&["api", "events", "servers"])).await?;
    let mut before: Option<Status> = None;
    while let Some(mut status) = events.next::<Status>().await? {
        status.servers.retain(|server| name.is_none_or(|name| server.name == name));
        match (&before, name.and(status.servers.first())) {
            (Some(before), _) if !format.json => changes(before, &status)?,
            (Some(before), _) if name.is_some() && before.servers == status.servers => {}
            (_, Some(server)) => one(server, format)?,
            (_, None) if name.is_some() && format.json => terminal::json(&())?,
            (_, None) => all(&status, format)?,
        }
        before = Some(status);
    }
    terminal::note("error: the gateway has stopped, or the key is no longer valid");
    Err(Error::Reported)
}

fn changes(before: &Status, now: &Status) -> Result<(), Error> {
    let lines = |status: &Status| -> Vec<_> {
        status.servers.iter().map(summary).chain(remarks(status)).collect()
    };
    let known = lines(before);
    let gone = (before.servers.iter())
        .filter(|old| now.servers.iter().all(|server| server.name != old.name))
        .map(|old| format!("{}: removed", escape(&old.name)));
    let mended = (before.reload_error.is_some() && now.reload_error.is_none())
        .then(|| "The config on disk is in force again.".to_owned());
    let new = lines(now).into_iter().filter(|line| !known.contains(line));
    new.chain(gone).chain(mended).try_for_each(|line| terminal::print(&line))
}

/// A server on one line.
pub fn summary(server: &Server) -> String {
    let tools = match server.tool_count {
        0 => String::new(),
        1 => ", 1 tool".into(),
        count => format!(", {count} tools"),
    };
    let notes: String = notes(server).map(|note| format!("; {note}")).collect();
    escape(&format!("{}: {}{tools}{notes}", server.name, state(server)))
}

pub fn last_error(server: &Server) -> Option<String> {
    let error = server.details.as_ref()?.last_error.as_ref()?;
    let stderr: String = error.stderr.lines().map(|line| format!("\n  | {line}")).collect();
    Some(format!("Last error, at {}: {}{stderr}", error.at, escape(&error.message)))
}

pub fn preview(workspace: &Workspace) -> String {
    let lines = workspace.preview.iter().map(|line| labelled(&line.label, &line.value));
    lines.collect::<Vec<_>>().join("\n")
}

/// Line breaks are escaped too, so that a value cannot pose as another line.
fn labelled(label: &str, value: &str) -> String {
    escape(&format!("  {label:<12} {value}"))
}

fn state(server: &Server) -> String {
    server.state.as_str().replace('_', " ")
}

fn vetoes(server: &Server) -> Option<String> {
    let scopes: Vec<_> = server.vetoes.iter().map(ToString::to_string).collect();
    (!scopes.is_empty()).then(|| scopes.join(", "))
}

fn notes(server: &Server) -> impl Iterator<Item = String> {
    let details = server.details.as_ref();
    let calls = (details.filter(|details| server.pending.is_some() && details.calls > 0))
        .map(|details| format!("calls in flight: {}", details.calls));
    let error = details.and_then(|details| details.last_error.as_ref());
    let cause = error.filter(|_| server.state.is_down()).map(|error| error.message.clone());
    let withheld = details.map(|details| details.withheld.len()).filter(|count| *count > 0);
    let withheld = withheld.map(|count| format!("{count} withheld, see `trunkline pins`"));
    let account = server.needs_account.then(|| ACCOUNTS.to_owned());
    [vetoes(server).map(|scopes| format!("off for {scopes}")), calls, cause, withheld, account]
        .into_iter()
        .flatten()
}
