//! What an issuer says of a person.

use config::{OIDC_PREFIX, Oidc};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::IssuerError;

/// What a key's user cannot hold is escaped, so that a name is as safe wherever `${user}` stands.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'@').remove(b'+').remove(b'-');
const MAX_NAME: usize = 128;
pub(super) const VERIFIED_EMAIL: &str = "verified e-mail address";

#[derive(Deserialize)]
pub struct Claims(Map<String, Value>);

/// The claims that decide what a person may do.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Standing {
    pub groups: Vec<String>,
    /// Of their verified address.
    pub domain: Option<String>,
}

impl Claims {
    /// A name may hold dots itself, as one that is a URL does.
    pub fn get(&self, name: &str) -> Option<&Value> {
        let nested = || {
            let (first, rest) = name.split_once('.')?;
            rest.split('.').try_fold(self.0.get(first)?, |value, part| value.get(part))
        };
        self.0.get(name).or_else(nested).filter(|value| !value.is_null())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str()
    }

    pub fn subject(&self) -> &str {
        self.text("sub").unwrap_or_default()
    }

    /// In milliseconds since 1970.
    pub fn expires_at(&self) -> i64 {
        self.time("exp").unwrap_or_default()
    }

    pub(super) fn time(&self, name: &str) -> Option<i64> {
        self.get(name)?.as_f64().map(|seconds| (seconds * 1000.0) as i64)
    }

    /// Whether the provider may have more to say that matters.
    pub fn is_partial(&self, oidc: &Oidc) -> bool {
        self.name(oidc).is_err()
            || self.get(&oidc.groups_claim).is_none()
            || (!oidc.domains.is_empty() && self.verified_email().is_none())
    }

    /// Adds the claims that these lack.
    pub fn complete(&mut self, mut more: Self) {
        // A flag speaks only of the address beside it.
        if self.get(Oidc::EMAIL).is_none() {
            self.0.remove("email_verified");
        } else if self.get(Oidc::EMAIL) != more.get(Oidc::EMAIL) {
            more.0.remove("email_verified");
        }
        more.0.extend(std::mem::take(&mut self.0).into_iter().filter(|(_, it)| !it.is_null()));
        *self = more;
    }

    /// Whether they give an address, and say if it is verified.
    pub(super) fn speaks_of_email(&self) -> bool {
        self.get(Oidc::EMAIL).is_some() && self.get("email_verified").is_some()
    }

    fn verified_email(&self) -> Option<String> {
        // Some providers send the flag as text.
        let is_verified = self.get("email_verified").is_some_and(|it| it == true || it == "true");
        self.text(Oidc::EMAIL).filter(|_| is_verified).map(str::to_ascii_lowercase)
    }

    /// The user that they would be, if nobody has that name yet.
    pub(super) fn name(&self, oidc: &Oidc) -> Result<String, IssuerError> {
        let (name, what) = match oidc.name_claim.as_str() {
            Oidc::EMAIL => (self.verified_email(), VERIFIED_EMAIL.into()),
            claim => (self.text(claim).map(String::from), format!("`{claim}` claim")),
        };
        let name = name.map(|name| utf8_percent_encode(&name, ESCAPED).to_string());
        let name = name.filter(|name| (1..=MAX_NAME).contains(&name.len()));
        name.map(|name| format!("{OIDC_PREFIX}{name}")).ok_or(IssuerError::Claim(what))
    }

    /// Groups that cannot be read are not taken for none, since a rule may deny one of them.
    pub(super) fn standing(&self, oidc: &Oidc) -> Result<Standing, IssuerError> {
        let claim = &oidc.groups_claim;
        let groups = match self.get(claim) {
            Some(Value::String(group)) => Some(vec![group.clone()]),
            Some(list) => Vec::deserialize(list).ok(),
            None if self.get("_claim_names").is_some_and(|apart| apart.get(claim).is_some()) => {
                None
            }
            None => Some(Vec::new()),
        };
        let mut groups = groups.ok_or_else(|| IssuerError::no_groups(oidc))?;
        groups.sort();
        groups.dedup();
        let domain = self.verified_email().and_then(|it| Some(it.rsplit_once('@')?.1.into()));
        Ok(Standing { groups, domain })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn claims(value: Value) -> Claims {
        serde_json::from_value(value).unwrap()
    }

    #[test]
    fn a_claim_is_found_by_its_whole_name_or_by_its_path() {
        let claims = claims(json!({"https://a.example/role": "x", "realm": {"role": "y"}}));
        assert_eq!(claims.text("https://a.example/role"), Some("x"));
        assert_eq!(claims.text("realm.role"), Some("y"));
    }

    #[test]
    fn one_address_is_not_verified_by_the_flag_of_another() {
        let merged = |first, second| {
            let mut first = claims(first);
            first.complete(claims(second));
            first.verified_email()
        };
        let verified = json!({"email": "A@x", "email_verified": true});
        assert_eq!(merged(json!({}), verified.clone()).as_deref(), Some("a@x"));
        assert_eq!(merged(json!({"email": "b@x"}), verified), None);
        assert_eq!(merged(json!({"email_verified": true}), json!({"email": "b@x"})), None);
    }
}
