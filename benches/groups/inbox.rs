//! Whole commands on an inbox of mail, beside the tools that people use on plaintext.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use peks_benches::generate::{COMMON_WORD, RARE_WORD};
use peks_benches::{Bench, Figure, Number, files, machine, medians, process, size};
use peks_text::{Date, Description};

use crate::chart::{self, Point};
use crate::cli::{Peks, hits, store_size};
use crate::notmuch::Notmuch;

const PUT_ROUNDS: usize = 3;
pub(crate) const SEARCH_ROUNDS: usize = 31;

/// A folder of mail, and the store that it was put into.
struct Inbox {
    mail: PathBuf,
    store: PathBuf,
    pairs: usize,
}

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    let peks = &Peks::new(bench, &[])?;
    let mail = bench.mail()?;
    let mails = &files(&mail)?;
    let inbox = &Inbox { mail, store: peks.path("store"), pairs: pairs(mails)? };
    let origin = bench.mail_origin();
    let len = size(mails)?;
    bench.note(format!(
        "The inbox is {origin}: {} mails, {len}, {} keyword-mail pairs.",
        Number(mails.len() as f64),
        Number(inbox.pairs as f64)
    ));

    process::run(&mut peks.put(&inbox.store, &[&inbox.mail]))?;
    let per_mail = store_size(&inbox.store)?.per(mails.len());
    bench.add("the store, a mail", per_mail).limit(Figure::bytes(22_000));
    bench.attempt("search beside grep", |bench| search(bench, peks, inbox, mails));
    bench.attempt("search beside notmuch", |bench| start_up(bench, peks, inbox));
    bench.attempt("put beside notmuch", |bench| put(bench, peks, inbox));

    let tenfold = copy(peks, mails, 10 * mails.len())?;
    grow(bench, peks, inbox, &tenfold)?;

    let mut points = Vec::new();
    for count in [100, 10].map(|divisor| mails.len().div_ceil(divisor)) {
        let part = copy(peks, mails, count)?;
        process::run(&mut peks.put(&part.store, &[&part.mail]))?;
        points.push(point(peks, &part)?);
    }
    points.extend([point(peks, inbox)?, point(peks, &tenfold)?]);
    bench.attach("search-time.svg", chart::draw(&points)?);
    Ok(())
}

fn search(bench: &mut Bench, peks: &Peks, inbox: &Inbox, mails: &[PathBuf]) -> Result<()> {
    let one_file = peks.path("one-file");
    fs::write(&one_file, mails.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?.concat())?;
    for word in [RARE_WORD, COMMON_WORD] {
        let found = hits(&mut peks.count(&inbox.store, word))?;
        let [ours, folder, file] = race([
            peks.count(&inbox.store, word),
            grep("-rliw", word, &inbox.mail),
            grep("-ciw", word, &one_file),
        ])?;
        let what = format!("`peks search --count {word}`, {found} hits");
        let most = if word == RARE_WORD { 0.5 } else { 3.0 };
        bench.add(&what, ours).against("`grep -rliw`", folder).at_most(most);
        bench.add(what, ours).against("`grep -ciw`, one file", file);
    }
    Ok(())
}

/// A rare word beside an index of the plaintext, and what of its time is not searching.
fn start_up(bench: &mut Bench, peks: &Peks, inbox: &Inbox) -> Result<()> {
    let folder = bench.folder()?;
    let notmuch = Notmuch::new(folder.path(), &inbox.mail)?;
    process::run(&mut notmuch.index())?;
    // The store holds a mail of another inbox, and none of this one.
    let store = folder.path().join("store");
    process::run(&mut Peks::new(bench, &[])?.put(&store, &files(&inbox.mail)?[..1]))?;
    let mut version = bench.command("peks")?;
    version.arg("--version");
    let [ours, peer, empty, version] = race([
        peks.count(&inbox.store, RARE_WORD),
        notmuch.command(&["count", RARE_WORD]),
        peks.count(&store, RARE_WORD),
        version,
    ])?;
    let what = format!("`peks search --count {RARE_WORD}`");
    bench.add(what, ours).against("`notmuch count`", peer).at_most(1.0);
    bench.add("the same, in an empty inbox", empty).against("`peks --version`", version);
    Ok(())
}

fn put(bench: &mut Bench, peks: &Peks, inbox: &Inbox) -> Result<()> {
    let cpu = &machine::processors()?[0];
    let [one, all, peer] = medians(PUT_ROUNDS, || {
        let folder = bench.folder()?;
        let put = |store| peks.put(&folder.path().join(store), &[&inbox.mail]);
        Ok([
            process::time(&mut process::under(&["taskset", "--cpu-list", cpu], &put("one")))?,
            process::time(&mut put("all"))?,
            process::time(&mut Notmuch::new(folder.path(), &inbox.mail)?.index())?,
        ])
    })?;
    bench.add("`peks put`, one thread", one).against("`notmuch new`", peer).faster(2.0);
    bench.add("`peks put`, all threads", all).against("`notmuch new`", peer).faster(3.0);
    Ok(())
}

