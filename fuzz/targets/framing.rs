//! Lines and events, however their bytes are split, held to readers that see the whole stream.

#![no_main]

use std::iter::from_fn;

use bytes::Bytes;
use wire::{
    Line, LineSplitter,
    sse::{SseEvent, SseParser},
};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [limit, first, second, stream @ ..] = input else { return };
    let limit = usize::from(*limit) * 2 + 16;
    let split = || chunks(stream, [first, second].map(|size| usize::from(*size) + 1));
    let whole = || chunks(stream, [usize::MAX; 2]);

    let read = lines(split(), limit);
    assert_eq!(read, lines(whole(), limit));
    let held =
        read.iter().map(|line| if let Line::Whole(it) = line { Some(&it[..]) } else { None });
    assert!(held.eq(ended_lines(stream).map(|line| (line.len() <= limit).then_some(line))));

    let read = events(split(), limit);
    assert_eq!(read, events(whole(), limit));
    let expected = model(stream);
    assert_eq!(events(split(), stream.len()).0, expected);
    // A limit may cost an event its contents, but no event is lost or made up.
    let data = |event: &SseEvent| match event {
        SseEvent::Data { data, .. } => Some(data.clone()),
        SseEvent::TooLarge(_) => None,
    };
    let mut all = expected.iter().filter_map(data);
    assert!(read.0.iter().filter_map(data).all(|ours| all.any(|theirs| theirs == ours)));
    assert!(read.0.len() >= expected.len());
});

fn chunks(stream: &[u8], sizes: [usize; 2]) -> impl Iterator<Item = Bytes> {
    let mut rest = Bytes::copy_from_slice(stream);
    let sizes = sizes.into_iter().cycle();
    sizes.map_while(move |size| (!rest.is_empty()).then(|| rest.split_to(rest.len().min(size))))
}

fn lines(chunks: impl Iterator<Item = Bytes>, limit: usize) -> Vec<Line> {
    let mut splitter = LineSplitter::new(limit);
    let read = chunks.flat_map(|chunk| {
        splitter.push(chunk);
        from_fn(|| splitter.next_line()).collect::<Vec<_>>()
    });
    read.collect()
}

fn events(
    chunks: impl Iterator<Item = Bytes>,
    limit: usize,
) -> (Vec<SseEvent>, Option<Vec<u8>>, Option<u64>) {
    let mut parser = SseParser::new(limit);
    let read = chunks.flat_map(|chunk| {
        parser.push(chunk);
        from_fn(|| parser.next_event()).collect::<Vec<_>>()
    });
    (read.collect(), parser.last_id().map(Vec::from), parser.retry_ms())
}

fn ended_lines(stream: &[u8]) -> impl Iterator<Item = &[u8]> {
    stream.split_inclusive(|byte| *byte == b'\n').filter_map(|line| line.strip_suffix(b"\n"))
}

/// The HTML standard's algorithm, but for events with blank data, which are not reported.
fn model(stream: &[u8]) -> Vec<SseEvent> {
    let stream = stream.strip_prefix("\u{feff}".as_bytes()).unwrap_or(stream);
    let latin1: String = stream.iter().copied().map(char::from).collect();
    let text = latin1.replace("\r\n", "\n").replace('\r', "\n");
    let bytes = |text: &str| text.chars().map(|it| it as u8).collect::<Bytes>();
    let (mut events, mut name, mut data) = (Vec::new(), "", Vec::new());
    for line in text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            "event" => name = value,
            "data" => data.push(value),
            _ if line.is_empty() => {
                let name = bytes(std::mem::take(&mut name));
                let data = bytes(&std::mem::take(&mut data).join("\n"));
                if !data.trim_ascii().is_empty() {
                    events.push(SseEvent::Data { name, data });
                }
            }
            _ => {}
        }
    }
    events
}
