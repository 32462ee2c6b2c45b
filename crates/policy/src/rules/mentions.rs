//! What a condition may read, so that another spelling of a key cannot slip past it, and so that
//! nothing else need be built for it.

use std::collections::{BTreeMap, BTreeSet};

use cel::{
    IdedExpr,
    common::ast::{EntryExpr, Expr, LiteralValue, MapExpr, StructExpr, operators},
};
use wire::fold_case;

use super::arguments::Keys;

#[derive(Clone, Debug)]
pub(super) struct Mentions {
    /// By their folded case.
    spellings: BTreeMap<String, Vec<String>>,
    /// The variables that it uses whole. `args.key` does not count as a use of `args`.
    variables: BTreeSet<String>,
    /// Whether it may read a member of an object without naming its key.
    reads_unnamed: bool,
}

#[derive(Default)]
struct Found<'a> {
    /// As in `args.key`, `args["key"]` and `"key" in args`.
    keys: Vec<&'a str>,
    /// Any string may serve as a key, as in `args.exists(key, key == "force")`.
    strings: Vec<&'a str>,
    variables: BTreeSet<String>,
    reads_unnamed: bool,
}

impl Mentions {
    pub fn of(expression: &IdedExpr) -> Result<Self, String> {
        let mut found = Found::default();
        found.visit(expression);
        let mut spellings = BTreeMap::<_, Vec<String>>::new();
        for string in found.strings {
            spellings.entry(fold_case(string)).or_default().push(string.into());
        }
        let mut keys = BTreeMap::new();
        for key in found.keys {
            if let Some(other) = keys.insert(fold_case(key), key).filter(|other| *other != key) {
                return Err(format!("it reads {other:?} and {key:?}, which differ only in case"));
            }
        }
        spellings.extend(keys.into_iter().map(|(folded, key)| (folded, vec![key.into()])));
        Ok(Self { spellings, variables: found.variables, reads_unnamed: found.reads_unnamed })
    }

    pub fn has(&self, key: &str) -> bool {
        self.spellings.contains_key(&fold_case(key))
    }

    pub fn uses(&self, variable: &str) -> bool {
        self.variables.contains(variable)
    }

    pub fn may_read(&self, argument: &str) -> bool {
        self.uses("args") || self.spellings.values().flatten().any(|meant| meant == argument)
    }

    pub fn may_read_unnamed_in(&self, argument: &str) -> bool {
        self.reads_unnamed && self.may_read(argument)
    }

    /// One of `keys` that differs only in case from what the condition reads.
    pub fn miscased<'a>(&self, keys: &'a Keys<'_>) -> Option<&'a str> {
        self.spellings.iter().find_map(|(folded, meant)| {
            keys.spellings_of(folded).find(|key| meant.iter().all(|meant| meant != key))
        })
    }
}

impl<'a> Found<'a> {
    fn visit(&mut self, node: &'a IdedExpr) {
        self.strings.extend(string(node));
        let children: Vec<&IdedExpr> = match &node.expr {
            Expr::Select(select) => {
                return self.look_up(&select.operand, &select.field);
            }
            Expr::Call(call) => {
                let lookup = match (call.func_name.as_str(), &call.args[..]) {
                    (
                        operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT,
                        [holder, key],
                    ) => string(key).map(|key| (holder, key)),
                    (operators::IN, [key, holder]) if is_args(holder) => {
                        string(key).map(|key| (holder, key))
                    }
                    _ => None,
                };
                if let Some((holder, key)) = lookup {
                    return self.look_up(holder, key);
                }
                let operands = Vec::from_iter(call.target.as_deref().into_iter().chain(&call.args));
                self.reads_unnamed |= may_open_objects(&call.func_name, &operands);
                operands
            }
            Expr::Comprehension(each) => {
                vec![
                    &each.iter_range,
                    &each.accu_init,
                    &each.loop_cond,
                    &each.loop_step,
                    &each.result,
                ]
            }
            Expr::List(list) => list.elements.iter().collect(),
            Expr::Map(MapExpr { entries }) | Expr::Struct(StructExpr { entries, .. }) => entries
                .iter()
                .flat_map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                    EntryExpr::StructField(field) => vec![&field.value],
                })
                .collect(),
            Expr::Ident(name) => {
                self.variables.insert(name.trim_start_matches('.').into());
                Vec::new()
            }
            Expr::Literal(_) | Expr::Unspecified => Vec::new(),
        };
        children.into_iter().for_each(|child| self.visit(child));
    }

    fn look_up(&mut self, holder: &'a IdedExpr, key: &'a str) {
        self.keys.push(key);
        if !is_args(holder) {
            self.visit(holder);
        }
    }
}

/// To look inside an object takes a second operand that is not written out, as in `a[key]` and `a == b`.
/// Only `format` needs none. A loop over an object yields its keys alone.
fn may_open_objects(function: &str, operands: &[&IdedExpr]) -> bool {
    use operators::{ADD, CONDITIONAL, LOGICAL_AND, LOGICAL_OR};
    match function {
        "format" => true,
        // Loops are made of these, which pass their operands on unread.
        ADD | CONDITIONAL | LOGICAL_AND | LOGICAL_OR => false,
        _ => operands.iter().filter(|operand| !is_written_out(operand)).count() > 1,
    }
}

fn is_written_out(node: &IdedExpr) -> bool {
    match &node.expr {
        Expr::Literal(_) => true,
        Expr::List(list) => list.elements.iter().all(is_written_out),
        _ => false,
    }
}

fn string(node: &IdedExpr) -> Option<&str> {
    match &node.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

fn is_args(node: &IdedExpr) -> bool {
    matches!(&node.expr, Expr::Ident(name) if name == "args")
}
