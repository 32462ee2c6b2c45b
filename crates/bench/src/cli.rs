use std::{fs, net::TcpListener, path::PathBuf, time::Duration};

use clap::{Parser, Subcommand};
use http::Uri;

use crate::{
    Result,
    machine::{self, Cores},
    measure::Bench,
    report::Report,
    scale, search,
    server::{self, Profile},
    soak,
    subjects::Subject,
    trail, waits, workloads,
};

/// Measures the gateway's CPU per checked reply, beside nginx in the same run.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Cli {
    /// Run only the workloads whose names start with one of these
    workloads: Vec<String>,
    /// Rounds per workload; the median is reported
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..=100))]
    rounds: u32,
    /// Length of a round
    #[arg(long, default_value_t = 250, value_parser = clap::value_parser!(u64).range(10..=30_000))]
    round_ms: u64,
    /// Measure this trunkline binary instead of the one beside this program
    #[arg(long, value_name = "PATH", global = true)]
    binary: Option<PathBuf>,
    /// Append this file to the gateway's config; its server is named `bench`
    #[arg(long, value_name = "FILE")]
    extra_config: Option<PathBuf>,
    /// Measure the gateway that already runs at this loopback URL instead
    #[arg(long, requires = "pid", conflicts_with_all = ["binary", "extra_config"])]
    url: Option<Uri>,
    /// The process id of the gateway at --url
    #[arg(long, requires = "url")]
    pid: Option<u32>,
    /// The bearer token for the gateway at --url
    #[arg(long, requires = "url")]
    key: Option<String>,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Check every call of many users while servers and clients fail
    Soak(soak::Options),
    /// Compare time and memory at the usual size and at ten times it
    Scale {
        /// Run only the cases whose names start with one of these
        cases: Vec<String>,
    },
    /// Time the start, first calls, pages and commands of a gateway with 200 servers
    Waits,
    /// Measure how well and how fast tools are found
    Search(search::Options),
    /// Time searches, charts and an export over a long audit trail
    Trail(trail::Options),
    #[command(hide = true)]
    SoakServer { name: String, ledger: PathBuf },
    /// Serve every profile at http://127.0.0.1:PORT/PROFILE, for another gateway to call
    HttpServer {
        #[arg(long, default_value_t = 0)]
        port: u16,
    },
    /// Serve one profile over stdio
    StdioServer {
        /// handshake-json, stateless-json or catalogue
        profile: Profile,
        /// Move to this core, away from the gateway that starts the server
        #[arg(long)]
        core: usize,
    },
}

impl Cli {
    pub fn run(self) -> Result<()> {
        let beside = std::env::current_exe()?.with_file_name("trunkline");
        let binary = self.binary.clone().unwrap_or(beside);
        match self.command {
            Some(Command::Soak(options)) => soak::run(&options, &binary),
            Some(Command::Scale { cases }) => scale::run(&cases, &binary),
            Some(Command::Search(options)) => search::run(&options, &binary),
            Some(Command::Trail(options)) => trail::run(&options, &binary),
            Some(Command::Waits) => waits::run(&binary),
            Some(Command::SoakServer { name, ledger }) => soak::serve_stdio(&name, &ledger),
            Some(Command::HttpServer { port }) => {
                machine::pin_this_thread(Cores::pick()?.load)?;
                let listener = TcpListener::bind(("127.0.0.1", port))?;
                for profile in Profile::ALL {
                    println!("http://{}/{}", listener.local_addr()?, profile.name);
                }
                server::http::serve(listener)
            }
            Some(Command::StdioServer { profile, core }) => {
                machine::pin_this_thread(core)?;
                server::stdio::serve(profile)
            }
            None => self.measure(binary),
        }
    }

    fn measure(self, binary: PathBuf) -> Result<()> {
        if cfg!(debug_assertions) {
            eprintln!("This is a debug build, so its figures mean little: add --release.");
        }
        let workloads = workloads::select(&self.workloads)?;
        let cores = Cores::pick()?;
        let other = self.url.zip(self.pid);
        let bench = Bench {
            cores,
            rounds: self.rounds,
            round: Duration::from_millis(self.round_ms),
            binary,
            extra_config: match self.extra_config {
                Some(path) => fs::read_to_string(&path)
                    .map_err(|error| format!("cannot read {}: {error}", path.display()))?,
                None => String::new(),
            },
            other: other
                .map(|(url, pid)| Subject::other(&url, pid, self.key, cores))
                .transpose()?,
            servers: {
                machine::pin_this_thread(cores.load)?;
                machine::raise_descriptor_limit()?;
                server::http::start()?
            },
        };
        let runtime = crate::runtime()?;
        let mut report = Report::new(machine::describe());
        for workload in workloads {
            eprintln!("Measuring {}", workload.name);
            let figures = runtime
                .block_on(bench.measure(&workload))
                .map_err(|error| format!("{}: {error}", workload.name))?;
            report.add(&workload, figures);
        }
        if self.json {
            println!("{}", serde_json::to_string_pretty(&report)?);
        } else {
            print!("{report}");
        }
        Ok(())
    }
}
