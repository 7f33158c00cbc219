//! The project's own chores: `cargo xtask --help` lists them.

#![forbid(unsafe_code)]

mod arm;
mod cross;
mod dist;
mod frozen;
mod guides;
mod install;
mod interop;
mod layers;
mod links;
mod mail;
mod nginx;
mod picture;
mod proto;
mod python;
mod releases;
mod stage;
mod tools;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{self, Command};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use xshell::{Shell, cmd};

use crate::cross::Target;

const CARGO: &str = env!("CARGO");
/// Cargo's flag for the `peks` that a Raspberry Pi ships logs with: no local store, index or server.
const SENDER_ONLY: &str = "--no-default-features";
/// Workspace members that test and build the product, and are never published.
const PRIVATE: [&str; 5] = ["peks-benches", "peks-ct", "peks-estimate", "peks-fuzz", "xtask"];

/// The project's own chores.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Test on Arm under qemu
    Arm {
        /// Run one part alone
        part: Option<arm::Part>,
    },
    /// Measure the product beside its peers, and fail if a target is missed
    #[command(disable_help_flag = true)]
    Bench {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Start three NATS servers and three nodes, and kill them in turn
    Cluster,
    /// Check under Valgrind that no secret steers a branch or an address
    Ct,
    /// Pack the binaries, man pages and completions into target/dist
    Dist {
        /// Build for a Raspberry Pi instead of this machine
        #[arg(long)]
        target: Option<Target>,
        /// Pack only `peks`, built without the local store, the index and the demo
        #[arg(long)]
        sender_only: bool,
    },
    /// Estimate the security of every parameter set, and hold the crates and the docs to that
    Estimate {
        /// Bring the tables in the docs up to date
        #[arg(long)]
        write_docs: bool,
    },
    /// Refuse a change to a released sample or a pinned digest
    Frozen,
    /// Run each fuzz target; needs cargo-fuzz
    Fuzz {
        /// How long each one runs
        #[arg(long, default_value_t = 600)]
        seconds: u32,
        /// Run only these
        targets: Vec<String>,
    },
    /// Replay the commands of the README and the guides
    Guides,
    /// Use a server from Python and from grpcurl
    Interop,
    /// Check that the light crates link no heavy ones
    Links,
    /// Check that each crate uses only the layers below it on the architecture page
    Layers,
    /// Archive an account of Dovecot, and read the archive with mutt, mbsync and Python
    Mail,
    /// Use a server through nginx, with the block from the docs
    Nginx,
    /// Build the arithmetic and every scheme for a processor that has no std, and not for x87
    NoStd,
    /// Draw the README's picture from a real session
    Picture,
    /// Refuse a change to proto/ that breaks a released client
    Proto,
    /// Install from git and from packages, build a crate on those, and try the armv7 client
    Release,
    /// Test by statistics that no secret changes a running time, on this processor's own back end
    Timing {
        /// How long each comparison runs
        #[arg(long, default_value_t = 10)]
        seconds: u32,
    },
}

fn main() -> Result<()> {
    let sh = &Shell::new()?;
    sh.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("xtask has no parent")?);
    match Task::parse() {
        Task::Arm { part } => arm::run(sh, part),
        Task::Bench { arguments } => bench(sh, &arguments),
        Task::Cluster => cluster(sh),
        Task::Ct => Ok(cmd!(sh, "{CARGO} run --release --package peks-ct").run()?),
        Task::Dist { target, sender_only } => dist::run(sh, target, sender_only),
        Task::Estimate { write_docs } => {
            let flag = write_docs.then_some("--write-docs");
            Ok(cmd!(sh, "{CARGO} run --quiet --package peks-estimate -- {flag...}").run()?)
        }
        Task::Frozen => frozen::run(sh),
        Task::Fuzz { seconds, targets } => fuzz(sh, seconds, targets),
        Task::Guides => guides::run(sh),
        Task::Interop => interop::run(sh),
        Task::Layers => layers::run(sh),
        Task::Links => links::run(sh),
        Task::Mail => mail::run(sh),
        Task::Nginx => nginx::run(sh),
        Task::NoStd => no_std(sh),
        Task::Picture => picture::run(sh),
        Task::Proto => proto::run(sh),
        Task::Release => install::run(sh).and_then(|()| arm::client(sh, Target::Armv7)),
        Task::Timing { seconds } => {
            let seconds = seconds.to_string();
            Ok(cmd!(sh, "{CARGO} run --release --package peks-ct -- timing {seconds}").run()?)
        }
    }
}

