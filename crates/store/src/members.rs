//! The people who came through the team's OpenID provider.

use crate::{Result, Store};

#[derive(Clone, Debug)]
pub struct StoredMember {
    pub issuer: String,
    pub subject: String,
    pub name: String,
    /// JSON, which `auth` reads.
    pub standing: String,
    pub said_at: i64,
}

fn member(row: (String, String, String, String, i64)) -> StoredMember {
    let (issuer, subject, name, standing, said_at) = row;
    StoredMember { issuer, subject, name, standing, said_at }
}

impl Store {
    pub async fn members(&self) -> Result<Vec<StoredMember>> {
        let sql = "SELECT issuer, subject, name, standing, said_at FROM members";
        Ok(sqlx::query_as(sql).fetch_all(&self.pool).await?.into_iter().map(member).collect())
    }

    pub async fn member(&self, issuer: &str, subject: &str) -> Result<Option<StoredMember>> {
        let sql = "SELECT issuer, subject, name, standing, said_at FROM members
                   WHERE issuer = $1 AND subject = $2";
        let row = sqlx::query_as(sql).bind(issuer).bind(subject).fetch_optional(&self.pool);
        Ok(row.await?.map(member))
    }

    /// A member who is there already keeps their name, and what was said of them later.
    pub async fn put_member(&self, member: &StoredMember) -> Result<()> {
        let sql = "INSERT INTO members VALUES ($1, $2, $3, $4, $5) ON CONFLICT (issuer, subject)
                   DO UPDATE SET standing = excluded.standing, said_at = excluded.said_at
                   WHERE members.said_at <= excluded.said_at";
        let query = sqlx::query(sql).bind(&member.issuer).bind(&member.subject).bind(&member.name);
        query.bind(&member.standing).bind(member.said_at).execute(&self.pool).await?;
        Ok(())
    }
}
