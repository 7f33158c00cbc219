//! Searches through the private index, as whole commands beside notmuch on the same mail.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use peks_benches::generate::{COMMON_WORD, RARE_WORD};
use peks_benches::{Bench, Figure, Number, files, medians, process, size};
use tempfile::TempDir;

use crate::cli::{Peks, hits, serve_tls};
use crate::inbox::{SEARCH_ROUNDS, copy_mail, race};
use crate::notmuch::Notmuch;

const BUILD_MEMORY: Figure = Figure::bytes(400 << 20);
const SEARCH_MEMORY: Figure = Figure::bytes(200 << 20);

/// A search that both programs understand.
#[derive(Clone, Copy)]
enum Task {
    Count(&'static str),
    /// The newest 20 hits.
    Newest(&'static str),
}

const TASKS: [Task; 6] = [
    Task::Count(RARE_WORD),
    Task::Count(COMMON_WORD),
    Task::Count("\"to me\""),
    Task::Count("deri*"),
    Task::Count("to AND NOT me"),
    Task::Newest(COMMON_WORD),
];

/// Copies of the mail in a store, which a server can offer too.
struct Inbox<'a> {
    peks: &'a Peks,
    folder: TempDir,
    mails: usize,
}

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    let peks = Peks::new(bench, &[])?;
    let mails = files(&bench.mail()?)?;
    bench.note(format!(
        "The inbox is {}, in a local store. notmuch prints no snippets, and its counts may differ, \
         since it stems words.",
        bench.mail_origin()
    ));
    for (times, build_rounds) in [(1, 3), (10, 1)] {
        let inbox = Inbox::new(bench, &peks, &mails, times)?;
        let notmuch = build(bench, &inbox, build_rounds)?;
        for task in TASKS {
            let what = format!("{}: {}", inbox.name(), inbox.describe(task)?);
            let [ours, peer] = race([inbox.search(task, &inbox.local()), task.by(&notmuch)])?;
            bench.add(what, ours).against("notmuch", peer).at_most(1.0);
        }
        bench.attempt("through a TLS server", |bench| through_server(bench, &inbox, &notmuch));
        after_one_mail(bench, &inbox, &mails[0])?;
    }
    logs(bench, &peks)
}

/// It takes more disk and time than any other group, so it runs only when named.
pub(crate) fn run_hundredfold(bench: &mut Bench) -> Result<()> {
    let peks = Peks::new(bench, &[])?;
    let mails = files(&bench.mail()?)?;
    let ten = Inbox::new(bench, &peks, &mails, 10)?;
    let hundred = Inbox::new(bench, &peks, &mails, 100)?;
    process::run(&mut ten.index(&ten.local()))?;
    let built = process::memory(&mut hundred.index(&hundred.local()))?;
    let what = format!("{}: `peks index`, in {}", hundred.name(), built.time);
    bench.add(what, built.resident).limit(BUILD_MEMORY);

    let mut most_memory = Figure::bytes(0);
    for task in TASKS {
        let what = format!("{}: {}", hundred.name(), hundred.describe(task)?);
        let mut search = hundred.search(task, &hundred.local());
        let memory = process::memory(&mut search)?.resident;
        if memory.value() > most_memory.value() {
            most_memory = memory;
        }
        let [ours, smaller] =
            race([hundred.search(task, &hundred.local()), ten.search(task, &ten.local())])?;
        bench.add(what, ours).against(ten.name(), smaller).at_most(4.0);
    }
    bench.add("the most memory that any of these takes", most_memory).limit(SEARCH_MEMORY);
    Ok(())
}

/// Builds both indexes from nothing.
fn build(bench: &mut Bench, inbox: &Inbox<'_>, rounds: usize) -> Result<Notmuch> {
    let mut last = None;
    let [ours, memory, peer] = medians(rounds, || {
        let notmuch = Notmuch::new(&TempDir::new_in(&inbox.folder)?.keep(), &inbox.path("mail"))?;
        let peer = process::time(&mut notmuch.index())?;
        last = Some(notmuch);
        let ours = process::memory(inbox.index(&inbox.local()).arg("--rebuild"))?;
        Ok([ours.time, ours.resident, peer])
    })?;
    let notmuch = last.expect("there is a round");
    let indexed = hits(&mut notmuch.command(&["count", "*"]))?;
    ensure!(indexed == inbox.mails, "notmuch has {indexed} of {} mails", inbox.mails);

    let name = inbox.name();
    bench.add(format!("{name}: `peks index`"), ours).against("`notmuch new`", peer).faster(10.0);
    bench.add("its memory", memory).limit(BUILD_MEMORY);
    let per_mail = size(&files(&inbox.path("state"))?)?.per(inbox.mails);
    let peer = notmuch.size()?.per(inbox.mails);
    bench.add("the index, a mail", per_mail).against("notmuch", peer).limit(Figure::bytes(2000));
    Ok(notmuch)
}

