//! `[search]`.

use url::Url;

use super::{Reader, Result};
use crate::{
    ConfigError, SearchModel,
    file::{DEFAULT_MODEL, SearchTable},
};

const HUB: &str = "https://huggingface.co";

impl Reader<'_> {
    pub(super) fn search_model(&mut self, table: SearchTable) -> Result<Option<SearchModel>> {
        const KEY: &str = "search.model";
        let Some(setting) = table.model else { return self.on_hub(DEFAULT_MODEL).map(Some) };
        let text = self.required(KEY, &setting)?.0;
        match text.as_str() {
            "false" => Ok(None),
            "true" => self.on_hub(DEFAULT_MODEL).map(Some),
            name if is_hub_name(name) && !self.folder.join(name).is_dir() => {
                self.on_hub(name).map(Some)
            }
            _ => Ok(self.place(KEY, &setting)?.map(SearchModel::Folder)),
        }
    }

    fn on_hub(&self, name: &str) -> Result<SearchModel> {
        const VARIABLE: &str = "HF_ENDPOINT";
        let given = (self.env)(VARIABLE).filter(|url| !url.is_empty());
        let endpoint = Url::parse(given.as_deref().unwrap_or(HUB)).ok();
        let endpoint = endpoint.filter(|url| matches!(url.scheme(), "http" | "https"));
        let refusal =
            ConfigError::Override { variable: VARIABLE, expected: "an HTTP or HTTPS URL" };
        Ok(SearchModel::Hub { endpoint: endpoint.ok_or(refusal)?, name: name.into() })
    }
}

/// `<owner>/<model>`, which is also safe as a path below a folder.
fn is_hub_name(text: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
    };
    text.split_once('/').is_some_and(|(owner, model)| is_part(owner) && is_part(model))
}
