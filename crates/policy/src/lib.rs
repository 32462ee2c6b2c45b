//! Names and trust: pure decisions, no I/O.

pub struct Namespace<'a> {
    pub server: &'a str,
    pub prefix: bool,
    pub names: Vec<&'a str>,
}

pub fn assign_names(_: &[Namespace<'_>], _limit: usize, _reserved: &[&str]) -> Vec<Vec<String>> {
    unimplemented!()
}

pub fn distrust(_tool: &mut wire::Object) {
    unimplemented!()
}
