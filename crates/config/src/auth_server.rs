//! The built-in authorization server.

use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuthServer {
    pub enabled: bool,
    pub access_token_life: Duration,
    pub refresh_token_life: Duration,
    pub refresh_grace: Option<Duration>,
    pub grants_per_user: usize,
    pub private_clients: bool,
    pub redirect_schemes: Vec<String>,
}

impl Default for AuthServer {
    fn default() -> Self {
        Self {
            enabled: true,
            access_token_life: Duration::from_mins(15),
            refresh_token_life: Duration::from_hours(30 * 24),
            refresh_grace: None,
            grants_per_user: 100,
            private_clients: false,
            redirect_schemes: Vec::new(),
        }
    }
}
