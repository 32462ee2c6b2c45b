//! A server with state: notes in one file of its working folder.

use std::{collections::BTreeMap, fs, io};

use rmcp::{
    Json, ServerHandler, handler::server::wrapper::Parameters, tool, tool_handler, tool_router,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, MutexGuard};

const FILE: &str = "notes.json";

#[derive(Default)]
pub struct Notes {
    file: Mutex<()>,
}

#[derive(Deserialize, JsonSchema)]
struct Note {
    /// A short name for the note.
    title: String,
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Title {
    /// The title, exactly as it is listed.
    title: String,
}

#[derive(Serialize, JsonSchema)]
struct Titles {
    titles: Vec<String>,
}

#[tool_router]
impl Notes {
    #[tool(
        description = "Save a new note. Fails if the title is taken.",
        annotations(title = "Add a note", destructive_hint = false, open_world_hint = false)
    )]
    async fn add(&self, Parameters(note): Parameters<Note>) -> Result<String, String> {
        let mut book = self.open().await?;
        let title = note.title;
        if book.notes.contains_key(&title) {
            return Err(format!("There is a note {title:?} already. Choose another title."));
        }
        book.notes.insert(title.clone(), note.text);
        book.save().map(|()| format!("Saved {title:?}."))
    }

    #[tool(
        description = "Read the text of one note.",
        annotations(title = "Read a note", read_only_hint = true, open_world_hint = false)
    )]
    async fn read(&self, Parameters(Title { title }): Parameters<Title>) -> Result<String, String> {
        self.open().await?.notes.remove(&title).ok_or_else(|| missing(&title))
    }

    #[tool(
        description = "List the titles of all notes.",
        annotations(title = "List notes", read_only_hint = true, open_world_hint = false)
    )]
    async fn list(&self) -> Result<Json<Titles>, String> {
        Ok(Json(Titles { titles: self.open().await?.notes.into_keys().collect() }))
    }

    #[tool(
        description = "Delete a note for good.",
        annotations(title = "Delete a note", destructive_hint = true, open_world_hint = false)
    )]
    async fn delete(
        &self,
        Parameters(Title { title }): Parameters<Title>,
    ) -> Result<String, String> {
        let mut book = self.open().await?;
        book.notes.remove(&title).ok_or_else(|| missing(&title))?;
        book.save().map(|()| format!("Deleted {title:?}."))
    }

    async fn open(&self) -> Result<Book<'_>, String> {
        let lock = self.file.lock().await;
        let notes = match fs::read(FILE) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(BTreeMap::new()),
            read => read.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        };
        let notes = notes.map_err(|error| format!("Cannot read the notes: {error}"))?;
        Ok(Book { notes, _lock: lock })
    }
}

#[tool_handler(
    name = "notes",
    instructions = "Keeps short notes by title, until the demo stops. List the titles before you \
                    read or delete a note."
)]
impl ServerHandler for Notes {}

/// The notes, held by one call at a time.
struct Book<'a> {
    notes: BTreeMap<String, String>,
    _lock: MutexGuard<'a, ()>,
}

impl Book<'_> {
    fn save(self) -> Result<(), String> {
        let write = || fs::write(FILE, serde_json::to_vec(&self.notes)?);
        write().map_err(|error| format!("Cannot save the notes: {error}"))
    }
}

fn missing(title: &str) -> String {
    format!("There is no note {title:?}. List the notes to see their titles.")
}
