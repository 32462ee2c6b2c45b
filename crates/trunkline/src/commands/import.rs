use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use config::{Import, Imported};

use crate::error::Error;

#[derive(clap::Args)]
pub struct Args {
    /// Config files of AI apps [default: the usual ones in your home folder]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The config file to create or extend
    #[arg(long, value_name = "FILE", default_value = super::DEFAULT_CONFIG)]
    config: PathBuf,
}

pub fn run(args: Args) -> Result<(), Error> {
    let env = |name: &str| std::env::var(name).ok();
    let mut import = Import::new(&args.config, &env)?;
    let searching = args.files.is_empty();
    let mut files = args.files;
    if searching {
        files.extend(config::usual_files(&env).into_iter().filter(|file| file.exists()));
    }
    let mut lines = Vec::new();
    for file in &files {
        match import.read(file) {
            Ok(names) if names.is_empty() => lines.push(format!("{}: no servers", file.display())),
            Ok(names) => lines.push(format!("{}: {}", file.display(), names.join(", "))),
            // One app's broken file should not keep the others' servers out.
            Err(error) if searching => {
                import.warnings.push(format!("{} is skipped:\n{error}", file.display()));
            }
            Err(error) => return Err(error.into()),
        }
    }
    for warning in &import.warnings {
        let _ = writeln!(io::stderr(), "warning: {warning}");
    }
    if files.is_empty() {
        lines.push(
            "Found no app's config in your home folder. Name one: trunkline import FILE".into(),
        );
    } else {
        lines.push(String::new());
        lines.extend(summary(&import.write()?, &args.config));
    }
    writeln!(io::stdout(), "{}", lines.join("\n")).map_err(Error::io("print"))
}

fn summary(imported: &Imported, config: &Path) -> Vec<String> {
    let (config, env_file) = (config.display(), imported.env_file.display());
    let mut lines = vec![match &imported.added[..] {
        [] => format!("Nothing to add to {config}."),
        added => format!("Added to {config}: {}", added.join(", ")),
    }];
    if !imported.kept.is_empty() {
        lines.push(format!("Already there, and left alone: {}", imported.kept.join(", ")));
    }
    if !imported.moved.is_empty() {
        lines.push(format!("\nSecrets went to {env_file}, as:"));
        lines.extend(imported.moved.iter().map(|variable| format!("  {variable}")));
        lines.push(
            "The gateway reads that file. Keep it out of version control; on another machine, copy\n\
             it or set those variables in the gateway's environment."
                .into(),
        );
    }
    if !imported.unset.is_empty() {
        lines.push("\nStill to be set in the gateway's environment, or in its `env_file`:".into());
        lines.extend(imported.unset.iter().map(|(server, name)| format!("  {name}, for {server}")));
    }
    lines
}
