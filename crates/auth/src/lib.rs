//! Who is calling, and sealed values.

mod first_start;
mod identity;
mod keys;
mod private_file;
mod random;
mod sealer;

pub use first_start::{FirstKeys, first_keys};
pub use identity::Identity;
pub use keys::{Grants, Keys, mint_key};
pub use random::random_id;
pub use sealer::Sealer;
