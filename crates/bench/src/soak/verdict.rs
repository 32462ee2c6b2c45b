//! The checks that need the whole run. Each returns what is wrong.

use std::{collections::BTreeMap, time::Duration};

use super::{
    check::{Fate, Record},
    kill::{Kill, LAST_MOMENTS},
    roster,
    server::Act,
};

/// How many audit rows there are, by user and server.
pub type Rows = BTreeMap<(String, String), i64>;

const MUST_SUCCEED_PERCENT: usize = 80;

/// A call ran once at most, and as often as its client was told.
pub fn runs(calls: &[Record], runs: &[u32]) -> Vec<String> {
    let (mut counts, mut wrong) = (vec![0_u32; calls.len()], Vec::new());
    for &call in runs {
        match counts.get_mut(call as usize) {
            Some(count) => *count += 1,
            None => wrong.push(format!("call {call} ran, but nobody made it")),
        }
    }
    for Record { call, fate, server, act, .. } in calls {
        let count = counts[*call as usize];
        let allowed = match fate {
            Fate::Succeeded | Fate::QuestionRefused => 1..=1,
            Fate::DidNotRun => 0..=0,
            Fate::TimedOut | Fate::MayHaveRun | Fate::Vanished => 0..=1,
        };
        if !allowed.contains(&count) {
            let server = server.name();
            wrong.push(format!("call {call} ({act:?}) to {server} ran {count} times: {fate:?}"));
        }
    }
    wrong
}

pub fn audit(calls: &[Record], rows: Rows, kill: &Kill) -> Vec<String> {
    audit_but_for(calls, rows, kill, LAST_MOMENTS)
}

/// How much of the killed replica's life accounts for the rows that are missing.
pub fn rows_lost_of(calls: &[Record], rows: &Rows, kill: &Kill) -> Option<Duration> {
    let mut times =
        [0, 250, 500, 1000, 2000, 3000, 5000, 10_000].map(Duration::from_millis).into_iter();
    times.find(|&last| audit_but_for(calls, rows.clone(), kill, last).is_empty())
}

fn audit_but_for(calls: &[Record], mut rows: Rows, kill: &Kill, last: Duration) -> Vec<String> {
    let mut excused = Rows::new();
    for call in calls {
        let key = (roster::user(call.user), call.server.name());
        if kill.may_have_lost_rows(call, last) {
            *excused.entry(key.clone()).or_default() += i64::from(call.rows);
        }
        *rows.entry(key).or_default() -= i64::from(call.rows);
    }
    let wrong = rows
        .into_iter()
        .filter(|(key, surplus)| !(-excused.get(key).unwrap_or(&0)..=0).contains(surplus));
    wrong
        .map(|((user, server), by)| format!("{by:+} audit rows for {user} on {server:?}"))
        .collect()
}

/// How often each thing happened without which a run shows little.
pub fn events(calls: &[Record]) -> Vec<(&'static str, usize)> {
    let count = |test: fn(&Record) -> bool| calls.iter().filter(|call| test(call)).count();
    vec![
        ("servers killed", count(|it| it.act == Act::Die && it.fate == Fate::MayHaveRun)),
        ("servers hung", count(|it| it.act == Act::Hang && it.fate == Fate::TimedOut)),
        ("clients vanished", count(|it| it.fate == Fate::Vanished)),
        ("reports of progress", count(|it| it.progress > 0)),
        ("questions answered", count(|it| it.questions > 0 && it.fate == Fate::Succeeded)),
    ]
}

/// The run was no empty one.
pub fn substance(calls: &[Record], events: &[(&str, usize)]) -> Vec<String> {
    let missing = events.iter().filter(|(_, count)| *count == 0);
    let mut wrong: Vec<_> = missing.map(|(what, _)| format!("there were no {what}")).collect();
    let good = calls.iter().filter(|call| call.fate == Fate::Succeeded).count();
    if good * 100 < calls.len() * MUST_SUCCEED_PERCENT {
        wrong.push(format!("under {MUST_SUCCEED_PERCENT}% of the calls succeeded"));
    }
    wrong
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::soak::check::tests::record;

    #[test]
    fn a_call_runs_once_at_most_and_as_its_client_was_told() {
        let calls =
            [record(0, Fate::Succeeded), record(1, Fate::DidNotRun), record(2, Fate::TimedOut)];
        assert!(runs(&calls, &[0]).is_empty() && runs(&calls, &[0, 2]).is_empty());
        for wrong in [&[][..], &[0, 0], &[0, 1], &[0, 2, 2], &[0, 3]] {
            assert_eq!(runs(&calls, wrong).len(), 1, "{wrong:?}");
        }
    }

    #[test]
    fn a_row_under_another_user_is_both_missing_and_extra() {
        let call = record(0, Fate::Succeeded);
        let row_of = |user| Rows::from([((roster::user(user), call.server.name()), 1)]);
        assert!(audit(&[call], row_of(0), &Kill::default()).is_empty());
        assert_eq!(audit(&[call], row_of(1), &Kill::default()).len(), 2);
    }

    #[test]
    fn a_lost_row_and_a_repeated_one_fail() {
        let call = record(0, Fate::Succeeded);
        for count in [0, 2] {
            let rows = Rows::from([((roster::user(0), call.server.name()), count)]);
            assert_eq!(audit(&[call], rows, &Kill::default()).len(), 1, "{count}");
        }
    }

    #[test]
    fn a_killed_replica_excuses_the_lack_of_its_last_rows_and_no_repeat() {
        let (call, kill) = (record(0, Fate::Succeeded), Kill::default());
        kill.begins(([127, 0, 0, 1], 7).into(), vec![0]);
        let rows = |count| Rows::from([((roster::user(0), call.server.name()), count)]);
        assert_eq!([0, 1, 2].map(|count| audit(&[call], rows(count), &kill).len()), [0, 0, 1]);
    }

    #[test]
    fn a_run_in_which_nothing_happened_fails() {
        let calls = [record(0, Fate::DidNotRun)];
        let events = events(&calls);
        assert_eq!(substance(&calls, &events).len(), events.len() + 1);
    }
}
