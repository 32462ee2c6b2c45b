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

impl Store {
    pub async fn members(&self) -> Result<Vec<StoredMember>> {
        let sql = "SELECT issuer, subject, name, standing, said_at FROM members";
        let member = |(issuer, subject, name, standing, said_at)| StoredMember {
            issuer,
            subject,
            name,
            standing,
            said_at,
        };
        Ok(sqlx::query_as(sql).fetch_all(&self.pool).await?.into_iter().map(member).collect())
    }

    /// A member who is there already keeps their name.
    pub async fn put_member(&self, member: &StoredMember) -> Result<()> {
        let sql = "INSERT INTO members VALUES ($1, $2, $3, $4, $5) ON CONFLICT (issuer, subject)
                   DO UPDATE SET standing = excluded.standing, said_at = excluded.said_at";
        let query = sqlx::query(sql).bind(&member.issuer).bind(&member.subject).bind(&member.name);
        query.bind(&member.standing).bind(member.said_at).execute(&self.pool).await?;
        Ok(())
    }
}
