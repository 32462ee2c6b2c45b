use proptest::{
    collection::vec,
    prelude::{Strategy, any},
    proptest,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::*;

fn prefixed<'a>(server: &'a str, names: &[&'a str]) -> Namespace<'a> {
    Namespace { server, prefix: true, names: names.into() }
}

fn bare<'a>(server: &'a str, names: &[&'a str]) -> Namespace<'a> {
    Namespace { prefix: false, ..prefixed(server, names) }
}

fn names(servers: &[Namespace<'_>]) -> Vec<String> {
    assign_names(servers, 64, &["search_tools"]).concat()
}

fn suffixed(head: &str, server: &str, own: &str) -> String {
    let hash = aws_lc_rs::digest::digest(&SHA256, format!("{server}\0{own}").as_bytes());
    let digits: Vec<_> = hash.as_ref()[..4].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{head}_{}", digits.concat())
}

#[test]
fn names_are_prefixed_and_cleaned_by_the_character() {
    let servers =
        [prefixed("my git", &["a.é-B", "log_20240101"]), bare("b", &["x/y", "mcp__z__t"])];
    let expected = ["mcp__my_git__a__-B", "mcp__my_git__log_20240101", "x_y", "mcp__z__t"];
    assert_eq!(names(&servers), expected);
}

#[test]
fn only_a_name_over_the_limit_is_cut() {
    let (fits, long) = ("x".repeat(56), "x".repeat(57));
    let cut = suffixed(&format!("mcp__s__{}", &long[..47]), "s", &long);
    assert_eq!(names(&[prefixed("s", &[&fits, &long])]), [format!("mcp__s__{fits}"), cut]);
}

#[test]
fn on_a_clash_the_name_that_needed_no_cleaning_stays() {
    let lost = |own| suffixed("mcp__s__a_b", "s", own);
    assert_eq!(names(&[prefixed("s", &["a.b", "a_b"])]), [&lost("a.b"), "mcp__s__a_b"]);
    assert_eq!(names(&[prefixed("s", &["a.b", "a/b"])]), [lost("a.b"), lost("a/b")]);
}

#[test]
fn unprefixed_names_go_to_the_gateway_and_then_in_order() {
    assert_eq!(
        names(&[bare("a", &["t", "search_tools"]), bare("b", &["t"])]),
        ["t", &suffixed("search_tools", "a", "search_tools"), &suffixed("t", "b", "t")]
    );
}

#[test]
fn a_server_that_is_down_keeps_its_names() {
    assert_eq!(
        names(&[bare("x", &["mcp__git__push"]), prefixed("git", &[])]),
        [suffixed("mcp__x__mcp__git__push", "x", "mcp__git__push")]
    );
    assert_eq!(
        names(&[prefixed("a", &["b__c"]), prefixed("a__b", &[])]),
        [suffixed("mcp__a__b__c", "a", "b__c")]
    );
    assert_eq!(
        names(&[prefixed("a.b", &["t"]), prefixed("a_b", &[])]),
        [suffixed("mcp__a_b__t", "a.b", "t")]
    );
}

#[test]
fn a_name_like_anothers_suffixed_name_gives_way() {
    let copy = suffixed("c", "a", "b__c");
    let exposed = names(&[prefixed("a", &[]), prefixed("a__b", &[&copy])]);
    assert_eq!(exposed, [suffixed(&format!("mcp__a__b__{copy}"), "a__b", &copy)]);

    let copy = suffixed("t", "b", "t");
    assert_eq!(names(&[bare("a", &["t", &copy]), bare("b", &["t"])])[2], copy);
}

#[test]
fn a_name_repeated_many_times_stays_distinct() {
    let exposed = names(&[prefixed("s", &["t"; 10_000])]);
    assert_eq!(exposed.iter().collect::<HashSet<_>>().len(), 10_000);
}

/// Few pieces, so that clashes are common.
fn text() -> impl Strategy<Value = String> {
    vec(select(&["a", "b", "_", "__", ".", "é", "mcp__", "mcp__a__", "_0123abcd"][..]), 0..4)
        .prop_map(|pieces| pieces.concat())
}

type Offers = Vec<(String, bool, Vec<String>)>;

fn offers() -> impl Strategy<Value = Offers> {
    vec((text(), any::<bool>(), vec(text(), 0..5)), 1..5).prop_map(|mut offers| {
        let mut seen = HashSet::new();
        offers.retain(|offer| seen.insert(offer.0.clone()));
        offers
    })
}

fn namespaces(offers: &Offers) -> Vec<Namespace<'_>> {
    let namespaces = offers.iter().map(|(server, prefix, names)| Namespace {
        server,
        prefix: *prefix,
        names: names.iter().map(String::as_str).collect(),
    });
    namespaces.collect()
}

proptest! {
    #![proptest_config(Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn names_are_legal_distinct_and_within_the_limit(offers in offers(), limit in 16..40_usize) {
        let exposed = assign_names(&namespaces(&offers), limit, &["a"]);
        assert!(exposed.iter().map(Vec::len).eq(offers.iter().map(|offer| offer.2.len())));
        let mut seen = HashSet::from(["a"]);
        for name in exposed.iter().flatten() {
            assert!(name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b)));
            assert!((1..=limit).contains(&name.len()) && seen.insert(name), "{name}");
        }
    }

    #[test]
    fn copying_a_prefixed_servers_names_takes_none(mut offers in offers(), limit in 16..40_usize) {
        offers[0].1 = true;
        let assign = |offers: &Offers| assign_names(&namespaces(offers), limit, &[]);
        let victim = assign(&offers).remove(0);
        for (server, prefix, names) in &mut offers[1..] {
            let stem = if *prefix { stem(server) } else { String::new() };
            names.extend(victim.iter().filter_map(|name| name.strip_prefix(&stem)).map(Into::into));
        }
        assert_eq!(assign(&offers)[0], victim);
        offers[0].2.clear();
        assert!(assign(&offers).concat().iter().all(|name| !victim.contains(name)));
    }
}
