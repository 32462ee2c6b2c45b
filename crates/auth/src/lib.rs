//! Who is calling, and sealed values.

mod credential;
mod first_start;
mod identity;
mod keys;
mod private_file;
mod proof;
mod random;
mod sealer;
mod vault;

pub use credential::{Credential, Ended};
pub use first_start::{FirstKeys, first_keys};
pub use identity::Identity;
pub use keys::{Grants, Key, KeyError, Keys, Minted, Wish, mint_key};
pub use proof::Proof;
pub use random::random_id;
pub use sealer::Sealer;
pub use vault::Vault;
