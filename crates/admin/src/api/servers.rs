//! One server: looking at it, and steering it.

use axum::Json;
use gateway::{ControlError, Gateway};

use super::{Routes, State, status};
use crate::{
    access::{Admin, User},
    error::{Error, Result},
    input::{Body, Path},
    types::{
        servers::{Approve, Logs, Restart, Steered, Switch},
        status::{Scope, Server},
    },
};

pub fn routes() -> Routes {
    Routes::new()
        .get("/servers/{name}", "Show one server", show)
        .get("/servers/{name}/logs", "Read a server's stderr", logs)
        .post("/servers/{name}/restart", "Restart a server", restart)
        .post(
            "/servers/{name}/enable",
            "Enable for oneself, or as an admin any scope",
            switch::<true>,
        )
        .post(
            "/servers/{name}/disable",
            "Disable for oneself, or as an admin any scope",
            switch::<false>,
        )
        .post("/servers/{name}/approve", "Approve a workspace's server", approve)
}

async fn show(gateway: State, user: User, Path(name): Path<String>) -> Result<Json<Server>> {
    Ok(Json(find(&gateway, &user, &name).ok_or(ControlError::UnknownServer(name))?))
}

async fn logs(gateway: State, _: Admin, Path(name): Path<String>) -> Result<Json<Logs>> {
    Ok(Json(Logs { stderr: gateway.stderr(&name)? }))
}

async fn restart(
    gateway: State,
    Admin(user): Admin,
    Path(name): Path<String>,
    Body(Restart { wait }): Body<Restart>,
) -> Result<Json<Steered>> {
    gateway.restart(&name).await?;
    Ok(steered(&gateway, &user, &name, wait).await)
}

async fn switch<const ENABLED: bool>(
    gateway: State,
    user: User,
    Path(name): Path<String>,
    Body(Switch { scope, save, wait }): Body<Switch>,
) -> Result<Json<Steered>> {
    let own = store::Scope::User(user.name().into());
    let scope = match scope {
        Scope::Global => store::Scope::Global,
        Scope::Profile(profile) => store::Scope::Profile(profile),
        Scope::User(other) if other.is_empty() => return Err(Error::Invalid("the user is empty")),
        Scope::User(other) => store::Scope::User(other),
        Scope::Me => own.clone(),
    };
    if scope != own && !user.is_admin() {
        return Err(Error::NotAdmin("switch a server for others; use the scope \"me\" (--me)"));
    }
    gateway.switch(&name, &scope, ENABLED, save).await?;
    // The other scopes only hide a server, which takes effect at once.
    Ok(steered(&gateway, &user, &name, wait && scope == store::Scope::Global).await)
}

async fn approve(
    gateway: State,
    Admin(user): Admin,
    Path(name): Path<String>,
    Body(Approve { digest, wait }): Body<Approve>,
) -> Result<Json<Steered>> {
    gateway.approve_server(&name, &digest, &user.identity.user).await?;
    Ok(steered(&gateway, &user, &name, wait).await)
}

async fn steered(gateway: &Gateway, user: &User, name: &str, wait: bool) -> Json<Steered> {
    if wait {
        tokio::select! {
            () = gateway.applied(name) => {}
            () = gateway.stopping() => {}
        }
    }
    Json(Steered { server: find(gateway, user, name) })
}

fn find(gateway: &Gateway, user: &User, name: &str) -> Option<Server> {
    status::seen_by(gateway, user).servers.into_iter().find(|server| server.name == name)
}
