//! The Skills extension. A skill is a folder of resources, named by the URI of its `SKILL.md`.

use wire::{Json, ListKind, Object, SKILLS};

use super::{Source, stock::Flaw};

pub const ENTRY_POINT: &str = "/SKILL.md";

/// No skill lies deeper, and a URI made of slashes costs no more lookups than this.
const DEEPEST: usize = 64;

/// The folders that a URI lies in, outermost first, and then itself.
pub fn folders(uri: &str) -> impl Iterator<Item = &str> {
    uri.match_indices('/').take(DEEPEST).map(|(end, _)| &uri[..end]).chain([uri])
}

impl Source {
    pub fn has_skills(&self) -> bool {
        self.capability(&["extensions", SKILLS]).is_some()
    }

    pub fn reads_directories(&self) -> bool {
        self.capability(&["extensions", SKILLS, "directoryRead"]).is_some()
    }

    /// The folders of the skills that it lists, or points to in its instructions.
    pub(super) fn skill_roots(&self) -> impl Iterator<Item = &str> {
        let listed = self.entries(ListKind::Skills).iter().map(|skill| skill.name.as_str());
        let instructions = self.instructions.as_deref().into_iter();
        let mentioned = instructions
            .filter(|_| self.has_skills())
            .flat_map(|text| text.split(|c: char| c.is_whitespace() || "\"'`<>()[]*".contains(c)))
            .map(|word| word.trim_end_matches(['.', ',', ';', ':']))
            .filter(|word| word.contains("://"));
        listed.chain(mentioned).filter_map(|uri| uri.strip_suffix(ENTRY_POINT))
    }
}

/// Checks what a client needs to parse the entry, and what the gateway needs to route its files.
pub(super) fn check(uri: &str, skill: &mut Object) -> Result<(), Flaw> {
    let root = uri.strip_suffix(ENTRY_POINT).ok_or(Flaw::Shape("uri", "that of a SKILL.md"))?;
    let frontmatter = skill.object("frontmatter").unwrap_or_default();
    if frontmatter.str("name").and(frontmatter.str("description")).is_none() {
        return Err(Flaw::Shape("frontmatter", "an object with a name and a description"));
    }
    let files = skill.get("resources").filter(|files| !files.is_null());
    let Some(files) = files.filter(|files| files.as_str().as_deref() != Some("dynamic")) else {
        // Drafts of the extension said this by leaving it out.
        skill.set("resources", "dynamic");
        return Ok(());
    };
    let is_inside = |uri: &str| uri.strip_prefix(root).is_some_and(|path| path.starts_with('/'));
    let is_file = |file: Object| {
        file.ambiguous_key(&["uri"]).is_none()
            && file.str("uri").is_some_and(|uri| is_inside(&uri))
            && file.str("digest").is_some()
            && file.get("size").and_then(|size| size.as_i64()).is_some_and(|size| size >= 0)
    };
    let are_files = |files: Vec<Json>| files.iter().all(|file| file.object().is_some_and(is_file));
    let expected = "a list of files in the skill's folder, each with a uri, digest and size";
    files.items().is_some_and(are_files).then_some(()).ok_or(Flaw::Shape("resources", expected))
}
