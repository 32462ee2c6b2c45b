//! A rule's `when`: a CEL expression over the call.

use std::{
    fmt,
    sync::{Arc, LazyLock},
};

use cel::{Context, Env, ExecutionError, Program, RuntimeOptions, Value};
use wire::Json;

use super::{
    arguments::{self, Keys},
    mentions::Mentions,
};

/// Loop steps in one evaluation, so that large arguments cannot make a condition hold a thread.
const ITERATIONS: u64 = 100_000;
const VARIABLES: [&str; 5] = ["args", "user", "groups", "server", "tool"];

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    env.set_options(RuntimeOptions::default().with_max_iterations(ITERATIONS));
    let _ = env.add_extension(cel::extensions::strings);
    Arc::new(env)
});

/// What a condition can read.
pub struct Facts<'a> {
    pub arguments: Json,
    pub user: &'a str,
    pub groups: &'a [String],
    pub server: &'a str,
    /// Empty for a prompt, resource or completion.
    pub tool: &'a str,
}

#[derive(Clone, Debug)]
pub struct Condition {
    program: Arc<Program>,
    source: String,
    mentions: Mentions,
}

impl PartialEq for Condition {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

/// The facts, read once for all the conditions of a call.
pub(super) struct Scope<'a>(Result<(Context<'static, 'static>, Keys<'a>), String>);

impl<'a> Scope<'a> {
    /// It has only what `conditions` may read.
    pub fn new<'c>(
        facts: &'a Facts<'_>,
        conditions: impl Iterator<Item = &'c Condition> + Clone,
    ) -> Self {
        if !facts.arguments.is_object() {
            return Self(Err("the arguments are not an object".into()));
        }
        let is_wanted = |key: &str| conditions.clone().any(|it| it.mentions.may_read(key));
        let (args, keys) = match arguments::read(&facts.arguments, &is_wanted) {
            Ok(read) => read,
            Err(why) => return Self(Err(why.to_string())),
        };
        let mut context = Context::with_env(ENV.clone());
        let [arguments, others @ ..] = VARIABLES;
        context.add_variable_from_value(arguments, args);
        let values: [&dyn Fn() -> Value; VARIABLES.len() - 1] = [
            &|| facts.user.into(),
            &|| facts.groups.to_vec().into(),
            &|| facts.server.into(),
            &|| facts.tool.into(),
        ];
        for (name, value) in std::iter::zip(others, values) {
            if conditions.clone().any(|it| it.mentions.uses(name)) {
                context.add_variable_from_value(name, value());
            }
        }
        Self(Ok((context, keys)))
    }
}

impl Condition {
    pub fn compile(source: &str) -> Result<Self, String> {
        let program = ENV.compile(source).map_err(|errors| {
            errors.errors.first().map_or_else(|| errors.to_string(), |error| error.msg.clone())
        })?;
        // Type names, as in `type(args.n) == int`, count as variables too.
        let resolves = |name: &&str| {
            VARIABLES.contains(name)
                || ENV
                    .compile(name)
                    .is_ok_and(|alone| alone.execute(&Context::with_env(ENV.clone())).is_ok())
        };
        if let Some(unknown) =
            program.references().variables().into_iter().find(|name| !resolves(name))
        {
            return Err(format!("`{unknown}` is unknown; there are {}", VARIABLES.join(", ")));
        }
        let mentions = Mentions::of(program.expression())?;
        Ok(Self { program: Arc::new(program), source: source.trim().into(), mentions })
    }

    pub(crate) fn reads_groups(&self) -> bool {
        self.mentions.uses("groups")
    }

    pub(super) fn holds(&self, scope: &Scope<'_>) -> Result<bool, String> {
        let (context, keys) = scope.0.as_ref()?;
        if let Some(key) = keys.rounded.iter().find(|key| self.mentions.has(key)) {
            return Err(format!("{key:?} holds a number that cannot be compared exactly"));
        }
        if keys.inexact_arguments.iter().any(|key| self.mentions.may_read_unnamed_in(key)) {
            return Err("an argument holds a number that cannot be compared exactly".into());
        }
        // `has(args.force)` would miss a `Force` that the server reads as `force`.
        if let Some(key) = self.mentions.miscased(keys) {
            return Err(format!(
                "the key {key:?} differs only in case from one that the rule reads"
            ));
        }
        match self.program.execute(context) {
            Ok(Value::Bool(holds)) => Ok(holds),
            Ok(_) => Err("it is neither true nor false".into()),
            Err(error) => Err(describe(&error, &self.mentions)),
        }
    }
}

/// The library's own messages quote values, which must stay out of logs and the audit trail.
fn describe(error: &ExecutionError, mentions: &Mentions) -> String {
    match error {
        ExecutionError::NoSuchKey(key) if mentions.has(key) => format!("the call has no {key:?}"),
        ExecutionError::NoSuchKey(_) => "it looks up a key that is not there".into(),
        ExecutionError::UndeclaredReference(name) => {
            format!("there is no {name:?} for these types")
        }
        _ => "an argument has a type or size that it cannot work with".into(),
    }
}
