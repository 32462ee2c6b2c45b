use aws_lc_rs::rand::{SecureRandom, SystemRandom};

/// An id that nobody can guess.
pub fn random_id() -> u128 {
    u128::from_ne_bytes(bytes())
}

pub(crate) fn bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}
