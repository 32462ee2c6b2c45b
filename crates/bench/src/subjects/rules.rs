//! A large team's policy, which every workload runs under.

use std::fmt::Write;

const COUNT: usize = 100;

/// Each covers the tools that are called but not their caller, or the caller but other tools.
const KINDS: [&str; 5] = [
    "tools = ['bench*/delete_{n}*', 'bench*/drop_{n}']\naction = 'deny'",
    "servers = ['bench*']\ngroups = ['contractors-{n}']\naction = 'deny'",
    "tools = ['*/push_{n}']\nwhen = 'args.branch in [\"main\", \"release-{n}\"]'\naction = 'deny'",
    "tools = ['bench*/*']\nusers = ['user-{n}']\naction = 'allow'",
    "tools = ['bench/write_{n}*']\nwhen = '!args.path.startsWith(\"/srv/{n}/\")'\naction = 'ask'",
];

/// Evaluated on each small call, and never true.
const ON_ECHO: &str = "tools = ['bench/echo']\n\
    when = 'args.text.startsWith(\"/etc/\") || size(args.text) > 4096'\naction = 'deny'";

pub fn toml(with_condition: bool) -> Result<String, std::fmt::Error> {
    let mut rules = String::new();
    for (n, kind) in (1..=COUNT).zip(KINDS.into_iter().cycle()) {
        let rule = if with_condition && n == COUNT { ON_ECHO } else { kind };
        writeln!(rules, "[[policy.rules]]\n{}", rule.replace("{n}", &n.to_string()))?;
    }
    Ok(rules)
}
