//! The gateway as an OAuth client of its servers.

pub mod authority;
mod grants;
mod renewal;
mod signing_in;

use serde_json::json;
use testkit::{
    ADMIN, ALICE, BOB, Browser, Gateway, HANDSHAKE, HttpReply, Message, Mock, Page, STATELESS,
    Setup,
};

use self::authority::Authority;
use crate::assert_mentions;

const WHOAMI: &str = "mcp__a__whoami";
const WRITE: &str = "mcp__a__write";

/// A gateway with the server `a`, on which alice has signed in.
async fn signed_in(authority: &Authority) -> (Gateway, Mock) {
    let server = authority.guard(&Mock::http(STATELESS));
    let gateway = Setup::new().server("a", &server).start().await;
    connect(&gateway, authority, ALICE, "ann").await;
    (gateway, server)
}

async fn sign_in(gateway: &Gateway, key: &str) -> Page {
    let browser = Browser::signed_in(gateway, key).await;
    let page = browser.get(&gateway.url("/connect/a")).await;
    browser.submit(&page, "Sign in to", &[]).await
}

pub async fn connect(gateway: &Gateway, authority: &Authority, key: &str, person: &str) {
    authority.state().person = person.into();
    assert_mentions(&sign_in(gateway, key).await.text(), &["Connected."]);
}

async fn call(gateway: &Gateway, key: &str, tool: &str) -> Message {
    gateway.client(key, STATELESS).await.call(tool, "{}").await
}

async fn tools(gateway: &Gateway, key: &str) -> Vec<String> {
    gateway.client(key, STATELESS).await.tool_names().await
}
