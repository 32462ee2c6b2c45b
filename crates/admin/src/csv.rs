//! An answer that a browser saves as a CSV file.

use axum::{
    body::Body,
    http::header,
    response::{IntoResponse, Response},
};

pub struct Csv {
    pub file_name: &'static str,
    pub lines: Body,
}

impl IntoResponse for Csv {
    fn into_response(self) -> Response {
        let saved = format!("attachment; filename=\"{}\"", self.file_name);
        let media_type = [(header::CONTENT_TYPE, "text/csv; charset=utf-8")];
        (media_type, [(header::CONTENT_DISPOSITION, saved)], self.lines).into_response()
    }
}
