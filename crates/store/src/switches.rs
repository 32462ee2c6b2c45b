//! Servers that were switched off or on while the gateway ran.

use crate::{Result, Store};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    Global,
    Profile(String),
    User(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Switch {
    /// It need not be configured: a veto waits for a server that comes back.
    pub server: String,
    pub scope: Scope,
    /// `false` is a veto. `true` overrules `enabled = false` in the server's file.
    pub enabled: bool,
}

impl Scope {
    fn columns(&self) -> (&'static str, &str) {
        match self {
            Self::Global => ("global", ""),
            Self::Profile(name) => ("profile", name),
            Self::User(name) => ("user", name),
        }
    }

    fn from_columns(scope: &str, holder: String) -> Self {
        match scope {
            "profile" => Self::Profile(holder),
            "user" => Self::User(holder),
            _ => Self::Global,
        }
    }
}

impl Store {
    pub async fn switches(&self) -> Result<Vec<Switch>> {
        let sql =
            "SELECT server, scope, holder, enabled FROM switches ORDER BY server, scope, holder";
        let switch = |(server, scope, holder, enabled): (String, String, String, i64)| Switch {
            server,
            scope: Scope::from_columns(&scope, holder),
            enabled: enabled != 0,
        };
        Ok(sqlx::query_as(sql).fetch_all(&self.pool).await?.into_iter().map(switch).collect())
    }

    /// `None` removes the switch.
    pub async fn set_switch(
        &self,
        server: &str,
        scope: &Scope,
        enabled: Option<bool>,
    ) -> Result<()> {
        let (scope, holder) = scope.columns();
        let sql = match enabled {
            None => "DELETE FROM switches WHERE server = $1 AND scope = $2 AND holder = $3",
            Some(_) => {
                "INSERT INTO switches VALUES ($1, $2, $3, $4)
                 ON CONFLICT (server, scope, holder) DO UPDATE SET enabled = excluded.enabled"
            }
        };
        let query = sqlx::query(sql).bind(server).bind(scope).bind(crate::storable(holder));
        let query =
            enabled.into_iter().fold(query, |query, enabled| query.bind(i64::from(enabled)));
        query.execute(&self.pool).await?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn scopes_are_independent_and_last() {
        for database in crate::tests::Database::both() {
            let store = database.open().await.unwrap();
            let (user, profile) = (Scope::User("x".into()), Scope::Profile("x".into()));
            for scope in [&Scope::Global, &user, &profile] {
                store.set_switch("git", scope, Some(false)).await.unwrap();
            }
            store.set_switch("git", &Scope::Global, Some(true)).await.unwrap();
            store.set_switch("git", &profile, None).await.unwrap();
            store.close().await;

            let switches = database.open().await.unwrap().switches().await.unwrap();
            let switch = |scope, enabled| Switch { server: "git".into(), scope, enabled };
            assert_eq!(switches, [switch(Scope::Global, true), switch(user, false)]);
        }
    }
}
