//! A call's progress, drawn on stderr if that is a terminal.

use std::pin::pin;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use wire::{
    Object,
    call::{Event, EventReceiver, Outcome},
};

use crate::terminal;

/// Progress may be fractional, and the bar counts in whole steps.
const STEPS: u64 = 1000;

pub async fn watch(call: impl Future<Output = Outcome>, mut events: EventReceiver) -> Outcome {
    let mut call = pin!(call);
    let bar = ProgressBar::new(STEPS).with_finish(ProgressFinish::AndClear);
    loop {
        tokio::select! {
            outcome = &mut call => return outcome,
            event = events.next() => {
                if let Event::Progress(params) = event {
                    draw(&bar, &params);
                }
            }
        }
    }
}

fn draw(bar: &ProgressBar, params: &Object) {
    let number = |key| params.get(key).and_then(|value| value.as_f64());
    let (done, total) = (number("progress").unwrap_or_default(), number("total"));
    let total = total.filter(|total| *total > 0.0);
    let template =
        if total.is_some() { "{bar:30} {percent}% {wide_msg}" } else { "{prefix} {wide_msg}" };
    if let Ok(style) = ProgressStyle::with_template(template) {
        bar.set_style(style);
    }
    bar.set_prefix(done.to_string());
    bar.set_position(total.map_or(0, |total| (done / total * STEPS as f64) as u64));
    bar.set_message(terminal::escape(&params.str("message").unwrap_or_default()));
}
