//! A real server on loopback, as its clients and its operator meet it.

mod access;
#[path = "../common/mod.rs"]
mod common;
mod damage;
mod limits;
#[cfg(unix)]
mod own;
mod owners;
#[cfg(unix)]
mod program;
mod retention;
mod tls;
mod upkeep;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use peks_client::{Client, Options};
use peks_record::{InboxId, SecretKey};
use peks_server::{Allowance, Config, Data, Handle, Tls, Tokens};
use peks_store::testing::check_behaviour;
use tempfile::TempDir;
use zeroize::Zeroizing;

use crate::common::{eventually, holds};

/// A server in a folder of its own.
struct Site {
    server: Option<Handle>,
    config: Config,
    folder: TempDir,
}

impl Site {
    fn new(adjust: impl FnOnce(&mut Config)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut config = Config::on_loopback(folder.path().join("data"));
        config.metrics = Some(config.listen);
        adjust(&mut config);
        Self { server: Some(peks_server::start(&config).unwrap()), config, folder }
    }

    fn restart(&mut self) {
        self.server = None;
        self.server = Some(peks_server::start(&self.config).unwrap());
    }

    fn url(&self) -> &str {
        self.server.as_ref().unwrap().url()
    }

    fn address(&self) -> &str {
        self.url().split_once("://").unwrap().1
    }

    fn data(&self) -> Data {
        Data::of(&self.config).unwrap()
    }

    fn tokens(&self) -> Tokens {
        self.data().tokens().unwrap()
    }

    fn token(&self, inbox: InboxId) -> Zeroizing<String> {
        self.tokens().issue("test", &[inbox], Allowance::default(), None).unwrap().1
    }

    fn client(&self, owner: Option<&SecretKey>, token: Option<Zeroizing<String>>) -> Client {
        let pin = (self.config.tls == Tls::SelfSigned).then(|| self.data().pin().unwrap());
        let options = Options::default().with_owner(owner).with_token(token).trusting(pin, None);
        Client::new(self.url(), options).unwrap()
    }

    /// The value of a metric, named with its labels.
    fn metric(&self, name: &str) -> u64 {
        let mut stream =
            TcpStream::connect(self.server.as_ref().unwrap().metrics().unwrap()).unwrap();
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
        let mut page = String::new();
        stream.read_to_string(&mut page).unwrap();
        let value = page.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok());
        value.unwrap_or_else(|| panic!("no {name} in {page}"))
    }

    fn open(&self, kind: &str) -> u64 {
        self.metric(&format!("peks_open{{kind=\"{kind}\"}}"))
    }
}

#[test]
fn with_tls_and_tokens_it_behaves_as_a_store() {
    let site = Site::new(|config| config.tls = Tls::SelfSigned);
    let inboxes = std::sync::Mutex::new(Vec::new());
    check_behaviour(&|key| {
        let mut inboxes = inboxes.lock().unwrap();
        inboxes.push(key.inbox());
        let token = site.tokens().issue("test", &inboxes, Allowance::default(), None).unwrap().1;
        Arc::new(site.client(Some(key), Some(token)))
    });
}
