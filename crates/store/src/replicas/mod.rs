//! Replicas' leases, and who owns whom. PostgreSQL only: its clock is the one that they all share.

#[cfg(test)]
mod tests;

use std::{
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    time::Duration,
};

use sqlx::postgres::PgConnectOptions;
use tokio::net::{UdpSocket, lookup_host};

use crate::{Result, Store};

const LEASE_MS: i64 = 4000;
/// How long a replica counts as alive after it last said so.
pub const LEASE: Duration = Duration::from_millis(LEASE_MS.unsigned_abs());

/// A statement that can read `clock.ms`.
macro_rules! timed {
    ($sql:literal) => {
        concat!("WITH clock AS (SELECT (EXTRACT(EPOCH FROM now()) * 1000)::bigint AS ms) ", $sql)
    };
}

pub struct Lease {
    pub replica: String,
    pub address: String,
    pub certificate: String,
    pub has_ended: bool,
    /// False after a gap in its renewals, when the others may have been cut off too.
    pub is_steady: bool,
    pub is_leaving: bool,
}

impl Store {
    /// Returns every lease.
    pub async fn renew_lease(
        &self,
        id: &str,
        address: &str,
        certificate: &str,
        leaving: bool,
    ) -> Result<Vec<Lease>> {
        let renew = timed!(
            "INSERT INTO replicas SELECT $1, $2, $5, ms + $3, ms + $3, $4 FROM clock
             ON CONFLICT (id) DO UPDATE SET
                 certificate = excluded.certificate,
                 expires_at = excluded.expires_at,
                 is_leaving = GREATEST(replicas.is_leaving, excluded.is_leaving),
                 steady_at = CASE WHEN excluded.expires_at - replicas.expires_at > $3 / 2
                     THEN excluded.steady_at ELSE replicas.steady_at END"
        );
        let renew = sqlx::query(renew).bind(id).bind(address).bind(LEASE_MS);
        renew.bind(i64::from(leaving)).bind(certificate).execute(&self.pool).await?;
        let all = timed!(
            "SELECT id, address, certificate, expires_at < ms, steady_at <= ms, is_leaving = 1
             FROM replicas, clock"
        );
        let lease = |(replica, address, certificate, has_ended, is_steady, is_leaving)| Lease {
            replica,
            address,
            certificate,
            has_ended,
            is_steady,
            is_leaving,
        };
        Ok(sqlx::query_as(all).fetch_all(&self.pool).await?.into_iter().map(lease).collect())
    }

    /// Makes a replica the owner unless there is one, and returns the owner's id.
    pub async fn claim(&self, holder: &str, replica: &str) -> Result<String> {
        // Of two that find the same owner gone, only the first still finds that owner in the row.
        let claim = timed!(
            ", vacated AS (
                 SELECT replica FROM owners LEFT JOIN replicas ON id = replica, clock
                 WHERE holder = $1 AND (id IS NULL OR is_leaving = 1 OR (expires_at < ms AND EXISTS (
                     SELECT 1 FROM replicas own
                     WHERE own.id = $2 AND own.steady_at <= ms AND own.expires_at > ms + $3 / 2))))
             INSERT INTO owners VALUES ($1, $2)
             ON CONFLICT (holder) DO UPDATE SET replica =
                 CASE WHEN owners.replica IN (SELECT replica FROM vacated) THEN $2 ELSE owners.replica END
             RETURNING replica"
        );
        let claim = sqlx::query_scalar(claim).bind(holder).bind(replica).bind(LEASE_MS);
        Ok(claim.fetch_one(&self.pool).await?)
    }

    pub async fn owned_by(&self, replica: &str) -> Result<Vec<String>> {
        let owned = sqlx::query_scalar("SELECT holder FROM owners WHERE replica = $1");
        Ok(owned.bind(replica).fetch_all(&self.pool).await?)
    }

    /// For a steady replica only: forgets those that are long gone, and what they owned.
    pub async fn sweep_replicas(&self) -> Result<()> {
        let sweep = timed!(
            ", gone AS (DELETE FROM replicas USING clock WHERE expires_at < ms - 60000 RETURNING id)
             DELETE FROM owners WHERE replica IN (SELECT id FROM gone)"
        );
        sqlx::query(sweep).execute(&self.pool).await?;
        Ok(())
    }

    /// This machine's address on the way to the database, of the family of `any`. Nothing is sent.
    pub async fn local_ip(&self, any: IpAddr) -> Result<IpAddr> {
        let options: PgConnectOptions = self.postgres.as_ref().map_or("", |it| &it.url).parse()?;
        if options.get_socket().is_some() || options.get_host().starts_with('/') {
            return Ok(Ipv4Addr::LOCALHOST.into());
        }
        let route = async {
            let found =
                lookup_host((options.get_host().trim_matches(['[', ']']), options.get_port()));
            let usable = found.await?.filter(|it: &SocketAddr| any.is_ipv6() || it.is_ipv4());
            let socket = UdpSocket::bind((any, 0)).await?;
            socket.connect(&*usable.collect::<Vec<_>>()).await?;
            Ok(socket.local_addr()?.ip().to_canonical())
        };
        let explain = |why: io::Error| {
            io::Error::other(format!("cannot tell this replica's address ({why}); set `advertise`"))
        };
        Ok(route.await.map_err(explain).map_err(sqlx::Error::Io)?)
    }
}
