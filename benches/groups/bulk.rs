//! Time and memory on inputs of gigabytes.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use peks_benches::generate::Generator;
use peks_benches::process::{self, Server};
use peks_benches::{Bench, Figure, medians, rng, timed};
use rand_core::Rng;

use crate::cli::{Peks, hits};
use crate::limits::{CAP, GIB, MIB};

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    let peks = &Peks::new(bench, &[])?;
    let input = &peks.path("input.bin");
    let len = bench.scaled(2 * GIB);
    let mut rng = rng();
    let block = || {
        let mut block = vec![0; MIB];
        rng.fill_bytes(&mut block);
        block
    };
    write_until(input, len, block)?.sync_all()?;
    let len = Figure::bytes(len);
    bench.attempt("a binary file beside age", |bench| beside_age(bench, peks, input, len));
    bench
        .attempt("a binary file through a server", |bench| through_server(bench, peks, input, len));
    fs::remove_file(input)?;
    bench.attempt("a large log", large_log);
    bench.attempt("a large mbox", large_mbox);
    Ok(())
}

fn beside_age(bench: &mut Bench, peks: &Peks, input: &Path, len: Figure) -> Result<()> {
    let identity = peks.path("age.key");
    process::run(Command::new("age-keygen").arg("-o").arg(&identity))?;
    let age = |verb: &str, from: &Path, to: &Path| -> Result<Figure> {
        let mut age = Command::new("age");
        age.args([verb, "-i"]).arg(&identity).arg("-o").arg(to).arg(from);
        let (time, synced) =
            timed(|| process::run(&mut age).and_then(|_| Ok(File::open(to)?.sync_all()?)));
        synced.map(|()| time)
    };
    let [put, encrypt, get, decrypt] = medians(3, || {
        let folder = bench.folder()?;
        let [store, sealed, output] =
            ["store", "sealed", "output"].map(|name| folder.path().join(name));
        let put = process::time(&mut peks.put(&store, &[input]))?;
        let get = process::time(&mut get(peks, &["--store".as_ref(), store.as_ref()], &output)?)?;
        ensure!(digest(input)? == digest(&output)?, "the file came back changed");
        fs::remove_dir_all(store)?;
        fs::remove_file(&output)?;
        Ok([put, age("--encrypt", input, &sealed)?, get, age("--decrypt", &sealed, &output)?])
    })?;
    let what = format!("`peks put` of a {len} binary file, to a local store");
    bench.add(what, put).against("`age`", encrypt).at_most(1.5);
    bench.add("`peks get` of it, to a file", get).against("`age`", decrypt).at_most(1.5);
    Ok(())
}

fn through_server(bench: &mut Bench, peks: &Peks, input: &Path, len: Figure) -> Result<()> {
    let folder = bench.folder()?;
    let [data, output] = ["data", "output"].map(|name| folder.path().join(name));
    let server = Server::start(bench.command("peks-server")?.arg("--data").arg(data))?;
    let url = format!("http://{}", server.address());
    let place = ["--server", &url].map(OsStr::new);
    let put = process::memory(peks.sender().args(place).arg(input))?;
    let get = process::memory(&mut get(peks, &place, &output)?)?;
    ensure!(digest(input)? == digest(&output)?, "the file came back changed");

    for (what, resident) in [
        (format!("`peks put` of a {len} binary file to a server, in {}", put.time), put.resident),
        (format!("`peks get` of it, in {}", get.time), get.resident),
        ("the server, over both".to_owned(), server.process.resident()?),
    ] {
        bench.add(what, resident).limit(Figure::bytes(64 * MIB));
    }
    Ok(())
}

/// The command that fetches the one file in a store.
fn get(peks: &Peks, place: &[&OsStr], output: &Path) -> Result<Command> {
    let (_, hit) = process::run(peks.owner("search").args(place).args(["--json", "name:input"]))?;
    let hit: serde_json::Value = serde_json::from_str(&hit)?;
    let id = hit["id"].as_str().context("the hit has no id")?;
    let mut get = peks.owner("get");
    get.args(place).arg("-o").arg(output).arg(id);
    Ok(get)
}

fn large_log(bench: &mut Bench) -> Result<()> {
    let peks = Peks::new(bench, &[])?;
    let mut generator = Generator::default();
    let last = "2026-03-03T12:00:00Z gateway: finale\n";
    let ours = large(bench, &peks, "log", || generator.log_line(), last)?;
    let mut gzip = Command::new("gzip");
    gzip.args(["-6", "--stdout"]).arg(peks.path("large.log")).stdout(Stdio::null());
    let peer = process::time(&mut gzip)?;
    bench.add("that put, on all threads", ours).against("`gzip -6`", peer).at_most(1.0);
    Ok(())
}

fn large_mbox(bench: &mut Bench) -> Result<()> {
    const FROM: &str = "From archive@example.org Tue Mar  3 12:00:00 2026\n";
    let mut generator = Generator::default();
    let mut number = 0;
    let mail = || {
        number += 1;
        let mail = match (number % 1000, number % 10) {
            (500, _) => generator.mail_with_attachment(25 * MIB),
            (_, 0) => generator.mail_with_attachment(MIB / 4),
            _ => generator.mail(),
        };
        [FROM, &mail, "\n"].concat()
    };
    let peks = Peks::new(bench, &[])?;
    large(
        bench,
        &peks,
        "mbox",
        mail,
        &format!("{FROM}From: archive@example.org\nSubject: finale\n\n"),
    )?;
    bench.note(
        "The large log and mbox are generated. In the mbox one mail in ten has an attachment of \
         256 KiB, and one in a thousand one of 25 MiB.",
    );
    Ok(())
}

/// Puts a gigabyte of entries, and checks that the word `finale` in the last one is found. Gives
/// the time of the put.
fn large(
    bench: &mut Bench,
    peks: &Peks,
    kind: &str,
    entry: impl FnMut() -> String,
    last: &str,
) -> Result<Figure> {
    let input = peks.path(&format!("large.{kind}"));
    let store = peks.path("store");
    let len = bench.scaled(GIB);
    write_until(&input, len, entry)?.write_all(last.as_bytes())?;
    let put = process::memory(&mut peks.put(&store, &[&input]))?;
    ensure!(hits(&mut peks.count(&store, "finale"))? == 1, "the last entry is not found");
    let what = format!("`peks put` of a {} {kind}, in {}", Figure::bytes(len), put.time);
    bench.add(what, put.resident).limit(Figure::bytes(CAP));
    Ok(put.time)
}

/// Writes pieces to a new file until it has at least `len` bytes.
fn write_until<P: AsRef<[u8]>>(
    path: &Path,
    len: usize,
    mut next: impl FnMut() -> P,
) -> Result<File> {
    let mut file = BufWriter::new(File::create(path)?);
    let mut written = 0;
    while written < len {
        let piece = next();
        file.write_all(piece.as_ref())?;
        written += piece.as_ref().len();
    }
    Ok(file.into_inner()?)
}

fn digest(path: &Path) -> Result<blake3::Hash> {
    Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize())
}