/// Runs in the caller's folder, since the arguments may be relative paths.
fn bench(sh: &Shell, arguments: &[OsString]) -> Result<()> {
    let mut cargo = Command::new(CARGO);
    // Without it, only the benchmark of a cluster fails.
    cargo.envs(tools::nats_server(sh).ok().map(|program| ("NATS_SERVER", program)));
    cargo.args(["run", "--release", "--package", "peks-benches", "--features", "peers", "--"]);
    process::exit(cargo.args(arguments).status()?.code().unwrap_or(1))
}

fn cluster(sh: &Shell) -> Result<()> {
    let _nats = sh.push_env("NATS_SERVER", tools::nats_server(sh)?);
    let all = ["--workspace", "--features", "peks-server/cluster"];
    cmd!(sh, "{CARGO} build {all...} --bins --tests").run()?;
    Ok(cmd!(sh, "{CARGO} test {all...} --test cluster -- --nocapture").run()?)
}

/// The code under test has no `unsafe` that a sanitizer would follow, so stable Rust will do.
fn fuzz(sh: &Shell, seconds: u32, mut targets: Vec<String>) -> Result<()> {
    if targets.is_empty() {
        targets.extend(cmd!(sh, "{CARGO} fuzz list").read()?.lines().map(String::from));
    }
    let limit = format!("-max_total_time={seconds}");
    for target in targets {
        let folders =
            ["corpus", "findings"].map(|kind| sh.create_dir(format!("fuzz/{kind}/{target}")));
        let [corpus, findings] = folders;
        let corpus = corpus?;
        let findings = findings?;
        cmd!(
            sh,
            "{CARGO} fuzz run --sanitizer none --features libfuzzer {target} {corpus} {findings}"
        )
        .args(["--", "-timeout=10", &limit])
        .run()?;
    }
    Ok(())
}

/// The folder of the programs that `cargo test --workspace` builds. Naming just what it does avoids
/// a second build with other features.
fn programs(sh: &Shell) -> Result<PathBuf> {
    cmd!(sh, "{CARGO} build --workspace --bins --tests").run()?;
    Ok(target_dir(sh).join("debug"))
}

/// Only `core` and `alloc` are built for this Cortex-M4, so a use of `std` anywhere, even in a
/// dependency, cannot compile.
fn no_std(sh: &Shell) -> Result<()> {
    let packages = scheme_packages(sh)?;
    let cargo = cross::cargo(sh)?.args(["build", "-Zbuild-std=core,alloc"]);
    cargo.args(["--target", "thumbv7em-none-eabihf"]).args(packages).run()?;
    x87_is_refused(sh)
}

fn x87_is_refused(sh: &Shell) -> Result<()> {
    let cargo = cross::cargo(sh)?.args(["check", "-Zbuild-std=core,alloc"]);
    let cargo = cargo.args(["--target=i586-unknown-linux-gnu", "--package=lattice-arith"]);
    let said = cargo.ignore_status().read_stderr()?;
    ensure!(said.contains("refuses x87"), "the arithmetic does not refuse x87:\n{said}");
    Ok(())
}

/// Cargo's flags for the arithmetic, the scheme interface and every scheme. They are the crates not
/// named `peks*`, so a new scheme is checked without being listed.
fn scheme_packages(sh: &Shell) -> Result<Vec<String>> {
    let folders = sh.read_dir("crates")?;
    let names = folders.iter().filter(|path| path.is_dir()).filter_map(|p| p.file_name()?.to_str());
    let schemes = names.filter(|name| !name.starts_with("peks") || *name == "peks-core");
    Ok(schemes.map(|name| format!("--package={name}")).collect())
}

/// Where Cargo puts what it builds.
fn target_dir(sh: &Shell) -> PathBuf {
    sh.current_dir().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}
