//! Who is calling, and sealed values.

mod credential;
mod first_start;
mod identity;
mod issuer;
mod keys;
pub mod oauth;
mod private_file;
mod proof;
mod random;
mod sealer;
mod tokens;
mod vault;

pub use credential::{Credential, Ended};
pub use first_start::{FirstKeys, first_keys};
pub use identity::Identity;
pub use issuer::{Claims, IssuerError, Jwt, Members, Occasion, SigningKeys};
pub use keys::{Grants, Key, KeyError, KeyHash, Keys, Minted, Wish, hash, mint_key};
pub use proof::Proof;
pub use random::random_id;
pub use sealer::Sealer;
pub use tokens::{Source, Tokens};
pub use vault::{Replaced, Vault};
