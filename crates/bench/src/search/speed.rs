//! What the ranking itself takes over many tools, on one thread.

use std::{hint::black_box, time::Instant};

use search::{Document, Index, Model};

use super::{FIRST, data::Set};

const TOOLS: usize = 10_000;

pub fn report(sets: &[Set], model: Option<&Model>) {
    // Numbered, so that the model's cache spares none of them.
    let tools = sets.iter().flat_map(|set| &set.tools).cycle().zip(0..TOOLS);
    let documents = tools.map(|(tool, n)| Document {
        server: tool.server.clone(),
        name: format!("{}_{n}", tool.name),
        description: tool.description.clone(),
        parameters: Vec::new(),
    });
    let (documents, start) = (documents.collect(), Instant::now());
    let index = Index::new(documents);
    println!("\n| {TOOLS} tools | Indexing, s | Median query, ms | 99th percentile, ms |");
    println!("|---|---:|---:|---:|");
    let row = |name, start: Instant, model| {
        let indexing = start.elapsed().as_secs_f64();
        let time = |query: &str| {
            let start = Instant::now();
            black_box(index.search(query, model, FIRST, |_| true));
            start.elapsed().as_secs_f64() * 1e3
        };
        let mut times: Vec<_> =
            sets.iter().flat_map(|set| &set.queries).map(|it| time(&it.text)).collect();
        times.sort_by(f64::total_cmp);
        let [median, slow] = [50, 99].map(|percent| times[times.len() * percent / 100]);
        println!("| {name} | {indexing:.2} | {median:.2} | {slow:.2} |");
    };
    row("lexical", start, None);
    if let Some(model) = model {
        let start = Instant::now();
        index.embed(model, || true);
        row("hybrid", start, Some(model));
    }
}
