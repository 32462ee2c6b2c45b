//! The queue of calls that wait for approval.

use axum::Json;
use gateway::{Gateway, Waiting};

use super::{Routes, State, status::time};
use crate::{
    access::User,
    error::Result,
    events::{self, Events},
    input::{Body, Path},
    types::{
        Empty,
        approvals::{Approval, Approvals, Deny},
    },
};

pub fn routes() -> Routes {
    Routes::new()
        .get("/approvals", "List the waiting calls that the caller may see", list)
        .get("/events/approvals", "Follow the waiting calls", follow)
        .get("/approvals/{id}", "Show a waiting call with its arguments", show)
        .post("/approvals/{id}/approve", "Approve a call", approve)
        .post("/approvals/{id}/deny", "Deny a call", deny)
}

async fn list(gateway: State, user: User) -> Json<Approvals> {
    Json(seen_by(&gateway, &user))
}

async fn follow(gateway: State, user: User) -> Events<Approvals> {
    events::follow(gateway.0.clone(), user, gateway.waiting_call_changes(), seen_by)
}

async fn show(gateway: State, user: User, Path(id): Path<String>) -> Result<Json<Approval>> {
    let (waiting, arguments) = gateway.waiting_call(&user.identity, &id).await?;
    Ok(Json(Approval { arguments: Some(arguments), ..approval(waiting, &user) }))
}

async fn approve(
    gateway: State,
    user: User,
    Path(id): Path<String>,
    Body(Empty {}): Body<Empty>,
) -> Result<Json<Approval>> {
    decide(&gateway, &user, &id, true, None).await
}

async fn deny(
    gateway: State,
    user: User,
    Path(id): Path<String>,
    Body(Deny { reason }): Body<Deny>,
) -> Result<Json<Approval>> {
    decide(&gateway, &user, &id, false, reason.filter(|reason| !reason.trim().is_empty())).await
}

async fn decide(
    gateway: &Gateway,
    user: &User,
    id: &str,
    approved: bool,
    reason: Option<String>,
) -> Result<Json<Approval>> {
    let waiting = gateway.decide_call(&user.identity, id, approved, reason).await?;
    Ok(Json(approval(waiting, user)))
}

fn seen_by(gateway: &Gateway, user: &User) -> Approvals {
    let waiting = gateway.waiting_calls(&user.identity).into_iter();
    Approvals { approvals: waiting.map(|waiting| approval(waiting, user)).collect() }
}

fn approval(Waiting { id, request, created_at, expires_at }: Waiting, reader: &User) -> Approval {
    Approval {
        id,
        may_approve: request.may_approve(&reader.identity),
        user: request.user,
        server: request.server,
        method: request.method,
        name: request.name,
        rule: request.rule,
        message: request.message,
        approvers: request.approvers,
        created_at: time(created_at),
        expires_at: time(expires_at),
        arguments: None,
    }
}
