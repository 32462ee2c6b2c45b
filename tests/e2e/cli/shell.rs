//! What scripts rely on: `health`, completions, and pipes.

use testkit::{HANDSHAKE, HttpReply, Mock, Setup};

use super::succeeded;
use crate::assert_mentions;

#[tokio::test]
async fn health_succeeds_only_while_the_gateway_is_ready() {
    let gateway = Setup::new().start().await;
    assert_eq!(
        succeeded(Setup::new().run(&["health", "--url", &gateway.url("/")]).await),
        "ready\n"
    );

    let starting = Mock::http(HANDSHAKE).on_http(|_| async { Some(HttpReply::status(503)) });
    let output = Setup::new().run(&["health", "--json", "--url", &starting.url()]).await;
    assert_eq!((output.code, &*output.stdout), (Some(1), "{\"ready\":false}\n"));
    assert_mentions(&output.stderr, &["not ready"]);
}

#[tokio::test]
async fn completions_name_commands_and_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = succeeded(Setup::new().run(&["completions", shell]).await);
        assert_mentions(&script, &["bridge", "client-suffix"]);
    }
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let (setup, (reader, writer)) = (Setup::new(), std::io::pipe().unwrap());
    drop(reader);
    let output = setup.command(&["completions", "bash"]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}
