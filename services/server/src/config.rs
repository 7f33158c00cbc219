//! What an operator can set, and which settings are safe together.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;
use peks_proto::ServerName;
use serde::{Deserialize, Deserializer, de};

use crate::{Error, parse_duration, parse_lifetime};

/// A server's settings. Its file has the same names, with hyphens.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Config {
    /// The folder of its records, tokens and grants.
    pub data: PathBuf,
    /// Where it listens. Port 0 takes a free port.
    pub listen: SocketAddr,
    /// Each `host` or `host:port` by which clients reach it. An owner's proof holds for one name.
    pub names: Vec<String>,
    /// Who provides TLS.
    pub tls: Tls,
    /// Where it serves Prometheus metrics, without TLS or credentials.
    pub metrics: Option<SocketAddr>,
    /// The age at which records are deleted.
    #[serde(deserialize_with = "some_lifetime")]
    pub retention: Option<Duration>,
    /// How often it applies retention, frees deleted records and reads its certificate again.
    #[serde(deserialize_with = "duration")]
    pub upkeep: Duration,
    /// What it refuses.
    pub limits: Limits,
    /// The cluster of which it is a node. Its folder then holds only caches and its certificate.
    #[cfg(feature = "cluster")]
    pub cluster: Option<crate::ClusterOptions>,
}

/// Who provides TLS.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Tls {
    /// Nobody, which is allowed on loopback alone.
    #[default]
    None,
    /// The server, with a certificate that it makes and that clients pin.
    SelfSigned,
    /// The server, with the operator's certificate.
    Files {
        /// The chain, in PEM.
        certificate: PathBuf,
        /// Its private key, in PEM.
        key: PathBuf,
    },
    /// A proxy in front of the server.
    Proxy,
}

/// What a server refuses. One token or inbox can take half of each kind of call.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Limits {
    /// The bytes of one record.
    #[serde(deserialize_with = "size")]
    pub record: u64,
    /// The bytes that one inbox's owner may add with no token, over the inbox's life: notes,
    /// replacing records and withdrawn ids. A server that never issued a token has no quotas.
    #[serde(deserialize_with = "size")]
    pub owner_quota: u64,
    /// Open connections. One remote address can take a tenth.
    pub connections: usize,
    /// Senders' calls at once.
    pub uploads: usize,
    /// Owners' calls at once, without those that follow.
    pub searches: usize,
    /// Searches and grants that are being followed.
    pub watches: usize,
    /// How long a connection may have no call, or fall behind 1,000 bytes a second while a call
    /// waits for it.
    #[serde(deserialize_with = "duration")]
    pub idle: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            data: PathBuf::new(),
            listen: (Ipv4Addr::LOCALHOST, 7357).into(),
            names: Vec::new(),
            tls: Tls::None,
            metrics: None,
            retention: None,
            upkeep: Duration::from_mins(1),
            limits: Limits::default(),
            #[cfg(feature = "cluster")]
            cluster: None,
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            record: 64 << 30,
            owner_quota: 100_000_000_000,
            connections: 2048,
            uploads: 256,
            searches: 128,
            watches: 1024,
            idle: Duration::from_mins(1),
        }
    }
}

impl Config {
    /// The settings for a first try: this folder, and a free port on loopback.
    pub fn on_loopback(data: impl Into<PathBuf>) -> Self {
        Self { data: data.into(), listen: (Ipv4Addr::LOCALHOST, 0).into(), ..Self::default() }
    }

