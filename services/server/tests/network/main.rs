//! A client and a real server, with what a real network puts between them.

mod credentials;
mod old_server;
mod proxy;
mod relay;
mod slow;

use peks_server::{Config, Data, Handle};
use tempfile::TempDir;

/// A server in a folder of its own.
struct Site {
    server: Handle,
    config: Config,
    folder: TempDir,
}

impl Site {
    fn new(adjust: impl FnOnce(&mut Config)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut config = Config::on_loopback(folder.path().join("data"));
        adjust(&mut config);
        Self { server: peks_server::start(&config).unwrap(), config, folder }
    }

    fn url(&self) -> &str {
        self.server.url()
    }

    fn data(&self) -> Data {
        Data::of(&self.config).unwrap()
    }
}
