use bytes::Bytes;
use proptest::{collection::vec, prelude::Strategy, prop_assert_eq, proptest, sample::select};
use trunkline_wire::{
    Discarded, Line, LineSplitter, Overflow, Rope,
    sse::{self, SseEvent, SseParser},
};

use crate::{documents, seeded};

/// Cuts `stream` into chunks whose sizes cycle through `sizes`.
fn chunks<'a>(stream: &str, sizes: &'a [usize]) -> impl Iterator<Item = Bytes> + use<'a> {
    let mut rest = Bytes::from(stream.to_owned());
    let sizes = sizes.iter().cycle();
    sizes.map_while(move |size| (!rest.is_empty()).then(|| rest.split_to(rest.len().min(*size))))
}

const WHOLE: &[usize] = &[usize::MAX];

fn lines(stream: &str, sizes: &[usize], limit: usize) -> Vec<Line> {
    let (mut splitter, mut lines) = (LineSplitter::new(limit), Vec::new());
    for chunk in chunks(stream, sizes) {
        splitter.push(chunk);
        lines.extend(std::iter::from_fn(|| splitter.next_line()));
    }
    lines
}

/// The events, the last id and the retry time.
fn events(
    stream: &str,
    sizes: &[usize],
    limit: usize,
) -> (Vec<SseEvent>, Option<Vec<u8>>, Option<u64>) {
    let (mut parser, mut events) = (SseParser::new(limit), Vec::new());
    for chunk in chunks(stream, sizes) {
        parser.push(chunk);
        events.extend(std::iter::from_fn(|| parser.next_event()));
    }
    (events, parser.last_id().map(Vec::from), parser.retry_ms())
}

fn event(name: &'static str, data: &'static str) -> SseEvent {
    SseEvent::Data { name: name.into(), data: data.into() }
}

fn stream() -> impl Strategy<Value = String> {
    const PIECES: &[&str] = &[
        "\n",
        "\n",
        "\n\n",
        "\r",
        "\r\n",
        "\ndata: ",
        "\ndata:",
        "\nevent: ",
        "\nid: ",
        "\nretry: 5",
        ":",
        " ",
        "é",
        "\u{feff}",
        "{}",
        "0123456789abcdefghijklmnopqrstuvwxyz",
    ];
    let piece = (select(PIECES), select(&[1, 1, 1, 9][..])).prop_map(|(piece, n)| piece.repeat(n));
    vec(piece, 0..40).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn lines_do_not_depend_on_how_bytes_arrive(
        stream in stream(), sizes in vec(1..40_usize, 1..5), limit in 1..400_usize,
    ) {
        let ended = stream.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
        let expected: Vec<_> = ended.map(|line| Bytes::from(line.to_owned())).map(|line| {
            if line.len() <= limit {
                return Line::Whole(line);
            }
            let tail = line.slice(line.len().saturating_sub(256)..);
            Line::TooLong(Discarded { why: Overflow::Size, head: line.slice(..limit.min(256)), tail })
        }).collect();
        prop_assert_eq!(&lines(&stream, &sizes, limit), &expected);
        prop_assert_eq!(&lines(&stream, WHOLE, limit), &expected);
    }

    #[test]
    fn events_do_not_depend_on_how_bytes_arrive(
        stream in stream(), sizes in vec(1..40_usize, 1..5), limit in 1..400_usize,
    ) {
        let whole = events(&stream, WHOLE, limit);
        prop_assert_eq!(&events(&stream, &sizes, limit), &whole);
        prop_assert_eq!(&events(&stream, &[1], limit), &whole);
    }

    #[test]
    fn any_message_survives_both_framings(text in documents::object()) {
        let framed = |frame: fn(Rope) -> Rope| {
            String::from_utf8(frame(Bytes::from(text.clone()).into()).into_bytes().into()).unwrap()
        };
        let data = Bytes::from(text.replace(['\n', '\r'], " "));
        prop_assert_eq!(lines(&framed(Rope::into_line), WHOLE, text.len()), [Line::Whole(data.clone())]);
        let read = events(&framed(sse::message), WHOLE, text.len()).0;
        prop_assert_eq!(read, [SseEvent::Data { name: "message".into(), data }]);
    }
}

#[test]
fn an_event_stream_is_read_as_the_standard_says() {
    let stream = "\u{feff}data:a\n\n: comment\nid: 1\ndata:\n\nevent: other\nretry: 250\nunknown: x\n\
                  data: b\ndata\ndata:  c\n\nretry: soon\ndata: d\n\nid: 2\ndata: unfinished\n";
    for line_break in ["\n", "\r", "\r\n"] {
        let expected = vec![event("", "a"), event("other", "b\n\n c"), event("", "d")];
        let read = events(&stream.replace('\n', line_break), WHOLE, 100);
        assert_eq!(read, (expected, Some(b"1".into()), Some(250)));
    }
}

#[test]
fn an_event_past_the_limit_keeps_its_ends_and_spares_the_next() {
    for middle in ["x".repeat(5000), "x\ndata: ".repeat(5000)] {
        let stream = format!("data: start{middle}end\n\ndata: next\n\n");
        let (read, ..) = events(&stream, &[64], 1000);
        let [SseEvent::TooLarge(Discarded { head, tail, .. }), next] = &read[..] else {
            panic!("{read:?}")
        };
        assert!(head.starts_with(b"start") && tail.ends_with(b"end"));
        assert_eq!(*next, event("", "next"));
    }
}

#[test]
fn the_end_of_an_event_past_the_limit_is_kept_across_its_lines() {
    let stream =
        format!("data: {{\"result\": \"{}\",\ndata: \"id\": 7\ndata: }}\n\n", "x".repeat(5000));
    let (read, ..) = events(&stream, WHOLE, 1000);
    let [SseEvent::TooLarge(Discarded { tail, .. })] = &read[..] else { panic!("{read:?}") };
    assert!(tail.ends_with(b"\"id\": 7\n}"), "{tail:?}");
}

#[test]
fn a_comment_past_the_limit_is_still_a_comment() {
    let stream = format!(":{}\ndata: a\n\n", " ".repeat(5000));
    assert_eq!(events(&stream, WHOLE, 1000).0, [event("", "a")]);
}

#[test]
fn a_first_line_past_the_limit_is_still_the_one_with_the_byte_order_mark() {
    let long = "x".repeat(5000);
    let (read, ..) = events(&format!("\u{feff}data:{long}\n\n"), WHOLE, 1000);
    assert!(matches!(read[..], [SseEvent::TooLarge(_)]), "{read:?}");
    assert_eq!(events(&format!(":{long}\n\u{feff}data:a\n\n"), WHOLE, 1000).0, []);
}
