//! Keeps secrets out of what a server says, where its `mask` settings ask for that.

use policy::Mask;
use wire::{
    Object,
    call::{Event, Outcome},
};

use crate::catalogue::Source;

/// `None` for a server whose words pass as they are.
pub fn of(source: &Source) -> Option<Box<Mask>> {
    let config::Masking { secrets, patterns } = &source.server.config().mask;
    let own = || source.own_secrets().cloned().unwrap_or_default();
    let held = || if *secrets { own().with(&telemetry::secrets::mask()) } else { Mask::default() };
    (*secrets || !patterns.is_empty()).then(|| Box::new(held().and(patterns)))
}

pub fn object(mask: &Mask, object: &mut Object) {
    // The server must get its own state back, and clients see it only sealed.
    object.edit_values(|key, value| if key == "requestState" { None } else { mask.json(&value) });
}

pub fn outcome(mask: &Mask, said: &mut Outcome) {
    match said {
        Outcome::Result(result) | Outcome::InputRequired(result) => object(mask, result),
        Outcome::Error(error) => object(mask, &mut error.0),
        Outcome::Failed(failure) => failure.cause = mask.text(&failure.cause).into_owned(),
        Outcome::Task(task) => {
            object(mask, &mut task.rest);
            object(mask, &mut task.questions);
            task.end.iter_mut().for_each(|end| outcome(mask, end));
        }
    }
}

pub fn event(mask: &Mask, said: &mut Event) {
    match said {
        Event::Progress(params) | Event::Log(params) => object(mask, params),
        Event::Question(question) => object(mask, &mut question.params),
    }
}
