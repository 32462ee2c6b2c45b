/// The literal parts of a URI template (RFC 6570). An expression may expand to anything, so matching
/// errs towards yes; the server has the last word.
pub struct Pattern {
    start: String,
    rest: Vec<String>,
}

impl Pattern {
    pub fn new(template: &str) -> Self {
        let mut parts = template.split('{');
        let start = parts.next().unwrap_or_default().to_owned();
        let after_expression =
            |part: &str| part.split_once('}').map_or("", |(_, literal)| literal).to_owned();
        Self { start, rest: parts.map(after_expression).collect() }
    }

    /// Matches everything inside a folder.
    pub fn below(folder: &str) -> Self {
        Self { start: format!("{folder}/"), rest: vec![String::new()] }
    }

    /// What every match starts with.
    pub fn start(&self) -> &str {
        &self.start
    }

    pub fn matches(&self, uri: &str) -> bool {
        let Some(uri) = uri.strip_prefix(&self.start) else { return false };
        let Some((end, middle)) = self.rest.split_last() else { return uri.is_empty() };
        let after =
            middle.iter().try_fold(uri, |uri, literal| Some(uri.split_once(literal.as_str())?.1));
        after.is_some_and(|uri| uri.ends_with(end))
    }

    /// Whether some URI could match both.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.start.starts_with(&other.start) || other.start.starts_with(&self.start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_must_occur_in_order() {
        let pattern = Pattern::new("db://{table}/rows/{id}.json");
        assert!(pattern.matches("db://users/rows/7.json"));
        assert!(!pattern.matches("db://users/7.json"));
        assert!(!pattern.matches("db://users/rows/7.xml"));
        assert!(!pattern.matches("file://users/rows/7.json"));
    }

    #[test]
    fn a_template_without_expressions_matches_only_itself() {
        assert!(Pattern::new("db://users").matches("db://users"));
        assert!(!Pattern::new("db://users").matches("db://users/1"));
    }

    #[test]
    fn templates_overlap_when_one_start_extends_the_other() {
        assert!(Pattern::new("file:///{path}").overlaps(&Pattern::new("file:///home/{name}")));
        assert!(!Pattern::new("file:///srv/{path}").overlaps(&Pattern::new("file:///home/{name}")));
    }
}
