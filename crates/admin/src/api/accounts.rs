//! The caller's own accounts on servers. Credentials are entered on the pages, never here.

use axum::Json;
use config::SignIn;
use gateway::Gateway;

use super::{Routes, State};
use crate::{
    access::User,
    error::Result,
    input::{Body, Path},
    types::{
        Empty,
        accounts::{Account, AccountState, Accounts},
    },
};

pub fn routes() -> Routes {
    Routes::new().get("/accounts", "List the caller's accounts on servers", list).post(
        "/accounts/{server}/disconnect",
        "Disconnect an account",
        disconnect,
    )
}

async fn list(gateway: State, user: User) -> Json<Accounts> {
    let accounts = gateway.accounts_of(&user.credential).into_iter();
    let accounts = accounts.map(|account| shown(&gateway, &user.identity.user, account));
    Json(Accounts { accounts: accounts.collect() })
}

async fn disconnect(
    gateway: State,
    user: User,
    Path(server): Path<String>,
    _: Body<Empty>,
) -> Result<Json<Account>> {
    let account = gateway.account_of(&user.credential, &server)?;
    gateway.disconnect(&user.credential, &server).await?;
    let account = gateway::Account { state: gateway::AccountState::NotConnected, ..account };
    Ok(Json(shown(&gateway, &user.identity.user, account)))
}

pub fn shown(gateway: &Gateway, user: &wire::User, account: gateway::Account) -> Account {
    let (shared, server) = (account.is_shared(), &account.server);
    let (state, problem) = match account.state {
        gateway::AccountState::NotConnected => (AccountState::NotConnected, None),
        gateway::AccountState::Connected => (AccountState::Connected, None),
        gateway::AccountState::Refused => (AccountState::Refused, None),
        gateway::AccountState::Failing(why) => (AccountState::Failing, Some(why)),
    };
    Account {
        server: server.name.clone(),
        state,
        problem,
        secrets: server.secret_names().into_iter().map(String::from).collect(),
        oauth: server.sign_in() != SignIn::None,
        shared,
        link: gateway.connect_link(user, &server.name).into(),
    }
}
