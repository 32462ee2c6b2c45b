//! `trunkline audit`: searches, follows and exports the audit trail.

use admin::types::audit::{CSV_HEADER, MAX_LIMIT, Page, Row};
use store::audit::{Kind, Outcome};

use crate::{
    error::Error,
    process,
    remote::{Api, Remote},
    terminal::{self, Format},
};

#[derive(clap::Args)]
pub struct Args {
    /// Show the latest N rows that match
    #[arg(long, short = 'n', value_name = "N", default_value_t = 50)]
    limit: usize,
    /// Show every row that matches
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Keep printing new rows
    #[arg(long, short, conflicts_with = "until")]
    follow: bool,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    filters: Filters,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
struct Filters {
    /// Only this user's rows; you see only your own unless you are an admin
    #[arg(long)]
    user: Option<String>,
    /// Only rows about this server
    #[arg(long)]
    server: Option<String>,
    /// Only calls to this tool, by its server's own name for it
    #[arg(long)]
    tool: Option<String>,
    /// Only calls, or only admin actions
    #[arg(long, value_parser = Kind::ALL.map(Kind::as_str))]
    kind: Option<String>,
    /// Only what ended this way
    #[arg(long, value_parser = Outcome::ALL.map(Outcome::as_str))]
    outcome: Option<String>,
    /// From this time (2027-01-31T09:00:00Z), date or age (2h)
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Before this time, date or age
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
}

pub fn run(args: Args) -> Result<(), Error> {
    process::block_on(async {
        let api = args.remote.api()?;
        let (first, mut next, mut newest) = if args.all {
            let page = args.page(&api, &format!("after=0&limit={MAX_LIMIT}")).await?;
            (page.rows, page.next, page.newest)
        } else {
            let (rows, newest) = args.latest(&api).await?;
            (rows, None, newest)
        };
        args.print_heading(first.is_empty())?;
        args.print(&first)?;
        // An export ends where the trail did when it began, however fast rows arrive.
        let end = if args.follow { i64::MAX } else { newest };
        while next.is_some_and(|next| next < end) || args.follow {
            let (after, wait) = (next.unwrap_or(newest), args.follow);
            let place = format!("after={after}&limit={MAX_LIMIT}&wait={wait}");
            let mut page = args.page(&api, &place).await?;
            page.rows.retain(|row| row.id <= end);
            args.print(&page.rows)?;
            if page.rows.is_empty() && wait {
                // A gateway that is stopping answers at once.
                tokio::time::sleep(std::time::Duration::from_millis(200)).await;
            }
            (next, newest) = (page.next, page.newest);
        }
        Ok(())
    })
}

impl Args {
    async fn page(&self, api: &Api, place: &str) -> Result<Page, Error> {
        let Filters { user, server, tool, kind, outcome, since, until } = &self.filters;
        let names = ["user", "server", "tool", "kind", "outcome", "since", "until"];
        let filters = names.into_iter().zip([user, server, tool, kind, outcome, since, until]);
        let mut url = api.url(&["api", "audit"]);
        url.set_query(Some(place));
        url.query_pairs_mut()
            .extend_pairs(filters.filter_map(|(name, value)| Some((name, value.as_ref()?))));
        Ok(api.get(&url).await?)
    }

    /// The last rows, oldest first, and the id to follow from.
    async fn latest(&self, api: &Api) -> Result<(Vec<Row>, i64), Error> {
        let limit = |have: usize| (self.limit - have).clamp(1, MAX_LIMIT);
        let Page { mut rows, mut next, newest } =
            self.page(api, &format!("limit={}", limit(0))).await?;
        while let Some(before) = next.filter(|_| rows.len() < self.limit) {
            let page =
                self.page(api, &format!("before={before}&limit={}", limit(rows.len()))).await?;
            rows.extend(page.rows);
            next = page.next;
        }
        rows.truncate(self.limit);
        rows.reverse();
        Ok((rows, newest))
    }

    fn print_heading(&self, is_empty: bool) -> Result<(), Error> {
        match (self.csv, self.format.json) {
            (true, _) => terminal::print(CSV_HEADER),
            (_, true) => Ok(()),
            _ if is_empty && !self.follow => {
                terminal::note("No rows match.");
                Ok(())
            }
            _ => terminal::print(&columns(["TIME (UTC)", "USER", "OUTCOME", "TOOK", "WHAT", ""])),
        }
    }

    fn print(&self, rows: &[Row]) -> Result<(), Error> {
        if self.format.json {
            return rows.iter().try_for_each(terminal::json);
        }
        let write = if self.csv { Row::to_csv } else { line };
        let lines: String = rows.iter().map(|row| terminal::escape(&write(row)) + "\n").collect();
        terminal::raw(lines.as_bytes())
    }
}

/// The widths are fixed, so that rows which come later line up.
fn columns([time, user, outcome, took, what, why]: [&str; 6]) -> String {
    format!("{time:<19}  {user:<12}  {outcome:<10}  {took:>10}  {what}  {why}").trim_end().into()
}

fn line(row: &Row) -> String {
    let what = match (&row.server, &row.tool) {
        (Some(server), Some(tool)) if row.method == wire::method::CALL_TOOL => {
            format!("{server}/{tool}")
        }
        _ => {
            let object = row.tool.as_ref().or(row.target.as_ref());
            format!("{} {}", row.method, object.map_or("", String::as_str))
        }
    };
    let rule = row.rule.as_ref().filter(|_| row.outcome == "denied");
    let body = row.arguments.as_ref().filter(|_| row.kind == "admin").map(ToString::to_string);
    let why = [body, row.detail.clone(), rule.map(|rule| format!("[{rule}]"))];
    columns([
        &row.time.get(..19).unwrap_or(&row.time).replace('T', " "),
        row.user.as_deref().unwrap_or("-"),
        &row.outcome,
        &format!("{:.1} ms", row.duration_ms),
        &what,
        &why.into_iter().flatten().collect::<Vec<_>>().join(" "),
    ])
}