/// Ten times the mail may take 11 times the time, and hardly more heap.
fn grow(bench: &mut Bench, peks: &Peks, one: &Inbox, ten: &Inbox) -> Result<()> {
    const FLAT: f64 = 1.5;
    let put_anew = |inbox: &Inbox| {
        if inbox.store.exists() {
            fs::remove_dir_all(&inbox.store)?;
        }
        process::memory(&mut peks.put(&inbox.store, &[&inbox.mail]))
    };
    let [put_one, put_ten, put_heap_one, put_heap_ten] = medians(PUT_ROUNDS, || {
        let one = put_anew(one)?;
        let ten = put_anew(ten)?;
        Ok([one.time, ten.time, one.heap, ten.heap])
    })?;

    let search = |inbox: &Inbox| peks.count(&inbox.store, RARE_WORD);
    ensure!(hits(&mut search(ten))? == 10 * hits(&mut search(one))?, "copies of mail are missing");
    let [search_one, search_ten] = race([search(one), search(ten)])?;
    let [search_heap_one, search_heap_ten] = medians(SEARCH_ROUNDS, || {
        Ok([process::memory(&mut search(one))?.heap, process::memory(&mut search(ten))?.heap])
    })?;

    for (what, ten, one, most) in [
        ("put, ten times the inbox", put_ten, put_one, 11.0),
        ("its heap", put_heap_ten, put_heap_one, FLAT),
        ("search, ten times the inbox", search_ten, search_one, 11.0),
        ("its heap", search_heap_ten, search_heap_one, FLAT),
    ] {
        bench.add(what, ten).against("one times", one).at_most(most);
    }
    Ok(())
}

fn point(peks: &Peks, inbox: &Inbox) -> Result<Point> {
    let state = inbox.store.with_extension("state");
    let mut index = peks.owner("index");
    process::run(index.arg("--store").arg(&inbox.store).arg("--state").arg(&state))?;
    let mut by_index = peks.count(&inbox.store, RARE_WORD);
    by_index.arg("--state").arg(state);
    let by_scan = peks.count(&inbox.store, RARE_WORD);
    let [scan, index, grep] = race([by_scan, by_index, grep("-rliw", RARE_WORD, &inbox.mail)])?;
    Ok(Point { pairs: inbox.pairs, scan, index, grep })
}

/// The median times of searches that take turns. Finding nothing is no failure.
pub(crate) fn race<const N: usize>(mut searches: [Command; N]) -> Result<[Figure; N]> {
    medians(SEARCH_ROUNDS, || {
        let times = searches.iter_mut().map(process::time_search).collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|i| times[i]))
    })
}

/// Its output goes to a pipe: grep stops early when that is `/dev/null`.
fn grep(flags: &str, word: &str, path: &Path) -> Command {
    let mut grep = Command::new("grep");
    grep.env("LC_ALL", "C").args([flags, word]).arg(path);
    grep
}

fn copy(peks: &Peks, mails: &[PathBuf], count: usize) -> Result<Inbox> {
    let mail = peks.path(&format!("mail-{count}"));
    let copies = copy_mail(mails, 0..count, &mail)?;
    Ok(Inbox { mail, store: peks.path(&format!("store-{count}")), pairs: pairs(&copies)? })
}

/// Copies those positions of the endlessly repeated inbox. Each copy is a new mail, with a
/// Message-ID of its own.
pub(crate) fn copy_mail(
    mails: &[PathBuf],
    positions: std::ops::Range<usize>,
    to: &Path,
) -> Result<Vec<PathBuf>> {
    let copy = |position: usize| {
        let round = position / mails.len();
        let index = position % mails.len();
        let folder = to.join(round.to_string());
        fs::create_dir_all(&folder)?;
        let mut mail = fs::read(&mails[index])?;
        // notmuch indexes only one of the mails that share an id.
        let field = b"message-id: <";
        if let Some(at) = mail.windows(field.len()).position(|at| at.eq_ignore_ascii_case(field)) {
            let id = at + field.len();
            mail.splice(id..id, format!("{round}.").into_bytes());
        }
        let path = folder.join(format!("{index}.eml"));
        fs::write(&path, [format!("X-Copy: {round}\n").as_bytes(), &mail].concat())?;
        Ok(path)
    };
    let copies = positions.map(copy).collect();
    // Or the next command to flush its own files would wait for these.
    rustix::fs::syncfs(fs::File::open(to)?)?;
    copies
}

/// How many keyword-mail pairs the mails make.
fn pairs(mails: &[PathBuf]) -> Result<usize> {
    let keywords = |path: &PathBuf| {
        let name = path.file_name().context("no name")?.to_string_lossy();
        let mail = fs::read(path)?;
        let format = peks_text::detect(&name, &mail, None).format;
        Ok(peks_text::index(&Description::new(format, name, Date::MAX), &mail[..])?.terms.len())
    };
    mails.iter().map(keywords).sum()
}
