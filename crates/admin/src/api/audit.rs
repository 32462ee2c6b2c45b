//! Searching, following and exporting the audit trail.

use std::time::Duration;

use axum::{Json, body::Body};
use futures_util::stream;
use gateway::{ControlError, TurnedAway};
use store::audit::{Cursor, Filter, Kind, Outcome};
use tokio::time::{Instant, timeout};

use super::{Routes, State};
use crate::{
    access::User,
    csv::Csv,
    error::{Error, Result},
    input::Query,
    types::audit::{CSV_HEADER, Filters, MAX_LIMIT, Page, Row, Search},
};

const DEFAULT_LIMIT: usize = 100;
const EXPORT_AT_ONCE: usize = 1000;
const WAIT_AT_MOST: Duration = Duration::from_secs(20);
/// Nothing signals the rows that another process writes.
const LOOK_EVERY: Duration = Duration::from_secs(1);

pub fn routes() -> Routes {
    Routes::new().get("/audit", "Search one's own audit rows, or as an admin all", search).get(
        "/audit.csv",
        "Export one's own audit rows, or as an admin all",
        export,
    )
}

async fn search(gateway: State, user: User, Query(search): Query<Search>) -> Result<Json<Page>> {
    let mut cursor = match (search.before, search.after) {
        (before, None) if !search.wait => Cursor::Before(before.unwrap_or(i64::MAX)),
        (None, Some(after)) => Cursor::After(after),
        (_, None) => return Err(Error::Invalid("`wait` needs `after`")),
        (Some(_), Some(_)) => return Err(Error::Invalid("give `before` or `after`, not both")),
    };
    let (limit, wait) = (search.limit.unwrap_or(DEFAULT_LIMIT), search.wait);
    if !(1..=MAX_LIMIT).contains(&limit) {
        return Err(Error::Invalid("`limit` must be from 1 to 10000"));
    }
    let filter = filter(search.filters, &user)?;
    if !wait {
        gateway.flush_audit().await;
    }
    let deadline = Instant::now() + WAIT_AT_MOST;
    loop {
        let written = gateway.audit().written();
        let page = gateway.audit_rows(&filter, cursor, limit, Row::new).await;
        let store::audit::Page { rows, next, newest } = page.map_err(ControlError::Store)?;
        // After reading, so that nothing from after a revocation is sent.
        if !user.is_current(&gateway) {
            return Err(TurnedAway::NoKey.into());
        }
        let page = Json(Page { rows, next, newest });
        if !wait || !page.rows.is_empty() || Instant::now() >= deadline {
            return Ok(page);
        }
        if let Cursor::After(after) = &mut cursor {
            *after = newest.max(*after);
        }
        tokio::select! {
            _ = timeout(LOOK_EVERY, written) => {}
            () = gateway.stopping() => return Ok(page),
        }
    }
}

/// Oldest first, a page at a time as the reader takes them, up to the row that was newest at first.
async fn export(gateway: State, user: User, Query(asked): Query<Filters>) -> Result<Csv> {
    let filter = filter(asked, &user)?;
    gateway.flush_audit().await;
    let no_rows = gateway.audit_rows(&filter, Cursor::Before(0), 1, |_, _| ()).await;
    let last = no_rows.map_err(ControlError::Store)?.newest;
    // A failure breaks the response off, so that a part cannot pass for the whole.
    let pages = stream::try_unfold(Some(0), move |after| {
        let (gateway, user, filter) = (gateway.clone(), user.clone(), filter.clone());
        async move {
            let Some(after) = after else { return Ok(None) };
            let page = gateway.audit_rows(&filter, Cursor::After(after), EXPORT_AT_ONCE, Row::new);
            let page = page.await.map_err(ControlError::Store)?;
            if !user.is_current(&gateway) {
                return Err(Error::from(TurnedAway::NoKey));
            }
            let heading = (after == 0).then(|| CSV_HEADER.to_owned());
            let rows = page.rows.iter().filter(|row| row.id <= last).map(Row::to_csv);
            let lines: String = heading.into_iter().chain(rows).map(|line| line + "\n").collect();
            Ok(Some((lines, page.next.filter(|next| *next < last))))
        }
    });
    Ok(Csv { file_name: "trunkline-audit.csv", lines: Body::from_stream(pages) })
}

pub fn filter(asked: Filters, user: &User) -> Result<Filter> {
    let whose = match asked.user {
        anyones if user.is_admin() => anyones,
        Some(other) if other != user.name() => return Err(Error::NotAdmin("see others' rows")),
        _ => Some(user.name().into()),
    };
    let kind = |word| {
        let kind = Kind::ALL.into_iter().find(|kind| word == kind.as_str());
        kind.ok_or(Error::Invalid("`kind` must be call or admin"))
    };
    let outcome = |word| {
        let outcome = Outcome::ALL.into_iter().find(|outcome| word == outcome.as_str());
        outcome
            .ok_or(Error::Invalid("`outcome` must be ok, tool_error, denied, failed or cancelled"))
    };
    Ok(Filter {
        user: whose,
        server: asked.server,
        tool: asked.tool,
        kind: asked.kind.map(kind).transpose()?,
        outcome: asked.outcome.map(outcome).transpose()?,
        since: asked.since.as_deref().map(moment).transpose()?,
        until: asked.until.as_deref().map(moment).transpose()?,
    })
}

fn moment(text: &str) -> Result<i64> {
    let ago = || i64::try_from(config::parse_duration(text)?.as_millis()).ok();
    let time = config::parse_time(text).or_else(|| Some((store::now_ms() - ago()?).max(0)));
    time.ok_or(Error::Invalid(
        "`since` and `until` take a time in UTC (2027-01-31T09:00:00Z), a date, or an age (2h)",
    ))
}
