//! `demo`: an owner, a sender and a real server, in a temporary folder.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use clap::Args;
use console::style;
use peks::{
    Event, NewestHits, Owner, Place, PutOptions, Query, SearchOptions, SecretKey, Sender, Suite,
};

use crate::args::{self, about};
use crate::hits::Printer;
use crate::put::Tally;
use crate::status::{self, Status};
use crate::terminal::{Stdout, counted, line};

const SAMPLE: [(&str, &str); 3] = [
    ("inbox.mbox", include_str!("sample/inbox.mbox")),
    ("gate.log", include_str!("sample/gate.log")),
    ("notes.txt", include_str!("sample/notes.txt")),
];
const SAMPLE_QUERIES: [&str; 4] =
    ["urgent", "from:billing invoice NOT paid", "\"cold room\" date:2026-03", "192.0.2.7 refused"];
/// How many hits of each query are printed.
const SHOWN: usize = 5;

#[derive(Args)]
pub(crate) struct Demo {
    /// Your own mail, files or logs [default: a small sample]
    path: Option<PathBuf>,
    /// What to search them for
    query: Vec<String>,
}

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
        let tour = thread::spawn(move || self.tour(&url, backend));
        while !tour.is_finished() {
            if stop.load(Ordering::Relaxed) {
                bail!("interrupted");
            }
            thread::sleep(Duration::from_millis(10));
        }
        tour.join().map_err(|_| anyhow!("the demo failed"))?
    }

    fn tour(self, url: &str, backend: &str) -> Result<Status> {
        let (place, suite) = (Place::server(url), Suite::default());
        heading(format!("A server, which holds no key, listens at {url}."))?;

        let start = Instant::now();
        let key = SecretKey::generate(suite, &mut peks::os_rng())?;
        heading(format!("The owner made a key pair ({suite}, {backend}) in {}.", since(start)))?;

        heading("\nA sender encrypts to the public key, and uploads.".into())?;
        let (start, sender) = (Instant::now(), Sender::new(&place, key.public_key()?)?);
        let (mut status, word) = match &self.path {
            Some(path) => put_path(&sender, path),
            None => (put_sample(&sender), None),
        };
        writeln!(Stdout, "That took {}.", since(start))?;

        let queries = match (&self.path, self.query.is_empty()) {
            (None, _) => SAMPLE_QUERIES.map(String::from).into(),
            (_, true) => ["urgent".to_owned()].into_iter().chain(word).collect(),
            (_, false) => vec![self.query.join(" ")],
        };
        let owner = Owner::new(&place, key)?;
        for query in queries {
            heading(format!("\nThe owner searches for: {}", line(&query)))?;
            let query = Query::parse(&query).map_err(peks::Error::Query)?;
            status = status.max(search(&owner, &query)?);
        }
        heading("\nThe keys and the server's data are now deleted. To keep an inbox:".into())?;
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
    let (mut tally, mut query) = (Tally::new(sender, "", &options, false), None);
    let result = sender.put_paths(&[path], &options, |event| {
        if let (None, Event::Stored(_, description, facts)) = (&query, &event) {
            let name = description.name.rsplit('/').next().unwrap_or_default();
            let (field, text) = facts.subject.as_deref().map_or(("name", name), |s| ("subject", s));
            let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
            query = words
                .max_by_key(|word| word.len())
                .map(|w| format!("{field}:{}", w.to_lowercase()));
        }
        tally.see(event);
    });
    (tally.finish(result), query)
}

fn search(owner: &Owner, query: &Query) -> Result<Status> {
    let mut options = SearchOptions::default();
    (options.text, options.scan) = (true, true);
    let start = Instant::now();
    let found = owner.search_with(query, &options)?.all()?;
    let (count, took) = (found.hits.len(), since(start));
    let status = status::omissions(&found.unreadable, &found.damaged);
    let mut newest = NewestHits::new(SHOWN);
    newest.add(found.hits);
    Printer::new(query, false).print(&newest.into_sorted())?;
    let shown = if count > SHOWN { "; these are the newest" } else { "" };
    writeln!(Stdout, "{} found and decrypted in {took}{shown}.", counted(count as u64, "hit"))?;
    Ok(status)
}

fn heading(text: String) -> Result<()> {
    Ok(writeln!(Stdout, "{}", style(text).bold())?)
}

fn since(start: Instant) -> String {
    format!("{:.1?}", start.elapsed())
}
