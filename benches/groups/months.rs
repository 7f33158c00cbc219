//! A search under a monthly key needs a trapdoor for each month, so an old inbox costs more.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use peks_benches::generate::RARE_WORD;
use peks_benches::{Bench, files};
use peks_local::LocalStore;
use peks_record::{Month, PublicKey, os_rng};
use peks_seal::{Draft, Mark};
use peks_store::{IfDeleted, Store};
use peks_text::{Date, Description, Format};
use rayon::prelude::*;

use crate::cli::{Peks, hits};
use crate::inbox::race;

const MONTHS: usize = 120;
/// How many mails are sealed at a time.
const BATCH: usize = 256;

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    let peks = Peks::new(bench, &[])?;
    let key = PublicKey::from_text(&fs::read(peks.path("owner.pub"))?)?;
    let mails = files(&bench.mail()?)?;
    let [spread, single] = ["spread", "single"].map(|name| peks.path(name));
    fill(&spread, &key, &mails, MONTHS)?;
    fill(&single, &key, &mails, 1)?;

    let mut searches = [&spread, &single].map(|store| peks.count(store, RARE_WORD));
    let found = hits(&mut searches[0])?;
    ensure!(found == hits(&mut searches[1])?, "the two inboxes give different hits");
    let [spread, single] = race(searches)?;
    let what = format!("`peks search --count {RARE_WORD}`, {found} hits, over {MONTHS} months");
    bench.add(what, spread).against("one month", single);
    bench.note(format!(
        "The inbox is {}: {} mails in a local store, which is searched by trapdoors.",
        bench.mail_origin(),
        mails.len()
    ));
    Ok(())
}

/// Stores the mails in order, spread evenly over some months that end with this one.
///
/// `peks put` would seal them all in this month.
fn fill(folder: &Path, key: &PublicKey, mails: &[PathBuf], months: usize) -> Result<()> {
    let first = Month::now().number() + 1 - months as u16;
    let month_of = |position: usize| first + (position * months / mails.len()) as u16;
    let dated: Vec<_> = mails.iter().zip((0..).map(month_of)).collect();
    let store = LocalStore::open(folder)?;
    for batch in dated.chunks(BATCH) {
        let records = batch.par_iter().map(|&(mail, month)| seal(key, mail, month));
        let records = records.collect::<Result<Vec<_>>>()?.concat();
        store.put(&mut &records[..], IfDeleted::Skip)?;
    }
    let stored = store.summary(key.inbox())?.months.len();
    ensure!(stored == months, "the mails fill {stored} months, and not {months}");
    Ok(())
}

fn seal(key: &PublicKey, mail: &Path, month: u16) -> Result<Vec<u8>> {
    let rng = &mut os_rng();
    let name = mail.file_name().context("no name")?.to_string_lossy();
    let draft =
        Draft::anonymous(Mark::random(rng), Description::new(Format::Mail, name, Date::MAX));
    let mut record = Vec::new();
    let month = Month::from_number(month);
    peks_seal::seal(key, month, &draft, &mut &fs::read(mail)?[..], rng, &mut record)?;
    Ok(record)
}
