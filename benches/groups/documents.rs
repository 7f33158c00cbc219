//! PDFs beside `pdftotext`, a large archive of mail, and hostile documents.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use peks_benches::generate::Generator;
use peks_benches::{Bench, Figure, Number, files, machine, medians, process, size};
use peks_extract::samples;

use crate::cli::{Peks, hits};
use crate::limits::bomb;

const ROUNDS: usize = 3;

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    let peks = &Peks::new(bench, &[])?;
    let folder = match bench.pdfs() {
        Some(folder) => folder.to_owned(),
        None => generated_pdfs(peks)?,
    };
    let pdfs = files(&folder)?;
    bench.note(format!("There are {} PDFs, of {}.", pdfs.len(), size(&pdfs)?));
    bench.attempt("put beside pdftotext", |bench| put(bench, peks, &folder, &pdfs));
    bench.attempt("words beside pdftotext", |bench| words(bench, peks, &folder));
    bench.attempt("a large zip", |bench| large_zip(bench, peks));

    for (what, content, reason) in [
        ("a zip bomb of a terabyte", samples::zip_bomb(), "text over"),
        ("a PDF that never ends", samples::endless_pdf("start"), "too much time"),
        ("a zip nested 1,000 deep", samples::nested_zip(1000, b"core"), "nested"),
    ] {
        fs::write(peks.path("bomb"), content)?;
        bomb(bench, what, peks.put(&peks.path("bombs"), &[peks.path("bomb")]), reason);
    }
    bench.note("The last three run with their data segment capped, as the other bombs do.");
    Ok(())
}

fn generated_pdfs(peks: &Peks) -> Result<PathBuf> {
    let folder = peks.path("pdfs");
    fs::create_dir(&folder)?;
    let mut generator = Generator::default();
    for number in 0..100 {
        let text: String = (0..500).map(|_| generator.log_line()).collect();
        let lines: Vec<&str> = text.lines().collect();
        let pages: Vec<String> = lines.chunks(50).map(samples::page).collect();
        let pdf = samples::pdf(&Vec::from_iter(pages.iter().map(String::as_str)), &[]);
        fs::write(folder.join(format!("{number}.pdf")), pdf)?;
    }
    Ok(folder)
}

fn pdftotext(pdf: &Path) -> Command {
    let mut command = Command::new("pdftotext");
    command.arg("-q").arg(pdf).arg("-");
    command
}

fn put(bench: &mut Bench, peks: &Peks, folder: &Path, pdfs: &[PathBuf]) -> Result<()> {
    let cpu = &machine::processors()?[0];
    let [one, all, peer] = medians(ROUNDS, || {
        let stores = bench.folder()?;
        let put = |store| peks.put(&stores.path().join(store), &[folder]);
        let start = std::time::Instant::now();
        pdfs.iter().try_for_each(|pdf| process::run(&mut pdftotext(pdf)).map(drop))?;
        let peer = Figure::from(start.elapsed());
        let one = process::time(&mut process::under(&["taskset", "--cpu-list", cpu], &put("one")))?;
        Ok([one, process::time(&mut put("all"))?, peer])
    })?;
    bench.add("`peks put` of the PDFs, one thread", one).against("`pdftotext`", peer).at_most(2.0);
    bench.add("`peks put` of the PDFs, all threads", all).against("`pdftotext`", peer).at_most(2.0);
    Ok(())
}

/// How many of the distinct words that `pdftotext` gives of each file are in what `peks` shows of it.
fn words(bench: &mut Bench, peks: &Peks, folder: &Path) -> Result<()> {
    let store = peks.path("store");
    process::run(&mut peks.put(&store, &[folder]))?;
    let output = |command: &mut Command| Ok::<_, anyhow::Error>(process::run(command)?.1);
    let distinct = |text: String| HashSet::<String>::from_iter(peks_text::words(&text));
    let (mut shared, mut all) = (0, 0);
    let mut shares = Vec::new();
    for line in output(peks.owner("ls").arg("--store").arg(&store).arg("--json"))?.lines() {
        let file: serde_json::Value = line.parse()?;
        let field = |name: &str| file[name].as_str().context("the listing has changed");
        let theirs = distinct(output(&mut pdftotext(Path::new(field("name")?)))?);
        let ours =
            distinct(output(peks.owner("show").arg("--store").arg(&store).arg(field("id")?))?);
        let found = theirs.intersection(&ours).count();
        shared += found;
        all += theirs.len();
        shares.extend((!theirs.is_empty()).then(|| 100.0 * found as f64 / theirs.len() as f64));
    }
    shares.sort_by(f64::total_cmp);
    ensure!(!shares.is_empty(), "no PDF has any text");
    bench.note(format!(
        "Of the {} words that `pdftotext` gives, each counted once a file, `peks show` has {:.1}%. \
         In the median file it has {:.1}%, and in the worst {:.1}%.",
        Number(all as f64),
        100.0 * shared as f64 / all as f64,
        shares[shares.len() / 2],
        shares[0],
    ));
    Ok(())
}

/// An mbox in a zip, as Google Takeout gives it, in zip's 64-bit form.
fn large_zip(bench: &mut Bench, peks: &Peks) -> Result<()> {
    let len = bench.scaled(2 << 30);
    let path = peks.path("takeout.zip");
    let mut zip = zip::ZipWriter::new(BufWriter::new(File::create(&path)?));
    let options =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    zip.start_file("Mail/All.mbox", options.large_file(true))?;
    let picture = samples::mail_with("a.jpg", "image/jpeg", &vec![0; 3 << 20]);
    let mails = len / picture.len();
    for number in 0..mails {
        zip.write_all(b"From clerk@example.org Tue Mar  3 12:00:00 2026\n")?;
        // Equal mails would be one hit.
        writeln!(zip, "X-Copy: {number}")?;
        zip.write_all(&[&picture[..], b"\n\n"].concat())?;
    }
    zip.finish()?.flush()?;

    let store = bench.folder()?;
    let put = process::memory(&mut peks.put(store.path(), &[&path]))?;
    ensure!(hits(&mut peks.count(store.path(), "subject:enclosed"))? == mails, "mails are missing");
    let what = format!(
        "`peks put` of an mbox in a zip of {}, in {}",
        size(std::slice::from_ref(&path))?,
        put.time
    );
    bench.add(what, put.resident).limit(Figure::bytes(256 << 20));
    Ok(fs::remove_file(path)?)
}
