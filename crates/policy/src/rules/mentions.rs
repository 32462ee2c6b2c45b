//! The keys that a condition may read, so that another spelling of one cannot slip past it.

use std::collections::BTreeMap;

use cel::{
    IdedExpr,
    common::ast::{EntryExpr, Expr, LiteralValue, operators},
};
use wire::fold_case;

/// Spellings, by their folded case.
#[derive(Clone, Debug)]
pub(super) struct Mentions(BTreeMap<String, Vec<String>>);

#[derive(Default)]
struct Found<'a> {
    /// As in `args.key`, `args["key"]` and `"key" in args`.
    keys: Vec<&'a str>,
    /// Any string may serve as a key, as in `args.exists(key, key == "force")`.
    strings: Vec<&'a str>,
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
        Ok(Self(spellings))
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(&fold_case(key))
    }

    pub fn is_miscased(&self, key: &str, folded: &str) -> bool {
        self.0.get(folded).is_some_and(|meant| meant.iter().all(|meant| meant != key))
    }
}

impl<'a> Found<'a> {
    fn visit(&mut self, node: &'a IdedExpr) {
        self.strings.extend(string(node));
        let children: Vec<&IdedExpr> = match &node.expr {
            Expr::Select(select) => {
                self.keys.push(&select.field);
                vec![&select.operand]
            }
            Expr::Call(call) => {
                match (call.func_name.as_str(), &call.args[..]) {
                    (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT, [_, key]) => {
                        self.keys.extend(string(key));
                    }
                    (operators::IN, [key, holder]) if is_args(holder) => {
                        self.keys.extend(string(key));
                    }
                    _ => {}
                }
                call.target.as_deref().into_iter().chain(&call.args).collect()
            }
            Expr::Comprehension(each) => {
                vec![&each.iter_range, &each.loop_cond, &each.loop_step, &each.result]
            }
            Expr::List(list) => list.elements.iter().collect(),
            Expr::Map(map) => (map.entries.iter())
                .flat_map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                    EntryExpr::StructField(field) => vec![&field.value],
                })
                .collect(),
            Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Vec::new(),
        };
        children.into_iter().for_each(|child| self.visit(child));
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
