//! What the gateway sends when it is the client: of the team's provider, or of a server's.

use base64::{Engine, engine::general_purpose::STANDARD};
use url::form_urlencoded::byte_serialize;

/// The `Authorization` header of a client with a secret (RFC 6749, 2.3.1).
pub fn basic_authorization(id: &str, secret: &str) -> String {
    let encoded = |text: &str| String::from_iter(byte_serialize(text.as_bytes()));
    format!("Basic {}", STANDARD.encode(format!("{}:{}", encoded(id), encoded(secret))))
}
