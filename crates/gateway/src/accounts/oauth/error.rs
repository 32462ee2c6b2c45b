use store::StoreError;

/// Why no token could be had. Each text holds no secret, and may be shown to the person.
#[derive(Debug, thiserror::Error)]
pub enum OAuthError {
    #[error("{host} {cause}")]
    Unreachable { host: String, cause: String },
    #[error("the authorization server refused: {code}{}", described(.description))]
    Refused { code: String, description: String },
    #[error("the server publishes no OAuth metadata; set `oauth.issuer`")]
    NoMetadata,
    #[error("the authorization server {0:?} publishes no metadata")]
    NoIssuerMetadata(String),
    #[error("the server's metadata is for another resource, {0:?}")]
    OtherResource(String),
    #[error("expected the authorization server {expected:?}, and got {got:?}")]
    OtherIssuer { expected: String, got: String },
    #[error(
        "`oauth.client_id` was first used at {0:?}, and the server now names another authorization server; if that is right, set `oauth.issuer`"
    )]
    IssuerChanged(String),
    #[error("the metadata names {0:?}, which is not an https URL")]
    Insecure(String),
    #[error("the authorization server does not offer PKCE with S256")]
    NoPkce,
    #[error(
        "the authorization server does not let clients register; register the gateway there, and set `oauth.client_id`"
    )]
    NoRegistration,
    #[error("the authorization server's answer has no {0}")]
    Lacks(&'static str),
    #[error("`oauth.private_key` is not an RSA key, or a P-256 or P-384 key in PKCS #8, in PEM")]
    BadKey,
    #[error("this sign-in has expired, or somebody else began it; start again")]
    UnknownFlow,
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl OAuthError {
    /// From words that a stranger chose, which may repeat what was sent.
    pub(super) fn refused(code: &str, description: &str) -> Self {
        let tame = |text| {
            telemetry::secrets::redact(text).chars().filter(|c| !c.is_control()).take(200).collect()
        };
        Self::Refused { code: tame(code), description: tame(description) }
    }

    pub(super) fn is_passing(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::Store(_))
    }
}

fn described(description: &str) -> String {
    if description.is_empty() { String::new() } else { format!(" ({description})") }
}