fn through_server(bench: &mut Bench, inbox: &Inbox<'_>, notmuch: &Notmuch) -> Result<()> {
    let (server, pin) = serve_tls(bench, &inbox.path("data"), &[])?;
    let url = format!("https://{}", server.address());
    let place = ["--server", &url, "--pin", &pin].map(OsString::from);
    process::run(&mut inbox.index(&place))?;
    for task in TASKS {
        let [ours, peer] = race([inbox.search(task, &place), task.by(notmuch)])?;
        bench.add(format!("through a TLS server: {}", task.name()), ours).against("notmuch", peer);
    }
    Ok(())
}

fn after_one_mail(bench: &mut Bench, inbox: &Inbox<'_>, mail: &Path) -> Result<()> {
    let mut search = inbox.search(Task::Count(RARE_WORD), &inbox.local());
    let mut added = 0;
    let [after_one, after_none] = medians(SEARCH_ROUNDS, || {
        added += 1;
        let path = inbox.path(&format!("new-{added}.eml"));
        fs::write(&path, [format!("X-Copy: new {added}\n").as_bytes(), &fs::read(mail)?].concat())?;
        process::run(&mut inbox.peks.put(&inbox.store(), &[path]))?;
        Ok([process::time(&mut search)?, process::time(&mut search)?])
    })?;
    let all =
        hits(inbox.owner("search", &inbox.local()).args(["--count", "--offline", "date:0000.."]))?;
    ensure!(all == inbox.mails + added, "the index lacks new mail");
    bench
        .add("a search after one new mail", after_one)
        .against("after none", after_none)
        .at_most(2.0);
    Ok(())
}

fn logs(bench: &mut Bench, peks: &Peks) -> Result<()> {
    let logs = bench.logs()?;
    let inbox = Inbox { peks, folder: bench.folder()?, mails: 0 };
    process::run(&mut peks.put(&inbox.store(), &logs))?;
    process::run(&mut inbox.index(&inbox.local()))?;
    let row = bench
        .add(format!("the index of {} logs", logs.len()), size(&files(&inbox.path("state"))?)?);
    row.against("the logs", size(&logs)?).at_most(1.0);
    Ok(())
}

impl Task {
    fn name(self) -> String {
        match self {
            Self::Count(query) => format!("count `{query}`"),
            Self::Newest(query) => format!("the newest 20 of `{query}`"),
        }
    }

    fn by(self, notmuch: &Notmuch) -> Command {
        match self {
            Self::Count(query) => notmuch.command(&["count", query]),
            Self::Newest(query) => notmuch.command(&["search", "--limit=20", query]),
        }
    }
}

impl<'a> Inbox<'a> {
    fn new(bench: &Bench, peks: &'a Peks, mails: &[PathBuf], times: usize) -> Result<Self> {
        let inbox = Self { peks, folder: bench.folder()?, mails: times * mails.len() };
        copy_mail(mails, 0..inbox.mails, &inbox.path("mail"))?;
        process::run(&mut peks.put(&inbox.store(), &[inbox.path("mail")]))?;
        Ok(inbox)
    }

    fn name(&self) -> String {
        format!("{} mails", Number(self.mails as f64))
    }

    /// The task's name with its hits, having checked that the store's Test finds the same.
    fn describe(&self, task: Task) -> Result<String> {
        let (_, by_index) = process::run(&mut self.search(task, &self.local()))?;
        let (_, by_test) =
            process::run(self.search(task, &self.local()).args(["--trapdoors", "--scan"]))?;
        ensure!(by_index == by_test, "the two ways differ for {}", task.name());
        Ok(match task {
            Task::Count(_) => format!("{}, {} hits", task.name(), Number(by_index.trim().parse()?)),
            Task::Newest(_) => task.name(),
        })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// It lies where a server with the data folder `data` keeps its store.
    fn store(&self) -> PathBuf {
        self.path("data").join("store")
    }

    fn local(&self) -> [OsString; 2] {
        ["--store".into(), self.store().into()]
    }

    fn owner(&self, subcommand: &str, place: &[OsString]) -> Command {
        let mut command = self.peks.owner(subcommand);
        command.args(place).arg("--state").arg(self.path("state"));
        command
    }

    fn index(&self, place: &[OsString]) -> Command {
        self.owner("index", place)
    }

    fn search(&self, task: Task, place: &[OsString]) -> Command {
        let mut command = self.owner("search", place);
        match task {
            Task::Count(query) => command.args(["--count", query]),
            Task::Newest(query) => command.args(["-n", "20", query]),
        };
        command
    }
}
