//! Keeps the model that the config asks for loaded, and every tool's embedding in its cache.

use std::{sync::Arc, time::Duration};

use config::{Config, SearchModel};
use search::Model;

use super::{download, is_embedded};
use crate::{Gateway, control::on_disk};

const RETRY: Duration = Duration::from_mins(5);

pub struct SearchStatus {
    /// Whether the model is loaded, and has read every tool.
    pub is_hybrid: bool,
    pub detail: String,
    /// Why the model could not be had. It may name paths and hosts.
    pub failure: Option<String>,
}

#[derive(Default)]
pub struct State {
    source: Option<SearchModel>,
    /// `None` while it is being fetched.
    model: Option<Result<Arc<Model>, String>>,
    /// Whether it has read the tools once, so that no query waits for that.
    is_warm: bool,
}

impl State {
    pub fn model_for(&self, config: &Config) -> Option<Arc<Model>> {
        let is_it = self.is_warm && self.source == config.search_model;
        self.model.as_ref()?.as_ref().ok().filter(|_| is_it).cloned()
    }
}

impl Gateway {
    pub fn search_status(&self) -> SearchStatus {
        let whole = self.catalogues.whole();
        let (config, state) = (&whole.config, self.searcher.state.lock());
        let model = state.model.as_ref().filter(|_| state.source == config.search_model);
        let is_hybrid = state.model_for(config).is_some() && is_embedded(&whole);
        let detail = match model {
            _ if !config.uses_search() => "no profile uses search, so no model is loaded",
            _ if config.search_model.is_none() => "`search.model` is false",
            None => "the model is being fetched",
            Some(Err(_)) => "the model could not be loaded",
            Some(Ok(_)) if is_hybrid => "by words and by meaning",
            Some(Ok(_)) => "the model is reading the tools",
        };
        let failure = model.and_then(|model| model.as_ref().err().cloned());
        SearchStatus { is_hybrid, detail: detail.into(), failure }
    }

    pub(crate) async fn keep_search_ready(self: Arc<Self>) {
        loop {
            let (config, mut changes) = (self.config(), self.catalogues.watch());
            let source = config.search_model.as_ref();
            self.note(|state| *state = State { source: source.cloned(), ..State::default() });
            let replaced = changes.wait_for(|()| self.config().search_model.as_ref() != source);
            match source {
                None => drop(replaced.await),
                Some(source) => tokio::select! {
                    _ = async { replaced.await.is_ok() } => {}
                    () = self.serve_model(source, &config) => {}
                },
            }
        }
    }

    async fn serve_model(&self, source: &SearchModel, config: &Config) {
        let model = loop {
            let loaded = load(source, config).await;
            self.note(|state| state.model = Some(loaded.clone()));
            match loaded {
                Ok(model) => break model,
                Err(cause) => tracing::warn!(?cause, "search is lexical: there is no model"),
            }
            tokio::time::sleep(RETRY).await;
        };
        // Having read no tools yet must not pass for having read them all.
        self.started.cancelled().await;
        let mut changes = self.catalogues.watch();
        loop {
            let whole = self.catalogues.whole();
            let seen = Arc::downgrade(&whole);
            if whole.config.search_model.as_ref() == Some(source) {
                self.embed(whole, model.clone()).await;
            }
            self.note(|state| state.is_warm |= seen.upgrade().is_some_and(|it| is_embedded(&it)));
            // The sender lives as long as the gateway.
            let _ = changes.changed().await;
        }
    }

    fn note(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.searcher.state.lock());
        self.status_changed.send_replace(());
    }
}

async fn load(source: &SearchModel, config: &Config) -> Result<Arc<Model>, String> {
    let folder = match source {
        SearchModel::Folder(folder) => folder.clone(),
        SearchModel::Hub { endpoint, name } => {
            let models = config.state_dir.join("models");
            let fetched = download::model(endpoint, name, &models).await;
            fetched.map_err(|error| format!("cannot download {name}: {error}"))?
        }
    };
    on_disk(move || {
        let model = Model::load(&folder).map(Arc::new);
        model.map_err(|error| format!("cannot load {}: {error}", folder.display()))
    })
    .await
}
