//! Keys in the config, and the forms that minted keys share with them.

use secrecy::SecretString;

/// The user of callers without a key.
pub const ANONYMOUS: &str = "anonymous";

/// What [`is_user_name`] accepts.
pub const USER_NAME: &str =
    "a user name: 1 to 128 of A-Z, a-z, 0-9 and `_.@+-`, starting with a letter, digit or `_`";

#[derive(Clone, Debug, Default)]
pub struct Key {
    /// Safe as a path segment.
    pub user: String,
    pub key: SecretString,
    pub groups: Vec<String>,
    pub admin: bool,
    /// The only profiles that it may use, if it is confined.
    pub profiles: Option<Vec<String>>,
    pub label: Option<String>,
    /// In milliseconds since 1970.
    pub expires_at: Option<i64>,
}

/// Whether it is safe as a segment of a path or URL, in a header, and as an argument.
pub fn is_user_name(text: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_safe = text.chars().all(|c| is_word(c) || ".@+-".contains(c));
    is_safe && text.starts_with(is_word) && text.len() <= 128
}
