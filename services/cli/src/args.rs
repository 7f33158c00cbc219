//! The flags that several commands share.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use jiff::Timestamp;
use peks::{
    DeviceServer, Encoding, Error, Format, Owner, OwnerOptions, Owners, Place, PutOptions, Query,
    SearchOptions, ServerOptions, TimeFormat, Zeroizing, Zone,
};

use crate::paths::is_dash;
use crate::terminal::warn;
use crate::unlock::SecretKeys;
use crate::{input, time};

// Where the inbox is.
#[derive(Args)]
#[command(next_help_heading = "Where")]
pub(crate) struct Where {
    /// A local store [env: PEKS_STORE] [default: peks/store in your data folder]
    #[arg(long, value_name = "DIR", conflicts_with = "server")]
    store: Option<PathBuf>,
    /// A peks-server [env: PEKS_SERVER]
    #[arg(long, value_name = "URL")]
    pub(crate) server: Option<String>,
    /// Trust only the certificate with this fingerprint, as `peks-server pin` prints it
    #[arg(long, env = "PEKS_PIN", value_name = "FINGERPRINT")]
    pub(crate) pin: Option<String>,
    /// Trust only the authorities in this PEM file
    #[arg(long, env = "PEKS_CA", value_name = "FILE")]
    ca: Option<PathBuf>,
}

/// The store that the flags and variables name.
pub(crate) enum Address {
    Folder(PathBuf),
    Url(String),
}

impl Where {
    pub(crate) fn place(&self, token: Option<&Token>) -> Result<Place> {
        let options = token.map_or_else(|| self.trust(), |token| token.add_to(self.trust()));
        Ok(match self.address()? {
            Address::Folder(folder) => local_store(&folder)?,
            Address::Url(url) => Place::Server(url, options),
        })
    }

    /// The place for a device. The server in its file gives way only to a flag, and its pin and token
    /// to variables too.
    pub(crate) fn place_for(&self, own: Option<&DeviceServer>, token: &Token) -> Result<Place> {
        let Some(own) = own.filter(|_| self.store.is_none()) else {
            return self.place(Some(token));
        };
        let pin = self.pin.clone().or(own.pin.clone().filter(|_| self.ca.is_none()));
        let options = ServerOptions::default().trusting(pin, self.ca.clone());
        let options = if token.is_given() {
            token.add_to(options)
        } else {
            options.with_token(own.token.clone())
        };
        Ok(Place::Server(self.server.clone().unwrap_or(own.url.clone()), options))
    }

    pub(crate) fn address(&self) -> Result<Address> {
        // Either flag overrides both variables, which clap's own handling would call a conflict.
        if let Some(folder) = &self.store {
            return Ok(Address::Folder(folder.clone()));
        }
        if let Some(url) = &self.server {
            return Ok(Address::Url(url.clone()));
        }
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        match (variable("PEKS_STORE"), variable("PEKS_SERVER")) {
            (Some(_), Some(_)) => {
                bail!("both PEKS_STORE and PEKS_SERVER are set; choose with --store or --server")
            }
            (Some(folder), None) => Ok(Address::Folder(folder.into())),
            (None, Some(url)) => Ok(Address::Url(url.to_string_lossy().into_owned())),
            (None, None) => Ok(Address::Folder(data_folder("--store")?.join("store"))),
        }
    }

    pub(crate) fn trust(&self) -> ServerOptions {
        ServerOptions::default().trusting(self.pin.clone(), self.ca.clone())
    }
}

// The inboxes of one or more secret keys.
#[derive(Args)]
pub(crate) struct Inboxes {
    #[command(flatten)]
    pub(crate) keys: SecretKeys,
    #[command(flatten)]
    pub(crate) at: Where,
}

impl Inboxes {
    pub(crate) fn open(&self) -> Result<Owners> {
        self.open_with(&OwnerOptions::default())
    }

    pub(crate) fn open_with(&self, options: &OwnerOptions) -> Result<Owners> {
        let place = self.at.place(None)?;
        let keys = self.keys.read()?;
        let owners = keys.into_iter().map(|key| Owner::with_options(&place, key, options.clone()));
        Ok(owners.collect::<Result<_, _>>()?)
    }
}

// How much of an inbox a query reads.
#[derive(Args)]
pub(crate) struct Scope {
    /// Read the whole inbox, if there is no index and trapdoors cannot narrow the query
    #[arg(long)]
    scan: bool,
    /// Skip what arrived before a day or time, or more than a span such as 2h or 7d ago
    #[arg(long, value_name = "WHEN", value_parser = time::since)]
    pub(crate) since: Option<Timestamp>,
}

impl Scope {
    pub(crate) fn options(&self) -> SearchOptions {
        let mut options = SearchOptions::default();
        options.scan = self.scan;
        options.since = self.since;
        options
    }
}

// A sender's credential.
#[derive(Args)]
#[command(next_help_heading = "Where")]
pub(crate) struct Token {
    /// A file with the token that the server's operator issued
    #[arg(long, env = "PEKS_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The token itself. Other users can see a command line, so prefer the variable or a file
    #[arg(long, env = "PEKS_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

impl Token {
    fn is_given(&self) -> bool {
        self.token.is_some() || self.token_file.is_some()
    }

