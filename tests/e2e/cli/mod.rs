//! The commands that people and scripts run.

mod bridge;
mod call;
mod check;
mod connect;
mod shell;
mod tools;

use testkit::{ALICE, Gateway, Output, Setup};

/// Runs a command against a mock, with no gateway in between.
async fn direct(mock: &testkit::Mock, args: &[&str]) -> Output {
    let target = target(mock);
    Setup::new().run(&with(args, &target)).await
}

fn target(mock: &testkit::Mock) -> Vec<String> {
    match mock.transport {
        testkit::Transport::Stdio => {
            vec!["--".into(), testkit::Mock::program(), mock.address().to_string()]
        }
        _ => vec!["--url".into(), mock.url()],
    }
}

fn with<'a>(args: &[&'a str], more: &'a [String]) -> Vec<&'a str> {
    args.iter().copied().chain(more.iter().map(String::as_str)).collect()
}

fn as_alice(gateway: &Gateway) -> Setup {
    Setup::new().env("TRUNKLINE_URL", gateway.url("")).env("TRUNKLINE_KEY", ALICE)
}

#[track_caller]
fn succeeded(output: Output) -> String {
    assert_eq!(output.code, Some(0), "{output:?}");
    output.stdout
}
