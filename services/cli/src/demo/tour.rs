//! The demo itself: an owner, a sender and a real server, in a temporary folder.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use console::style;
use peks::{
    BestHits, Description, Event, Facts, KeyOptions, Owner, OwnerOptions, Place, PutOptions, Query,
    Route, SearchOptions, SecretKey, Sender, ServerOptions, Suite,
};
use peks_client::Client;

use super::Demo;
use super::observed::Observed;
use crate::hits::Printer;
use crate::paths::about;
use crate::status::{self, Status};
use crate::tally::Tally;
use crate::terminal::{Stdout, counted, line};
use crate::{args, incomplete};

const SAMPLE: [(&str, &str); 3] = [
    ("inbox.mbox", include_str!("../sample/inbox.mbox")),
    ("gate.log", include_str!("../sample/gate.log")),
    ("notes.txt", include_str!("../sample/notes.txt")),
];
const SAMPLE_QUERIES: [&str; 4] =
    ["urgent", "from:billing invoice NOT paid", "\"cold room\" date:2026-03", "192.0.2.7 refused"];
/// How many hits of each query are printed.
const SHOWN: usize = 5;

impl Demo {
    pub(crate) fn run(self, backend: &'static str) -> Result<Status> {
        if !self.query.is_empty() {
            args::query(&self.query)?;
        }
        if let Some(path) = &self.path {
            path.metadata().map_err(about(path))?;
        }
        let stop = Arc::<AtomicBool>::default();
        status::stop_on_signal(&stop)?;
        let folder = tempfile::Builder::new().prefix("peks-demo-").tempdir()?;
        let server = peks_server::start_on_loopback(&folder.path().join("server"))?;

        // This thread only waits, so that it can clean up after Ctrl-C too.
        let url = server.url().to_string();
        let state = folder.path().join("owner");
        let tour = thread::spawn(move || self.tour(&url, state, backend));
        while !tour.is_finished() {
            if stop.load(Ordering::Relaxed) {
                bail!("interrupted");
            }
            thread::sleep(Duration::from_millis(10));
        }
        tour.join().map_err(|_| anyhow!("the demo failed"))?
    }

    fn tour(self, url: &str, state: PathBuf, backend: &str) -> Result<Status> {
        let place = Place::server(url);
        let suite = Suite::default();
        heading(format!("A server, which holds no key, listens at {url}."))?;

        let start = Instant::now();
        let key = SecretKey::generate(KeyOptions::default(), &mut peks::os_rng())?;
        heading(format!("The owner made a key pair ({suite}, {backend}) in {}.", elapsed(start)))?;

        heading("\nA sender encrypts to the public key, and uploads.".into())?;
        let start = Instant::now();
        let sender = Sender::new(&place, key.public_key()?)?;
        let (mut status, sure_query) = match &self.path {
            Some(path) => put_path(&sender, path),
            None => (put_sample(&sender), None),
        };
        writeln!(Stdout, "That took {}.", elapsed(start))?;

        let queries = if self.path.is_none() {
            SAMPLE_QUERIES.map(String::from).into()
        } else if self.query.is_empty() {
            ["urgent".to_owned()].into_iter().chain(sure_query).collect()
        } else {
            vec![self.query.join(" ")]
        };
        let ways = Ways::new(url, key, state)?;
        heading("\nThe owner builds a private index, sealed on their own device.".into())?;
        let start = Instant::now();
        ways.by_index.update_index()?;
        writeln!(
            Stdout,
            "That took {}. The server saw {}.",
            elapsed(start),
            ways.store.take_account()
        )?;

        for query in queries {
            heading(format!("\nThe owner searches for: {}", line(&query)))?;
            let query = Query::parse(&query).map_err(peks::Error::Query)?;
            status = status.max(ways.search(&query)?);
        }
        heading(
            "\nThe keys, the index and the server's data are now deleted. To keep an inbox:".into(),
        )?;
        writeln!(
            Stdout,
            "  peks keygen owner\n  peks put --to owner.pub PATH\n  peks search --key owner.key QUERY"
        )?;
        Ok(status)
    }
}

fn put_sample(sender: &Sender) -> Status {
    let mut options = PutOptions::default();
    options.source = "bakery".into();
    let outcomes = SAMPLE.map(|(name, content)| {
        let result = sender.put_with(name, content.as_bytes(), &options, |_| {});
        Tally::new(sender, &format!("{name}: "), &options, false).finish(result)
    });
    outcomes.into_iter().fold(Status::Success, Status::max)
}

/// Also returns a query that is sure to find something, if any record offers one.
fn put_path(sender: &Sender, path: &Path) -> (Status, Option<String>) {
    let mut options = PutOptions::default();
    options.source = args::host_name();
    let mut tally = Tally::new(sender, "", &options, false);
    let mut query = None;
    let result = sender.put_paths(&[path], &options, |event| {
        if query.is_none()
            && let Event::Stored(_, description, facts) = &event
        {
            query = query_for(description, facts);
        }
        tally.on_event(event);
    });
    (tally.finish(result), query)
}

/// Asks for the longest word of a record's subject, or else of its file's name.
fn query_for(description: &Description, facts: &Facts) -> Option<String> {
    let (field, text) = match &facts.subject {
        Some(subject) => ("subject", subject.as_str()),
        None => ("name", description.name.rsplit('/').next()?),
    };
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let longest = words.max_by_key(|word| word.len())?;
    Some(format!("{field}:{}", longest.to_lowercase()))
}

/// One inbox, with an owner for each way to search it.
struct Ways {
    store: Arc<Observed>,
    by_index: Owner,
    by_trapdoors: Owner,
}

impl Ways {
    fn new(url: &str, key: SecretKey, state: PathBuf) -> Result<Self> {
        let client = Client::new(url, ServerOptions::default().with_owner(Some(&key)))?;
        let store = Arc::new(Observed::new(client));
        let mut options = OwnerOptions::default();
        options.state = Some(state);
        let by_index = Owner::over(store.clone(), key, options);
        Ok(Self { store, by_trapdoors: by_index.with_route(Route::Trapdoors), by_index })
    }

    /// Prints the newest hits, and for each way how long it takes to find them all.
    fn search(&self, query: &Query) -> Result<Status> {
        let mut options = SearchOptions::default();
        options.text = true;
        options.scan = true;
        let mut status = Status::Success;
        let mut newest = Vec::new();
        let mut accounts = Vec::new();
        for (way, owner) in [("By trapdoors", &self.by_trapdoors), ("By the index", &self.by_index)]
        {
            let start = Instant::now();
            let found = owner.search_with(query, &options)?.all()?;
            accounts.push(format!(
                "  {way}: {} in {}. The server saw {}.",
                counted(found.hits.len() as u64, "hit"),
                elapsed(start),
                self.store.take_account()
            ));
            status = status.max(incomplete::report_omissions(&found.unreadable, &found.damaged));
            let mut best = BestHits::new(SHOWN);
            best.add(found.hits);
            newest = best.into_sorted();
        }
        Printer::new(query, false).print(&newest)?;
        writeln!(Stdout, "{}", accounts.join("\n"))?;
        Ok(status)
    }
}

fn heading(text: String) -> Result<()> {
    Ok(writeln!(Stdout, "{}", style(text).bold())?)
}

fn elapsed(start: Instant) -> String {
    format!("{:.1?}", start.elapsed())
}
