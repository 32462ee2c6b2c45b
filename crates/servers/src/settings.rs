use std::{path::PathBuf, sync::Arc};

use wire::{Account, Object, User};

use crate::transport::stdio::Register;

/// Gives the account for the large messages that a user has not read yet.
pub(crate) type Unread = Arc<dyn Fn(&User) -> Arc<Account> + Send + Sync>;

/// What all servers have in common.
pub struct Settings {
    pub state_dir: PathBuf,
    /// The files and folders that sandboxes close. In a fleet, older settings see the latest too.
    pub private: Arc<Register>,
    pub max_message: usize,
    pub limits: config::Limits,
    pub accounts: Arc<dyn crate::Accounts>,
    pub unread: Unread,
    /// Must be quick and never block. It may read the fleet and its servers, but not change them.
    pub notices: Arc<dyn Fn(Notice) + Send + Sync>,
}

impl Settings {
    pub fn new(config: &config::Config, notices: Arc<dyn Fn(Notice) + Send + Sync>) -> Self {
        Self {
            state_dir: config.state_dir.clone(),
            private: Register::new(config.private_paths()).into(),
            max_message: config.max_message,
            limits: config.limits.clone(),
            accounts: Arc::new(crate::NoAccounts),
            unread: Arc::new(|_| Account::part(1).into()),
            notices,
        }
    }
}

/// News from a server that belongs to no call.
#[derive(Clone, Debug)]
pub struct Notice {
    pub server: Arc<str>,
    /// `None` if it concerns everyone: it is about the base offer, or from a shared connection.
    pub user: Option<User>,
    pub kind: NoticeKind,
}

#[derive(Clone, Debug)]
pub enum NoticeKind {
    /// A connection made this offer, which nobody has been shown yet. It need not be a change.
    Offered(Arc<crate::Offer>),
    /// The offer now differs from what it was, or has begun or ceased to be listed.
    OfferChanged,
    /// The status differs in more than the number of calls, or the time of a repeated error.
    StatusChanged,
    /// Without the `_meta` of its hop. From a shared connection only resource updates come, since
    /// anything else could belong to one user's call.
    Notification { method: String, params: Object },
}
