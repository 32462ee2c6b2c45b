//! A condition reads what the server will, or denies.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails, in its helpers too")]

use trunkline_policy::{Action, Condition, Facts, Policy, Reason, Rule, Subject};

/// Whether it holds, or why it cannot be evaluated.
fn holds(when: &str, arguments: &str) -> Result<bool, String> {
    judge(Condition::compile(when).unwrap(), arguments)
}

fn judge(when: Condition, arguments: &str) -> Result<bool, String> {
    let rule = Rule { when: Some(when), action: Action::Ask, ..Rule::default() };
    let policy = Policy { rules: vec![rule.into()], ..Policy::default() };
    let subject = Subject { server: "s", tool: Some("t"), is_read_only: false };
    let arguments = wire::Json::parse(arguments.to_owned()).unwrap();
    let facts = || Facts { arguments, user: "ann", groups: &[], server: "s", tool: "t" };
    let decision = policy.plan(&policy.audience("ann", &[]), subject).decide(facts);
    match decision.reason {
        Reason::Matched => Ok(decision.action == Action::Ask),
        Reason::Unevaluable(why) => {
            assert_eq!(decision.action, Action::Deny);
            Err(why)
        }
    }
}

#[test]
fn a_number_is_its_value_however_it_is_written() {
    for n in ["100", "100.0", "1e2", "1000E-1", "100.000000000000000000000000", "0.0001e+6"] {
        let arguments = format!(r#"{{"x\"1\\":"-2\\","y":[true,-3.5],"n":{n}}}"#);
        for when in ["args.n == 100", "args.n in [100]", "args.n >= 100 && args.n < 100.5"] {
            assert_eq!(holds(when, &arguments), Ok(true), "{when} of {n}");
        }
    }
    assert_eq!(holds("args.n == 9007199254740993", r#"{"n":9007199254740992}"#), Ok(false));
    assert_eq!(holds("args.n > 5", r#"{"n":18446744073709551615}"#), Ok(true));
}

#[test]
fn a_rounded_number_denies_only_where_it_is_read() {
    for n in ["100.00000000000000000001", "9007199254740993.0", "18446744073709551617", "1e-400"] {
        let arguments = format!(r#"{{"n":[{n},{{"m":1}}],"ok":1}}"#);
        assert!(holds("args.n[0] > 100", &arguments).unwrap_err().contains("exactly"), "{n}");
        assert_eq!(holds("args.ok == 1", &arguments), Ok(true));
    }
}

#[test]
fn a_rounded_number_denies_however_it_is_reached() {
    let arguments = r#"{"o":{"x":100.00000000000000000001},"p":{"x":100},"key":"x","ok":1}"#;
    for when in [
        "args.o.all(k, args.o[k] <= 100)",
        "args.o[args.key] <= 100",
        "args.o == args.p",
        "args.o in [args.p]",
        "args.exists(k, k != 'p' && args[k] == args.p)",
        "'%s'.format([args.o]) == '{x: 100}'",
    ] {
        let verdict = holds(when, arguments);
        assert!(verdict.as_ref().is_err_and(|why| why.contains("exactly")), "{when}: {verdict:?}");
    }
    for when in ["args.p[args.key] == 100", "size(args.o) == 1 && args.ok in [1, 2]"] {
        assert_eq!(holds(when, arguments), Ok(true), "{when}");
    }
    // A loop that yields values too would be one more way.
    assert!(Condition::compile("args.o.all(key, value, value <= 100)").is_err());
    let rows = r#"{"rows":[{"id":1,"mass":1e30}]}"#;
    assert_eq!(holds("args.rows.all(row, row.id < 5) && args.rows[0].id == 1", rows), Ok(true));
}

#[test]
fn a_fraction_is_not_taken_for_a_whole_number() {
    for n in ["9000.0000000000001", "8999.9999999999999", "9007199254740990.5"] {
        assert!(holds("args.n == 9000", &format!(r#"{{"n":{n}}}"#)).is_err(), "{n}");
    }
    for n in ["0.30000000000000004", "0.10000000000000001", "9007199254740991.0", "1.0e15"] {
        assert_eq!(holds("args.n == 9000", &format!(r#"{{"n":{n}}}"#)), Ok(false), "{n}");
    }
}

#[test]
fn another_case_of_a_key_that_is_read_denies() {
    for when in [
        "has(args.force)",
        r#""for\u0063e" in args"#,
        r#"has(args.force) || "Force" in groups"#,
        r#"args.exists(key, key == "force")"#,
    ] {
        assert_eq!(holds(when, r#"{"force":1}"#), Ok(true), "{when}");
        assert!(holds(when, r#"{"Force":1}"#).unwrap_err().contains("case"), "{when}");
    }
    assert!(holds("has(args.o.kind)", r#"{"o":{"\u212aind":1}}"#).is_err());
    assert!(Condition::compile("has(args.id) || has(args.o.ID)").is_err());
}

#[test]
fn an_argument_is_there_however_a_condition_reaches_it() {
    let arguments = r#"{"unread":[{"a":0}],"o":{"p":["x"],"q":{}},"na\u006de":"a","a":1}"#;
    for when in [
        r#"args.o == {"p": ["x"], "q": {}}"#,
        r#"args["o"].p[0] == "x" && "a" in args"#,
        "args[args.name] == 1",
        "size(args) == 4 && args.size() == 4",
        r#"args.exists(key, key.startsWith("unr"))"#,
        r#"[args].all(all, size(all) == 4) && {"k": args}.k.a == 1"#,
        "(true ? args : {}).unread[0].a == 0",
        r#"[user, server, tool] == ["ann", "s", "t"] && groups.all(group, false)"#,
    ] {
        assert_eq!(holds(when, arguments), Ok(true), "{when}");
    }
}

#[test]
fn the_words_of_the_language_are_not_keys() {
    let arguments = r#"{"Size":1,"User":1,"Args":1,"a":"x"}"#;
    assert_eq!(holds(r#"size(args.a) == 1 && user == "ann""#, arguments), Ok(true));
}

#[test]
fn what_has_two_readings_or_none_denies() {
    let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(200), "]".repeat(200));
    for arguments in
        [r#"{"o":[{"k":1,"\u006b":2}]}"#, r#"{"a":"\ud800"}"#, r#"{"a":1e400}"#, "[]", &deep]
    {
        assert!(holds("has(args.x)", arguments).is_err(), "{arguments}");
    }
}

#[test]
fn a_long_loop_denies() {
    let arguments = format!(r#"{{"a":{:?}}}"#, vec![0; 1000]);
    assert!(holds("args.a.all(x, args.a.all(y, x == y))", &arguments).is_err());
}

#[test]
fn a_reason_quotes_no_value() {
    for when in [r#"{"a": true}[args.x]"#, "args.x > 1", "int(args.x) == 1", "args.x"] {
        assert!(!holds(when, r#"{"x":"hunter2"}"#).unwrap_err().contains("hunter2"), "{when}");
    }
}

#[test]
fn arguments_at_the_edge_of_their_type_never_panic() {
    let values = r#"-9223372036854775808 9223372036854775807 18446744073709551615 -1 0 1 -0.0 0.5
        "" "é😀" "%.99999999999999999999f%" "(" [] [[]] {} null"#;
    let conditions = "a + b; a - b; a * b; a / b; a % b; -a; a < b; a in b; a[b]; int(a); uint(a); \
        double(a); string(a); bytes(a); size(a); a.matches(b); a.charAt(b); a.substring(b); \
        a.substring(1, b); a.indexOf('é', b); a.lastIndexOf('😀', b); a.split('', b); \
        a.replace('', 'x', b); a.join(b); a.format([b]); '%d %x %e'.format([a, a, b]); {a: b}";
    for expression in conditions.split("; ") {
        let when = format!("[args.a].all(a, [args.b].all(b, ({expression}) == null))");
        let when = Condition::compile(&when).unwrap();
        for a in values.split_whitespace() {
            for b in values.split_whitespace() {
                let verdict = judge(when.clone(), &format!(r#"{{"a":{a},"b":{b}}}"#));
                assert_ne!(verdict, Ok(true), "{expression} of {a} and {b}");
            }
        }
    }
}
