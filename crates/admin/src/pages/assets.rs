//! The files that pages load, from the binary.

use axum::{Router, http::header, routing::get};

use super::Routes;

const ASSETS: &[(&str, &str, &str)] = &[
    ("/assets/base.css", "text/css; charset=utf-8", include_str!("../../assets/base.css")),
    ("/assets/icon.svg", "image/svg+xml", include_str!("../../assets/icon.svg")),
];

pub fn routes() -> Routes {
    ASSETS.iter().fold(Router::new(), |routes, &(path, kind, text)| {
        let headers = [
            (header::CONTENT_TYPE, kind),
            (header::CACHE_CONTROL, "no-cache"),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        routes.route(path, get((headers, text)))
    })
}
