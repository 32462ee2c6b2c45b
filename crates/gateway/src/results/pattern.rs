//! A regular expression that is run a byte at a time, so that a search can stop anywhere.

use std::{error::Error, iter::successors, time::Instant};

use regex_automata::{
    Input,
    hybrid::dfa::{Cache, DFA},
    nfa::thompson,
};

const LONGEST_PATTERN: usize = 1000;
const LARGEST_PROGRAM: usize = 1 << 20;
/// The bytes that are read between two looks at the clock.
pub const STRIDE: usize = 1024;
const NEVER_GIVES_UP: &str = "the automaton has no byte to quit at, and no limit on its retries";

pub struct Pattern {
    automaton: DFA,
    cache: Cache,
}

pub enum Scan {
    /// Its earliest end, since looking for each match's full extent can take quadratic time.
    Match(usize),
    NoMatch,
    /// No match ends before here.
    OutOfTime(usize),
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self, String> {
        if pattern.len() > LONGEST_PATTERN {
            return Err(format!("The pattern is over {LONGEST_PATTERN} bytes long."));
        }
        let built = DFA::builder()
            .configure(DFA::config().skip_cache_capacity_check(true))
            .thompson(thompson::Config::new().nfa_size_limit(Some(LARGEST_PROGRAM)))
            .build(&with_ascii_words(pattern));
        let automaton = built.map_err(|error| {
            let causes = successors(Some(&error as &dyn Error), |&it| it.source());
            format!("The pattern cannot be used: {}", causes.last().unwrap_or(&error))
        })?;
        Ok(Self { cache: automaton.create_cache(), automaton })
    }

    /// Looks for a match that starts at `from` or later.
    pub fn scan(&mut self, line: &str, from: usize, deadline: Instant) -> Scan {
        let Self { automaton, cache } = self;
        let start = automaton.start_state_forward(cache, &Input::new(line).range(from..));
        let mut state = start.expect(NEVER_GIVES_UP);
        for (at, byte) in (from..).zip(&line.as_bytes()[from..]) {
            // A match shows one byte after its end.
            state = automaton.next_state(cache, state, *byte).expect(NEVER_GIVES_UP);
            if state.is_match() {
                return Scan::Match(line.ceil_char_boundary(at));
            } else if state.is_dead() {
                return Scan::NoMatch;
            } else if (at + 1 - from).is_multiple_of(STRIDE) && Instant::now() >= deadline {
                return Scan::OutOfTime(at);
            }
        }
        match automaton.next_eoi_state(cache, state).expect(NEVER_GIVES_UP).is_match() {
            true => Scan::Match(line.len()),
            false => Scan::NoMatch,
        }
    }
}

/// The automaton knows only the word boundaries of ASCII, as JavaScript and Go do.
fn with_ascii_words(pattern: &str) -> String {
    let (mut out, mut letters) = (String::new(), pattern.chars());
    while let Some(letter) = letters.next() {
        match (letter == '\\').then(|| letters.next()).flatten() {
            Some(kind @ ('b' | 'B' | '<' | '>')) => out += &format!(r"(?-u:\{kind})"),
            escaped => out.extend([letter].into_iter().chain(escaped)),
        }
    }
    out
}
