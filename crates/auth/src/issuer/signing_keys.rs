//! Checking a JWT against an issuer's published keys.

use jsonwebtoken::{
    AlgorithmFamily, DecodingKey, Header, Validation,
    errors::ErrorKind,
    jwk::{Jwk, PublicKeyUse},
};
use serde_json::Value;

use super::{Claims, IssuerError};

/// How far the issuer's clock may be ahead. Expiry gets no such grace.
const SKEW_SECONDS: u64 = 60;

/// A token that says it is the issuer's. Nothing else in it has been checked.
pub struct Jwt<'a> {
    text: &'a str,
    issuer: &'a str,
    header: Header,
}

impl<'a> Jwt<'a> {
    pub fn of(issuer: &'a str, text: &'a str) -> Result<Self, IssuerError> {
        let read = jsonwebtoken::dangerous::insecure_decode::<Value>(text);
        let read = read.map_err(|_| IssuerError::Token("it is not a signed JWT"))?;
        if read.header.alg.family() == AlgorithmFamily::Hmac {
            return Err(IssuerError::Token("it is signed with a shared secret"));
        }
        if read.claims["iss"] != issuer {
            return Err(IssuerError::Token("it is from another issuer"));
        }
        Ok(Self { text, issuer, header: read.header })
    }
}

pub struct SigningKeys(Vec<(Option<String>, DecodingKey)>);

impl SigningKeys {
    /// Leaves out keys for encryption and keys of unknown kinds.
    pub fn new(published: Vec<Value>) -> Self {
        let read = |jwk| {
            let jwk: Jwk = serde_json::from_value(jwk).ok()?;
            let signs = matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature));
            let key = DecodingKey::from_jwk(&jwk).ok().filter(|_| signs)?;
            Some((jwk.common.key_id, key))
        };
        Self(published.into_iter().filter_map(read).collect())
    }

    pub fn has_key_for(&self, jwt: &Jwt<'_>) -> bool {
        self.candidates(jwt).next().is_some()
    }

    fn candidates(&self, jwt: &Jwt<'_>) -> impl Iterator<Item = &DecodingKey> {
        let Header { kid, alg, .. } = &jwt.header;
        let named = self.0.iter().filter(move |(id, _)| kid.is_none() || id == kid);
        named.map(|(_, key)| key).filter(|key| key.family() == alg.family())
    }

    /// The token must be for one of `audiences`.
    pub fn verify(&self, jwt: &Jwt<'_>, audiences: &[&str]) -> Result<Claims, IssuerError> {
        let mut validation = Validation::new(jwt.header.alg);
        validation.set_required_spec_claims(&["iss", "sub", "aud", "exp"]);
        validation.set_issuer(&[jwt.issuer]);
        validation.set_audience(audiences);
        validation.validate_nbf = true;
        validation.leeway = SKEW_SECONDS;
        for key in self.candidates(jwt) {
            let why = match jsonwebtoken::decode::<Claims>(jwt.text, key, &validation) {
                Ok(token) if token.claims.expires_at() <= store::now_ms() => "it has expired",
                Ok(token) if token.claims.subject().is_empty() => "its subject is empty",
                Ok(token) => return Ok(token.claims),
                Err(error) => match error.kind() {
                    ErrorKind::InvalidSignature => continue,
                    ErrorKind::ExpiredSignature => "it has expired",
                    ErrorKind::ImmatureSignature => "its time has not come",
                    ErrorKind::InvalidAudience => "it is for another audience",
                    ErrorKind::MissingRequiredClaim(_) => "it lacks `sub`, `aud` or `exp`",
                    _ => "it is malformed",
                },
            };
            return Err(IssuerError::Token(why));
        }
        Err(IssuerError::Token("none of the issuer's keys signed it"))
    }
}
