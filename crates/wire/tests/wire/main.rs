//! Examples, and seeded properties that hold the parsers to serde_json and to simple models.

mod documents;
mod events;
mod framing;
mod headers;
mod json;
mod messages;
mod rope;

use proptest::test_runner::{Config, RngSeed};
use trunkline_wire::{Json, Object};

/// The same cases on every run. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` explore further.
fn seeded() -> Config {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}

fn json(text: &str) -> Json {
    Json::parse(text.to_owned()).expect("valid JSON")
}

fn object(text: &str) -> Object {
    json(text).object().expect("an object")
}
