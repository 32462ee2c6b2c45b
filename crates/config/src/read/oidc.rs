//! `[auth.oidc]`.

use policy::People;

use super::reader::{Reader, Result};
use crate::{OIDC_PREFIX, Oidc, file::OidcTable};

impl Reader<'_> {
    pub(super) fn oidc(&mut self, table: OidcTable, knows_own_url: bool) -> Result<Oidc> {
        let mut list = |key: &str, list: &Option<Vec<_>>| {
            self.values::<String>(&format!("auth.oidc.{key}"), list.as_deref())
        };
        let (users, groups) = (list("users", &table.users)?, list("groups", &table.groups)?);
        let (domains, admins) = (list("domains", &table.domains)?, list("admins", &table.admins)?);
        let audiences = list("audiences", &table.audiences)?;
        let mut scopes = list("scopes", &table.scopes)?;
        if table.scopes.is_none() {
            scopes = Oidc::SCOPES.map(String::from).into();
        } else if !scopes.iter().any(|scope| scope == "openid") {
            scopes.insert(0, "openid".into());
        }

        let refuse = |why| Err(self.refuse("auth.oidc", &table.issuer, why));
        if [&users, &groups, &domains, &admins].iter().all(|list| list.is_empty()) {
            return refuse("nobody is let in; name `users`, `groups`, `domains` or `admins`");
        }
        if domains.iter().any(|domain| domain.is_empty() || domain.contains(['@', '*'])) {
            return refuse("each of `domains` is one whole domain, such as \"example.com\"");
        }
        if table.client_secret.is_some() && table.client_id.is_none() {
            return refuse("`client_secret` needs a `client_id`");
        }
        // Else a caller's `Host` would choose the audience that their token is held to.
        if !knows_own_url {
            return refuse("set `public_url`, since the gateway listens beyond loopback");
        }

        let name_claim = self.value("auth.oidc.name_claim", table.name_claim.as_ref())?;
        let name_claim = name_claim.unwrap_or_else(|| Oidc::EMAIL.into());
        let groups_claim = self.value("auth.oidc.groups_claim", table.groups_claim.as_ref())?;
        let max_age = self.value("auth.oidc.max_age", table.max_age.as_ref())?;
        let with_prefix = |mut people: People| {
            for user in &mut people.users {
                if name_claim == Oidc::EMAIL {
                    user.make_ascii_lowercase();
                }
                *user = format!("{OIDC_PREFIX}{}", user.strip_prefix(OIDC_PREFIX).unwrap_or(user));
            }
            people
        };
        Ok(Oidc {
            issuer: self.required("auth.oidc.issuer", &table.issuer)?.0,
            client_id: self.value("auth.oidc.client_id", table.client_id.as_ref())?,
            client_secret: self.value("auth.oidc.client_secret", table.client_secret.as_ref())?,
            scopes,
            admitted: with_prefix(People { users, groups }),
            admins: with_prefix(People::from_names(admins)),
            name_claim,
            groups_claim: groups_claim.unwrap_or_else(|| Oidc::GROUPS.into()),
            domains,
            audiences,
            max_age: max_age.unwrap_or(Oidc::MAX_AGE),
        })
    }
}
