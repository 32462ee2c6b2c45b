//! Routes that describe themselves. One declaration gives both the router and the OpenAPI document:
//! what a route takes, what it answers and who may call it are read from its handler's signature.

mod operation;

use std::sync::Arc;

use axum::{
    Router,
    extract::DefaultBodyLimit,
    handler::Handler,
    routing::{MethodRouter, get, post},
};
use gateway::Gateway;
use serde_json::{Value, json};

use self::operation::{Operation, Schemas, Signature};

#[derive(Default)]
pub struct Routes(Vec<Route>);

struct Route {
    method: &'static str,
    path: &'static str,
    summary: &'static str,
    serve: MethodRouter<Arc<Gateway>>,
    describe: fn(&mut Operation<'_>),
}

impl Routes {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn get<H, T: 'static, A>(
        mut self,
        path: &'static str,
        summary: &'static str,
        handler: H,
    ) -> Self
    where
        H: Handler<T, Arc<Gateway>> + Signature<A>,
    {
        self.0.push(Route {
            method: "get",
            path,
            summary,
            serve: get(handler),
            describe: H::describe,
        });
        self
    }

    pub fn post<H, T: 'static, A>(
        mut self,
        path: &'static str,
        summary: &'static str,
        handler: H,
    ) -> Self
    where
        H: Handler<T, Arc<Gateway>> + Signature<A>,
    {
        self.0.push(Route {
            method: "post",
            path,
            summary,
            serve: post(handler),
            describe: H::describe,
        });
        self
    }

    /// Gives the routes so far their own limit on a body's bytes.
    pub fn taking_up_to(self, bytes: usize) -> Self {
        let limit = |it: Route| Route { serve: it.serve.layer(DefaultBodyLimit::max(bytes)), ..it };
        Self(self.0.into_iter().map(limit).collect())
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn into_router(self) -> Router<Arc<Gateway>> {
        self.0.into_iter().fold(Router::new(), |router, it| router.route(it.path, it.serve))
    }

    pub fn into_document(self) -> Value {
        let (mut schemas, mut paths) = (Schemas::new(), json!({}));
        for Route { method, path, summary, describe, .. } in self.0 {
            let mut operation = Operation::new(method, path, summary, &mut schemas);
            describe(&mut operation);
            paths[format!("/api{path}")][method] = operation.json;
        }
        let mut components = schemas.into_components();
        components["securitySchemes"]["key"] = json!({"type": "http", "scheme": "bearer"});
        json!({
            "openapi": "3.1.0",
            "info": {
                "title": "Trunkline",
                "version": env!("CARGO_PKG_VERSION"),
                "description": "The API of a Trunkline gateway. Times are RFC 3339, in UTC.",
            },
            // Relative to this document, so that it holds under any prefix.
            "servers": [{"url": ".."}],
            "security": [{"key": []}],
            "paths": paths,
            "components": components,
        })
    }
}
