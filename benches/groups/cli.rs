//! The `peks` command, as the groups that measure whole commands use it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use peks_benches::process::{self, Server};
use peks_benches::{Bench, Figure, files, size};
use tempfile::TempDir;

/// A key pair, with a folder for its stores and inputs.
pub(crate) struct Peks {
    base: Command,
    folder: TempDir,
}

impl Peks {
    pub(crate) fn new(bench: &mut Bench, keygen_flags: &[&str]) -> Result<Self> {
        let peks = Self { base: bench.command("peks")?, folder: bench.folder()? };
        process::run(peks.command("keygen").arg(peks.path("owner")).args(keygen_flags))?;
        Ok(peks)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `peks put`, with the place left to the caller.
    pub(crate) fn sender(&self) -> Command {
        let mut command = self.command("put");
        command.arg("--to").arg(self.path("owner.pub"));
        command
    }

    /// Enrols a device at a place, and gives its `peks put`.
    pub(crate) fn device(&self, place: &[impl AsRef<OsStr>]) -> Result<Command> {
        let file = self.path("device.key");
        process::run(self.owner("enroll").args(place).arg("-o").arg(&file).arg("gateway"))?;
        let mut command = self.command("put");
        command.arg("--quiet").arg("--to").arg(file).args(place);
        Ok(command)
    }

    /// A command that takes the secret key, with the place left to the caller.
    pub(crate) fn owner(&self, subcommand: &str) -> Command {
        let mut command = self.command(subcommand);
        command.arg("--key").arg(self.path("owner.key"));
        command
    }

    pub(crate) fn put(&self, store: &Path, inputs: &[impl AsRef<OsStr>]) -> Command {
        let mut command = self.sender();
        command.arg("--store").arg(store).args(inputs);
        command
    }

    pub(crate) fn count(&self, store: &Path, query: &str) -> Command {
        let mut command = self.owner("search");
        command.arg("--store").arg(store).args(["--count", query]);
        command
    }

    fn command(&self, subcommand: &str) -> Command {
        let mut command = process::under(&[], &self.base);
        command.arg(subcommand);
        command
    }
}

/// Starts a server with a certificate of its own, and gives the pin of that.
pub(crate) fn serve_tls(
    bench: &mut Bench,
    data: &Path,
    flags: &[&str],
) -> Result<(Server, String)> {
    let mut server = bench.command("peks-server")?;
    let server = Server::start(server.arg("--data").arg(data).arg("--self-signed").args(flags))?;
    let (_, pin) = process::run(bench.command("peks-server")?.arg("--data").arg(data).arg("pin"))?;
    Ok((server, pin.trim().to_owned()))
}

/// The number that a command prints.
pub(crate) fn hits(command: &mut Command) -> Result<usize> {
    Ok(process::run(command)?.1.trim().parse()?)
}

/// The length of all of a store's files.
pub(crate) fn store_size(store: &Path) -> Result<Figure> {
    size(&files(store)?)
}
