use tokio::time::advance;

use super::*;

/// Takes the next step, and names it.
fn step(course: &mut Course) -> &'static str {
    let step = course.next();
    course.show(0);
    match step {
        Some(Step::Start(_)) => "start",
        Some(Step::Drain(_)) => "drain",
        None => "nothing",
    }
}

fn want(course: &mut Course, desired: Desired) -> &'static str {
    course.desired = desired;
    step(course)
}

fn restart(course: &mut Course) -> &'static str {
    course.wants_restart = true;
    step(course)
}

fn drained(course: &mut Course) -> &'static str {
    course.drained();
    step(course)
}

fn connect(course: &mut Course) {
    course.came_up(Some(Duration::from_secs(1)));
    course.show(1);
}

fn fail(course: &mut Course) {
    course.went_down(State::Failed);
    course.show(0);
}

fn ready() -> Course {
    let mut course = Course::new(Spec::example(|_, _| {}), Desired::Enabled);
    assert_eq!(step(&mut course), "start");
    assert_eq!(seen(&course), (State::Starting, None));
    connect(&mut course);
    course
}

fn seen(course: &Course) -> (State, Option<Action>) {
    (course.shown.state, course.shown.pending)
}

#[test]
fn wanting_what_already_is_does_nothing() {
    let mut course = ready();
    assert_eq!(want(&mut course, Desired::Enabled), "nothing");
    assert_eq!(want(&mut course, Desired::Disabled), "drain");
    assert_eq!(want(&mut course, Desired::Disabled), "nothing");
    assert_eq!(drained(&mut course), "nothing");
    assert_eq!(restart(&mut course), "nothing");
    assert_eq!(seen(&course), (State::Disabled, None));
}

#[test]
fn a_disable_shows_what_is_desired_applied_and_pending() {
    let mut course = ready();
    want(&mut course, Desired::Disabled);
    let shown = course.shown();
    assert_eq!(seen(&course), (State::Disabling, Some(Action::Disable)));
    assert_eq!((shown.desired, shown.applied), (Desired::Disabled, Desired::Enabled));
    assert!(!shown.is_listed && !shown.is_settled && course.admission().is_err());
    drained(&mut course);
    assert_eq!(course.shown().applied, Desired::Disabled);
    assert!(course.shown().is_settled && course.started.is_none());
}

#[test]
fn all_that_is_asked_during_a_drain_becomes_one_start_with_the_latest_settings() {
    let mut course = ready();
    assert_eq!(restart(&mut course), "drain");
    assert_eq!(restart(&mut course), "nothing");
    want(&mut course, Desired::Disabled);
    course.spec = Spec::example(|_, settings| settings.max_message = 7);
    want(&mut course, Desired::Enabled);
    assert_eq!(drained(&mut course), "start");
    assert_eq!(seen(&course), (State::Restarting, Some(Action::Restart)));
    assert!(course.shown().is_listed && matches!(course.admission(), Ok(None)));
    connect(&mut course);
    assert_eq!(step(&mut course), "nothing");
    assert_eq!(course.admission().unwrap().unwrap().spec.settings.max_message, 7);
}

#[test]
fn an_enable_that_fails_stays_enabled() {
    let mut course = Course::new(Spec::example(|_, _| {}), Desired::AwaitingApproval);
    assert_eq!(step(&mut course), "nothing");
    assert_eq!(want(&mut course, Desired::Enabled), "start");
    assert_eq!(seen(&course), (State::Starting, Some(Action::Enable)));
    fail(&mut course);
    assert_eq!(seen(&course), (State::Failed, None));
    assert_eq!(course.shown().applied, Desired::Enabled);
}

#[test]
fn one_failed_connection_does_not_count_while_another_works() {
    let mut course = ready();
    course.went_down(State::Exited);
    course.show(1);
    assert_eq!(seen(&course), (State::Ready, None));
    course.show(0);
    assert_eq!(seen(&course), (State::Ready, None), "nor once that one has idled away");
}

#[tokio::test(start_paused = true)]
async fn only_a_long_outage_unlists_and_only_recovery_lists_again() {
    let mut course = ready();
    fail(&mut course);
    advance(LONG_OUTAGE - Duration::from_secs(1)).await;
    fail(&mut course);
    assert!(course.shown().is_listed);
    advance(Duration::from_secs(1)).await;
    course.show(0);
    assert!(!course.shown().is_listed);
    restart(&mut course);
    drained(&mut course);
    assert!(!course.shown().is_listed);
    connect(&mut course);
    assert!(course.shown().is_listed);
}
