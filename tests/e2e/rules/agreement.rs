//! For arbitrary rules, listing, calling and explaining agree with a naive first match.

use serde_json::json;
use testkit::{ALICE, BOB, ERAS, Mock, Setup};

use super::{called, ruled};
use crate::exposed;

const SEEDS: std::ops::Range<u64> = 0..20;
const TOOLS: [&str; 3] = ["read", "read_all", "write"];

/// Each choice is its TOML, and what it means.
type Choice<T> = (&'static str, T);
type Covers = fn(&str, &str) -> bool;
/// `None` if it cannot be evaluated.
type Holds = fn(Option<u8>) -> Option<bool>;

const TARGETS: [Choice<Covers>; 7] = [
    ("", |_, _| true),
    ("servers = ['a']", |server, _| server == "a"),
    ("tools = ['b/*']", |server, _| server == "b"),
    ("tools = ['*/read']", |_, tool| tool == "read"),
    ("tools = ['a/read*']", |server, tool| server == "a" && tool != "write"),
    ("tools = ['a/write', 'b/read_?ll']", |s, t| {
        [("a", "write"), ("b", "read_all")].contains(&(s, t))
    }),
    ("servers = ['b']\ntools = ['a/write']", |server, tool| server == "b" || tool == "write"),
];
const PEOPLE: [Choice<&[&str]>; 5] = [
    ("", &["alice", "bob"]),
    ("users = ['bob']", &["bob"]),
    ("groups = ['eng']", &["alice"]),
    ("groups = ['ops']", &[]),
    ("users = ['bob']\ngroups = ['eng']", &["alice", "bob"]),
];
const CONDITIONS: [Choice<Option<Holds>>; 4] = [
    ("", None),
    ("", None),
    ("when = 'args.n > 1'", Some(|n| n.map(|n| n > 1))),
    ("when = 'has(args.n) && args.n == 1'", Some(|n| Some(n == Some(1)))),
];
const ACTIONS: [Choice<bool>; 2] = [("'allow'", true), ("'deny'", false)];

struct Rule {
    toml: String,
    covers: Covers,
    people: &'static [&'static str],
    when: Option<Holds>,
    allows: bool,
}

/// Knuth's linear congruential generator.
struct Dice(u64);

impl Dice {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        choices[(self.0 >> 33) as usize % choices.len()]
    }

    fn rule(&mut self) -> Rule {
        let ((target, covers), (who, people)) = (self.pick(&TARGETS), self.pick(&PEOPLE));
        let ((condition, when), (action, allows)) = (self.pick(&CONDITIONS), self.pick(&ACTIONS));
        let toml = format!("{target}\n{who}\n{condition}\naction = {action}");
        Rule { toml, covers, people, when, allows }
    }
}

fn allows(rules: &[&Rule], default: bool, n: Option<u8>) -> bool {
    for rule in rules {
        match rule.when.map_or(Some(true), |holds| holds(n)) {
            None => return false,
            Some(true) => return rule.allows,
            Some(false) => {}
        }
    }
    default
}

/// Whether some outcome of the conditions would allow.
fn is_listed(rules: &[&Rule], default: bool) -> bool {
    let settling = rules.iter().find(|rule| rule.allows || rule.when.is_none());
    settling.map_or(default, |rule| rule.allows)
}

#[tokio::test]
async fn listing_calling_and_explaining_agree_with_the_first_match() {
    let servers = [0, 1].map(|at| (["a", "b"][at], Mock::http(ERAS[at]).tools(TOOLS)));
    let base = Setup::new().server("a", &servers[0].1).server("b", &servers[1].1);
    let gateway = base.start().await;
    let mut seen = std::collections::HashSet::new();
    for seed in SEEDS {
        let mut dice = Dice(seed);
        let rules: Vec<_> = (0..dice.pick(&[1, 3, 5, 8])).map(|_| dice.rule()).collect();
        let (action, default) = dice.pick(&ACTIONS);
        let tables: Vec<_> = rules.iter().map(|rule| rule.toml.as_str()).collect();
        ruled(base.clone().table(&format!("[policy]\ndefault = {action}")), &tables).save();
        gateway.admin().post("/reload", "{}").await;

        for (user, key) in [("alice", ALICE), ("bob", BOB)] {
            let client = gateway.client(key, dice.pick(&ERAS)).await;
            let names = client.tool_names().await;
            for ((server, mock), tool) in servers.iter().flat_map(|s| TOOLS.map(|tool| (s, tool))) {
                let applies =
                    |rule: &&Rule| (rule.covers)(server, tool) && rule.people.contains(&user);
                let own: Vec<_> = rules.iter().filter(applies).collect();
                let (name, n) = (exposed(server, tool), dice.pick(&[None, Some(1), Some(2)]));
                let expected = (is_listed(&own, default), allows(&own, default, n));
                let case = format!("seed {seed}: {user} calls {name} with {n:?} under {tables:#?}");
                seen.insert(expected);

                let arguments = n.map_or(json!({}), |n| json!({"n": n}));
                let before = mock.calls().len();
                let reply = client.call(&name, &arguments).await;
                assert_eq!(
                    (names.contains(&name), called(mock)[before..] == [tool]),
                    expected,
                    "{case}"
                );
                assert_eq!(reply.get("result").is_some(), expected.0, "{case}");

                let asked = json!({"user": user, "tool": name, "arguments": arguments});
                let said = gateway.admin().post("/policy/explain", asked).await;
                assert_eq!((said["listed"] == true, said["action"] == "allow"), expected, "{case}");
            }
        }
    }
    assert_eq!(seen, [(true, true), (true, false), (false, false)].into());
}
