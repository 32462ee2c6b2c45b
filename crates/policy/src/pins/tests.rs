use wire::Json;

use super::*;

fn versions(tools: &[&str]) -> Vec<Arc<Version>> {
    let parse = |tool: &&str| Json::parse(tool.to_string()).unwrap().object().unwrap();
    Version::of_tools(&tools.iter().map(parse).collect::<Vec<_>>()).into_values().collect()
}

fn tool(members: &str) -> Arc<Version> {
    versions(&[&format!(r#"{{"name":"t",{members}}}"#)]).remove(0)
}

fn see(book: &mut Book, holder: Holder<'_>, offered: &[Arc<Version>]) {
    if let Some(edit) = book.learn(Pinning::On, holder, offered.iter(), |_| false) {
        book.apply(holder, edit);
    }
}

#[test]
fn key_order_white_space_and_escapes_are_no_change() {
    let plain = tool(r#""a":{"x":[1,"é/"],"y":null},"b":"""#);
    let respelt = tool("\"b\" : \"\",\n\"\\u0061\":{ \"y\":null, \"x\":[ 1, \"\\u00e9\\/\" ] }");
    assert_eq!(plain.digest, respelt.digest);
}

#[test]
fn whatever_a_parser_could_read_differently_is_a_change() {
    for (one, other) in [
        (r#""title":"a b""#, r#""title":"a  b""#),
        (r#""unknown":[1,2]"#, r#""unknown":[2,1]"#),
        (r#""n":9007199254740993"#, r#""n":9007199254740992"#),
        (r#""a":"x","a":"y""#, r#""a":"y","a":"x""#),
        (r#""a":"x","a":"y""#, r#""a":"y""#),
        (r#""a":"\ud800""#, r#""a":"\ud801""#),
        (r#""a":"1""#, r#""a":1"#),
    ] {
        assert_ne!(tool(one).digest, tool(other).digest, "{one}");
    }
    let deep = |leaf| tool(&format!(r#""a":{}{leaf}{}"#, "[".repeat(500), "]".repeat(500)));
    assert_ne!(deep(1).digest, deep(2).digest);
    let twice = |second| versions(&[r#"{"name":"t"}"#, second]).remove(0);
    assert_ne!(twice(r#"{"name":"t","a":1}"#).digest, twice(r#"{"name":"t","a":2}"#).digest);
}

#[test]
fn nothing_is_served_before_it_is_stored() {
    let (mut book, first) = (Book::default(), [tool(r#""a":1"#)]);
    assert_eq!(book.judge(Pinning::On, None, &first[0]), Some(Hold::Unstored));
    see(&mut book, None, &first);
    assert_eq!(book.judge(Pinning::On, None, &first[0]), None);
    assert_eq!(book.judge(Pinning::On, None, &tool(r#""a":2"#)), Some(Hold::Changed));
}

#[test]
fn a_users_first_sight_does_not_let_in_what_is_withheld_from_others() {
    let (mut book, changed) = (Book::default(), [tool(r#""a":2"#)]);
    see(&mut book, None, &[tool(r#""a":1"#)]);
    let edit = book.learn(Pinning::On, Some("ann"), changed.iter(), |_| true).unwrap();
    book.apply(Some("ann"), edit);
    see(&mut book, Some("ann"), &changed);
    assert_eq!(book.judge(Pinning::On, Some("ann"), &changed[0]), Some(Hold::Changed));
}

#[test]
fn a_server_runs_out_of_room_by_count_and_by_size() {
    for (size, room) in [(2, MAX_PINS), (MAX_BYTES / 4, 4)] {
        let named = |n: usize| {
            let (item, text) = (Item::Tool(n.to_string().into()), "x".repeat(size));
            Arc::new(Version { item, text, digest: n.to_string() })
        };
        let (mut book, offered) = (Book::default(), Vec::from_iter((0..=room).map(named)));
        see(&mut book, None, &offered);
        see(&mut book, Some("ann"), &offered);
        assert_eq!(book.len(), room);
        assert_eq!(book.judge(Pinning::On, None, &offered[room]), Some(Hold::NoRoom));
    }
}

#[test]
fn a_diff_goes_by_line_and_shows_what_has_no_shape() {
    let old = tool(r#""description":"Reads.\nCafé""#);
    let new =
        tool(r#""description":"Reads.\nCafé\u202e\u200d\ufe0f\u3164\u00a0\u001b\udb40\udc41""#);
    let added = r#"+     "Café\u{202e}\u{200d}\u{fe0f}\u{3164}\u{a0}\u001b\u{e0041}""#;
    let same = r#"    "description": "Reads.\n""#;
    let expected = ["  {", same, r#"-     "Café""#, added, r#"    "name": "t""#, "  }"];
    assert_eq!(diff(Some(&old), &new), expected);
}