    /// Reads a TOML file. Paths in it are relative to its folder.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let invalid = |why: &dyn ToString| {
            Error::Invalid(format!("{}: {}", path.display(), why.to_string().trim_end()))
        };
        let text = std::fs::read_to_string(path).map_err(|error| invalid(&error))?;
        let mut config: Self = toml::from_str(&text).map_err(|error| invalid(&error))?;
        let mut paths = vec![&mut config.data];
        if let Tls::Files { certificate, key } = &mut config.tls {
            paths.extend([certificate, key]);
        }
        #[cfg(feature = "cluster")]
        if let Some(cluster) = &mut config.cluster {
            let files = [&mut cluster.ca, &mut cluster.credentials, &mut cluster.password_file];
            paths.extend(files.into_iter().flatten());
        }
        for relative in paths.into_iter().filter(|path| !path.as_os_str().is_empty()) {
            *relative = path.with_file_name(&relative);
        }
        Ok(config)
    }

    /// Whether other machines can reach the server.
    pub(crate) fn is_exposed(&self) -> bool {
        self.tls == Tls::Proxy || !self.listen.ip().is_loopback()
    }

    /// Refuses what is unsafe or cannot work.
    pub(crate) fn check(&self) -> Result<(), Error> {
        let Limits { connections, uploads, searches, watches, .. } = self.limits;
        let fault = if self.is_exposed() && self.tls == Tls::None {
            "off loopback the server needs TLS; give --self-signed, or --certificate and --key, \
             or --behind-proxy if a proxy provides it"
        } else if self.is_exposed() && self.names.is_empty() {
            "the server must know the name by which clients reach it; give --name HOST[:PORT]"
        } else if [connections, uploads, searches, watches].contains(&0) {
            "a limit of 0 would refuse everyone; raise it"
        } else {
            return self.server_names(self.listen).map(drop);
        };
        Err(Error::Invalid(fault.into()))
    }

    /// The names for which proofs are accepted. Every machine is `localhost`, so a server that
    /// others can reach has only the names that it was given.
    pub(crate) fn server_names(&self, bound: SocketAddr) -> Result<Vec<ServerName>, Error> {
        let port = if self.tls == Tls::Proxy { 443 } else { bound.port() };
        let local = [bound.to_string(), "localhost".into()];
        let local = local.iter().filter(|_| !self.is_exposed());
        self.names.iter().chain(local).map(|name| ServerName::parse(name, port)).collect()
    }
}

fn duration<'de, D: Deserializer<'de>>(text: D) -> Result<Duration, D::Error> {
    parse_duration(&String::deserialize(text)?).map_err(de::Error::custom)
}

fn some_lifetime<'de, D: Deserializer<'de>>(text: D) -> Result<Option<Duration>, D::Error> {
    parse_lifetime(&String::deserialize(text)?).map(Some).map_err(de::Error::custom)
}

fn size<'de, D: Deserializer<'de>>(text: D) -> Result<u64, D::Error> {
    ByteSize::deserialize(text).map(|size| size.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Config, Error> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("peks.toml"), text).unwrap();
        Config::read(&folder.path().join("peks.toml"))
    }

    #[test]
    fn a_file_is_read_as_editors_save_it() {
        let text = "data = 'd'\nretention = '2w'\ntls.files = { certificate = 'c', key = '/k' }\n\
                    upkeep = '1m'\n[limits]\nrecord = '3 MiB'\nidle = '1m'\n";
        for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            let config = read(&text).unwrap();
            assert_eq!(config.retention, Some(Duration::from_hours(14 * 24)));
            assert_eq!((config.limits.record, config.limits.uploads), (3 << 20, 256));
            let certificate = config.data.with_file_name("c");
            assert!(certificate.is_absolute());
            assert_eq!(config.tls, Tls::Files { certificate, key: "/k".into() });
        }
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, named) in [
            ("retension = '1d'", "retension"),
            ("retention = '-1d'", "400d"),
            ("retention = '6m'", "6mo"),
            ("tls = 'on'", "proxy"),
        ] {
            assert!(read(text).unwrap_err().to_string().contains(named), "{text}");
        }
    }

    #[test]
    fn an_exposed_server_needs_tls_and_has_only_its_given_names() {
        let refusal = |config: &Config| config.check().unwrap_err().to_string();
        let mut config = read("listen = '192.0.2.1:7357'").unwrap();
        assert!(refusal(&config).contains("needs TLS"));
        config.tls = Tls::SelfSigned;
        assert!(refusal(&config).contains("--name"));
        config.names = vec!["Peks.example.org".into()];
        assert_eq!(config.check(), Ok(()));
        let names = config.server_names(config.listen).unwrap();
        assert_eq!(names, [ServerName::parse("peks.example.org", 7357).unwrap()]);
    }
}
