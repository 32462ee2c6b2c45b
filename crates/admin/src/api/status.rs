//! How all the servers stand, and the one place that decides how much of it a user sees.

use std::time::SystemTime;

use axum::Json;
use config::{HttpTransport, Launch};
use gateway::{Gateway, ServerStatus};
use servers::Transport;
use store::Switch;

use super::{Routes, State};
use crate::{
    access::User,
    events::{self, Events},
    types::status::{
        Details, LastError, Line, Replicas, Scope, Search, SearchMode, Server, Status, StrayVeto,
        Workspace,
    },
};

pub fn routes() -> Routes {
    Routes::new().get("/servers", "Show how all servers stand", show).get(
        "/events/servers",
        "Follow how all servers stand",
        follow,
    )
}

async fn show(gateway: State, user: User) -> Json<Status> {
    Json(seen_by(&gateway, &user))
}

async fn follow(gateway: State, user: User) -> Events<Status> {
    events::follow(gateway.0.clone(), user, gateway.status_changes(), seen_by)
}

pub fn seen_by(gateway: &Gateway, user: &User) -> Status {
    let is_admin = user.is_admin();
    let status = if is_admin { gateway.status() } else { gateway.status_for(&user.caller()) };
    // A user sees a stray veto only if they can lift it.
    let strays = status.stray_vetoes.into_iter().filter(|veto| is_admin || is_own(veto, user));
    Status {
        servers: status.servers.into_iter().map(|status| server(status, user)).collect(),
        stray_vetoes: strays
            .map(|veto| StrayVeto { scope: scope(&veto), server: veto.server })
            .collect(),
        replicas: gateway.replicas().map(|it| Replicas { id: it.own_id, alive: it.alive }),
        search: search(gateway, is_admin),
        reload_error: status.reload_error.filter(|_| is_admin),
        warnings: if is_admin { status.warnings } else { Vec::new() },
    }
}

fn search(gateway: &Gateway, is_admin: bool) -> Search {
    let status = gateway.search_status();
    Search {
        mode: if status.is_hybrid { SearchMode::Hybrid } else { SearchMode::Lexical },
        detail: status.failure.filter(|_| is_admin).unwrap_or(status.detail),
        in_use: gateway.config().uses_search(),
    }
}

fn server(status: ServerStatus, user: &User) -> Server {
    let ServerStatus { config, live, switches, .. } = &status;
    let is_shown = |veto: &&Switch| {
        user.is_admin() || is_own(veto, user) || !matches!(veto.scope, store::Scope::User(_))
    };
    let stored = switches.iter().filter(|switch| !switch.enabled).filter(is_shown).map(scope);
    // `enabled = false` is a global veto too, unless a switch has taken its place.
    let by_file =
        !config.enabled && switches.iter().all(|switch| switch.scope != store::Scope::Global);
    let transport = live.transport.or_else(|| configured_transport(config));
    Server {
        name: config.name.clone(),
        state: live.state,
        desired: live.desired,
        applied: live.applied,
        pending: live.pending,
        vetoes: by_file.then_some(Scope::Global).into_iter().chain(stored).collect(),
        transport: transport.map(|transport| transport.to_string()),
        revision: live.revision.map(|revision| revision.as_str().into()),
        started_at: live.started_at.map(time),
        changed_at: time(live.changed_at),
        details: user.is_admin().then(|| details(&status)),
        needs_account: config.needs_own_account(),
        tool_count: status.tools.len(),
        tools: status.tools,
    }
}

fn details(ServerStatus { config, live, is_approved, withheld, .. }: &ServerStatus) -> Details {
    Details {
        source: config.source.display().to_string(),
        enabled_in_file: config.enabled,
        connections: live.connections,
        calls: live.calls,
        withheld: withheld.iter().map(super::pins::change).collect(),
        seconds_to_start: live.time_to_start.map(|took| took.as_secs_f64()),
        last_error: live.last_error.clone().map(|error| LastError {
            message: error.message,
            stderr: error.stderr,
            at: time(error.at),
        }),
        workspace: config.workspace.clone().map(|workspace| Workspace {
            approved: *is_approved,
            digest: workspace.digest,
            preview: (workspace.preview.into_iter())
                .map(|(label, value)| Line { label, value })
                .collect(),
        }),
    }
}

/// For a server that has never been reached.
fn configured_transport(config: &config::Server) -> Option<Transport> {
    Some(match config.launch.as_ref().ok()? {
        Launch::Stdio(_) => Transport::Stdio,
        Launch::Http(http) if http.transport == Some(HttpTransport::Sse) => Transport::Sse,
        Launch::Http(_) => Transport::Http,
    })
}

pub fn is_own(switch: &Switch, user: &User) -> bool {
    matches!(&switch.scope, store::Scope::User(name) if name == user.name())
}

fn scope(switch: &Switch) -> Scope {
    match switch.scope.clone() {
        store::Scope::Global => Scope::Global,
        store::Scope::Profile(name) => Scope::Profile(name),
        store::Scope::User(name) => Scope::User(name),
    }
}

pub fn time(at: SystemTime) -> String {
    // Printing panics past the year 9999, which a damaged row may name.
    let last = SystemTime::UNIX_EPOCH + std::time::Duration::from_millis(253_402_300_799_999);
    humantime::format_rfc3339_millis(at.clamp(SystemTime::UNIX_EPOCH, last)).to_string()
}

pub fn time_of_ms(ms: i64) -> String {
    time(SystemTime::UNIX_EPOCH + std::time::Duration::from_millis(ms.unsigned_abs()))
}
