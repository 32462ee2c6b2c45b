use std::{
    io::{self, Write},
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use auth::{FirstKeys, Sealer};
use config::Config;
use gateway::{Audit, Gateway};
use secrecy::ExposeSecret;
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    demo::Demo,
    error::Error,
    listener::{self, Listener},
    memory,
    process::{self, StopSignals},
    reload, state,
};

/// Calls that the grace cut short still get this long to tell their clients.
const LAST_REPLIES: Duration = Duration::from_secs(1);
/// A balancer that has connected to a replica cannot take that request elsewhere, so it gets this
/// long to send it, and the replica passes it on.
const LAST_REQUESTS: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// The config file [default: ./gateway.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Try it out: two built-in servers, a fresh key, and nothing kept afterwards
    #[arg(long, conflicts_with = "config")]
    demo: bool,
    /// If the config file is not there, start with no servers, and load it when it appears
    #[arg(long, conflicts_with = "demo")]
    optional_config: bool,
}

pub fn run(args: Args) -> Result<(), Error> {
    telemetry::init_logs()?;
    process::raise_descriptor_limit();
    let demo = args.demo.then(Demo::new).transpose()?;
    let config = match &demo {
        Some(demo) => demo.config()?,
        None if args.optional_config => {
            Config::load_if_there(&args.config.unwrap_or_else(|| super::DEFAULT_CONFIG.into()))?
        }
        None => super::load_config(args.config)?,
    };
    for warning in &config.warnings {
        tracing::warn!("{warning}");
    }
    telemetry::otlp::start(crate::collector::post)?;
    let (at_start, mut audit) = (config.clone(), None);
    let served = process::block_on(serve(config, demo.as_ref(), &mut audit));
    // Calls that outlasted the stop were dropped with the runtime, and only then left their rows.
    let served = match audit.filter(|audit| audit.backlog() > 0) {
        Some(audit) => process::block_on(write_last_rows(&audit, &at_start)).and(served),
        None => served,
    };
    if !matches!(served, Err(Error::Interrupted)) {
        telemetry::otlp::stop();
    }
    served
}

async fn write_last_rows(audit: &Audit, config: &Config) -> Result<(), Error> {
    let write = async {
        let store = state::open(config).await?;
        audit.flush(&store).await?;
        store.close().await;
        Ok(())
    };
    write.await.inspect_err(|_| tracing::error!("the last audit rows could not be written"))
}

async fn serve(
    config: Config,
    demo: Option<&Demo>,
    audit: &mut Option<Arc<Audit>>,
) -> Result<(), Error> {
    let mut signals = StopSignals::catch().map_err(Error::io("catch signals"))?;
    let hangup = signal(SignalKind::hangup()).map_err(Error::io("catch signals"))?;
    process::survive_file_size_limit().map_err(Error::io("catch signals"))?;
    let loaded = reload::stamps_of(&config);
    // Keys are minted last of all that can fail, because they can be shown only once.
    let (socket, address) = listener::bind(config.listen)?;
    let sealer = sealer(&config).map_err(Error::io("load the secret"))?;
    let store = state::open(&config).await?;
    state::create_folder(&config)?;
    auth::Keys::check_config(&config, &store.keys().await?)?;
    let minted = auth::first_keys(&config, &store).await?;

    let mut greeting = format!("Trunkline is listening on {}://{address}/mcp\n", config.scheme());
    greeting += &format!("Its console is at {}\n", console_url(&config, address));
    greeting.extend(minted.as_ref().map(first_keys));
    greeting.extend(demo.map(|demo| demo.instructions(address)));
    let missing = config.path.as_deref().filter(|path| demo.is_none() && !path.exists());
    greeting.extend(missing.map(how_to_begin));
    // Not `print!`, which panics when nobody reads.
    let _ = io::stdout().write_all(greeting.as_bytes());

    let gateway = Gateway::start(config, store, sealer, listener::local_url(address)).await?;
    *audit = Some(gateway.audit().clone());
    let listener = Listener::start(socket, &gateway);
    tokio::spawn(memory::give_back_in_lulls());
    // The demo's config is in no file.
    let reloads =
        demo.is_none().then(|| tokio::spawn(reload::follow(gateway.clone(), hangup, loaded)));

    signals.next().await;
    reloads.inspect(|reloads| reloads.abort());
    tracing::info!("stopping; a second signal stops at once");
    tokio::select! {
        () = stop(&gateway, listener) => Ok(()),
        () = signals.next() => Err(Error::Interrupted),
    }
}

/// The port stays open while calls finish: `/ready` must be able to say no, and a client may have
/// to answer a server's question.
async fn stop(gateway: &Arc<Gateway>, listener: Listener) {
    let grace = gateway.config().limits.shutdown_grace;
    let began = Instant::now();
    gateway.stop(listener.linger(LAST_REQUESTS)).await;
    let left = grace.saturating_sub(began.elapsed()).max(LAST_REPLIES);
    if tokio::time::timeout(left, listener.close()).await.is_err() {
        tracing::warn!("closing connections that did not finish in time");
    }
}

fn sealer(config: &Config) -> io::Result<Sealer> {
    let sealer = match &config.secret {
        Some(secret) => Sealer::new(secret.expose_secret().as_bytes()),
        None => Sealer::load_or_create(&config.state_dir)?,
    };
    Ok(sealer.with_previous(config.previous_secrets.iter().map(|it| it.expose_secret().as_bytes())))
}

fn console_url(config: &Config, address: SocketAddr) -> String {
    let base = gateway::base_url(config, &listener::local_url(address));
    format!("{base}console")
}

fn how_to_begin(config: &Path) -> String {
    format!(
        "There is no {} yet, so there are no servers. Write one, such as:\n\
         \n  [servers.everything]\n  command = \"npx\"\n  \
         args = [\"-y\", \"@modelcontextprotocol/server-everything\"]\n\
         \nIt is loaded as soon as it appears. In a container, mount the folder that holds it:\n\
         \n  --volume ./config:{}:ro\n\n",
        config.display(),
        config.parent().unwrap_or(config).display(),
    )
}

fn first_keys(minted: &FirstKeys) -> String {
    format!(
        "\nThe config has no [[keys]], so here are two. Save them now: they are not shown again.\n\
         \n  Admin key: {}\n  App key:   {}\n\n",
        minted.admin.expose_secret(),
        minted.app.expose_secret(),
    )
}