    pub(crate) fn read(&self) -> Result<Option<Zeroizing<String>>> {
        match &self.token {
            Some(token) => Ok(Some(token.clone().into())),
            None => Ok(self.token_file.as_deref().map(input::first_line).transpose()?),
        }
    }

    /// Adds it to the options for a server. A file is read at each call, so it can be renewed.
    pub(crate) fn add_to(&self, options: ServerOptions) -> ServerOptions {
        match (&self.token, &self.token_file) {
            (Some(token), _) => options.with_token(Some(token.clone().into())),
            (None, Some(file)) => options.with_token_file(file.clone()),
            (None, None) => options,
        }
    }
}

// What is kept between runs.
#[derive(Args)]
pub(crate) struct State {
    /// Where to keep indexes, the bookmarks of watches, and a sender's secret and spool [default:
    /// peks in your data folder]
    #[arg(long, env = "PEKS_STATE", value_name = "DIR")]
    pub(crate) state: Option<PathBuf>,
}

impl State {
    pub(crate) fn folder(&self) -> Result<PathBuf> {
        self.state.clone().map_or_else(|| data_folder("--state"), Ok)
    }

    pub(crate) fn path(&self, name: &str) -> Result<PathBuf> {
        Ok(self.folder()?.join(name))
    }
}

// How input is read and indexed.
#[derive(Args)]
#[command(next_help_heading = "Words")]
pub(crate) struct Indexing {
    /// A further word to find it by; may repeat
    #[arg(long = "keyword", short = 'w', value_name = "WORD")]
    keywords: Vec<String>,
    /// Index those keywords and nothing else
    #[arg(long, requires = "keywords")]
    only_keywords: bool,
    /// The name of this device [default: its host name]
    #[arg(long, env = "PEKS_SOURCE", value_name = "NAME")]
    pub(crate) source: Option<String>,
    /// How to read the input
    #[arg(long, env = "PEKS_FORMAT", default_value = "auto", ignore_case = true)]
    format: FormatName,
    /// The encoding of text without a byte order mark, such as windows-1252 [default: utf-8]
    #[arg(long, env = "PEKS_ENCODING", value_name = "LABEL")]
    encoding: Option<Encoding>,
    /// The zone of the stamps in logs that have no offset, such as Europe/Paris [default: this machine's]
    #[arg(long, env = "PEKS_TIMEZONE", value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<Zone>,
    /// How logs write their stamps, as for strptime, such as '%m/%d/%Y %H:%M:%S'
    #[arg(long, env = "PEKS_TIME_FORMAT", value_name = "FORMAT")]
    time_format: Option<TimeFormat>,
    /// The name to store standard input under
    #[arg(long, default_value = "-")]
    name: String,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    Auto,
    Text,
    Html,
    Mail,
    Mbox,
    Log,
    Binary,
}

impl Indexing {
    pub(crate) fn is_mail(&self) -> bool {
        matches!(self.format, FormatName::Mail)
    }

    /// The name to store an input under.
    pub(crate) fn name_of(&self, path: &Path) -> String {
        if is_dash(path) { self.name.clone() } else { path.display().to_string() }
    }

    pub(crate) fn options(&self) -> Result<PutOptions> {
        let has_word = |keyword: &&String| keyword.chars().any(char::is_alphanumeric);
        if let Some(keyword) = self.keywords.iter().find(|keyword| !has_word(keyword)) {
            bail!("--keyword {keyword:?} has no letter or digit, so no query could find it");
        }
        let mut options = PutOptions::default();
        options.keywords = self.keywords.clone();
        options.only_keywords = self.only_keywords;
        options.source = self.source.clone().unwrap_or_else(host_name);
        options.encoding = self.encoding;
        options.timezone = self.timezone.clone();
        options.time_format = self.time_format.clone();
        options.format = match self.format {
            FormatName::Auto => None,
            FormatName::Text => Some(Format::Text),
            FormatName::Html => Some(Format::Html),
            FormatName::Mail => Some(Format::Mail),
            FormatName::Mbox => Some(Format::Mbox),
            FormatName::Log => Some(Format::Log),
            FormatName::Binary => Some(Format::Binary),
        };
        Ok(options)
    }
}

#[cfg(feature = "local")]
pub(crate) fn local_store(folder: &Path) -> Result<Place> {
    Ok(Place::folder(folder))
}

#[cfg(not(feature = "local"))]
pub(crate) fn local_store(folder: &Path) -> Result<Place> {
    bail!(
        "this build cannot use the local store {}; name a server, or build peks with the feature \
         `local`",
        folder.display()
    )
}

pub(crate) fn host_name() -> String {
    gethostname::gethostname().to_string_lossy().into_owned()
}

/// The arguments as one query. What may not mean what its writer thinks is pointed out.
pub(crate) fn query(words: &[String]) -> Result<Query, Error> {
    let query = Query::parse(&words.join(" "))?;
    query.notes().iter().for_each(warn);
    Ok(query)
}

/// The same, for a command whose query may be left out.
pub(crate) fn query_or_everything(words: &[String]) -> Result<Query, Error> {
    if words.is_empty() { Ok(Query::everything()) } else { query(words) }
}

fn data_folder(flag: &str) -> Result<PathBuf> {
    let folder = dirs::data_local_dir();
    Ok(folder.with_context(|| format!("this user has no home folder; give {flag}"))?.join("peks"))
}
