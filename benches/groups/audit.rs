//! Signed logs: a follower's memory, a quiet device's room, and the time to verify.

use std::fs::{self, File};
use std::io::Write;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use peks_benches::generate::Generator;
use peks_benches::process::{self, Running, Server};
use peks_benches::{Bench, Figure, Number, medians, timed};
use peks_local::LocalStore;
use peks_store::Store;
use rustix::fs::{Advice, fadvise};

use crate::cli::{Peks, hits, store_size};

/// A day of chunks, at the default delay of ten seconds.
const CHUNKS_A_DAY: usize = 8640;
const LINES_A_CHUNK: usize = 3;

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    bench.attempt("a follower", follower);
    bench.attempt("a quiet device", quiet_day);
    bench.attempt("a busy device", busy_log);
    bench.note("The logs are generated. The first follower is the whole `peks`, read from disk as after a boot, and sends to a server. \
         The other stores are local.");
    Ok(())
}

fn follower(bench: &mut Bench) -> Result<()> {
    const IDLE: Duration = Duration::from_secs(20);
    let peks = Peks::new(bench, &[])?;
    let mut generator = Generator::default();
    let server = Server::start(bench.command("peks-server")?.arg("--data").arg(peks.path("data")))?;
    let path = peks.path("app.log");
    let place = ["--server", server.address()];
    let mut log = File::create(&path)?;
    let mut follow = peks.device(&place)?;
    // A program that has just been linked lies in large pages of the cache, which count whole.
    let program = File::open(follow.get_program())?;
    program.sync_all()?;
    fadvise(&program, 0, None, Advice::DontNeed)?;
    let sender = Running::start(follow.arg("--follow").arg(&path))?;
    log.write_all(
        (String::from_iter((0..100_000).map(|_| generator.log_line())) + "finale\n").as_bytes(),
    )?;
    let start = Instant::now();
    while hits(peks.owner("search").args(place).args(["--count", "finale"])).is_err() {
        ensure!(start.elapsed() < Duration::from_mins(1), "the last line is not found");
        sleep(Duration::from_millis(500));
    }
    let before = sender.processor_time()?;
    let (idle, ()) = timed(|| sleep(IDLE));
    let used = sender.processor_time()? - before;
    bench
        .add("`peks put --follow`, signing 100,000 lines", sender.resident()?)
        .limit(Figure::bytes(20 << 20));
    bench.add("its heap, when idle", sender.heap()?);
    bench
        .add("its processor time when idle", used.into())
        .against("the time idle", idle)
        .at_most(0.001);
    Ok(())
}

fn quiet_day(bench: &mut Bench) -> Result<()> {
    let peks = Peks::new(bench, &[])?;
    let [folder, path] = ["store", "quiet.log"].map(|name| peks.path(name));
    let mut log = File::create(&path)?;
    let mut follow = peks.device(&["--store".as_ref(), folder.as_os_str()])?;
    let follower = Running::start(follow.args(["--follow", "--max-delay", "1ms"]).arg(&path))?;
    let store = LocalStore::open(&folder)?;
    let inbox = store.inboxes()?[0];
    let mut generator = Generator::default();
    let chunks = bench.scaled(CHUNKS_A_DAY);
    for stored in 0..chunks as u64 {
        let lines = String::from_iter((0..LINES_A_CHUNK).map(|_| generator.log_line()));
        log.write_all(lines.as_bytes())?;
        let start = Instant::now();
        while store.summary(inbox)?.records <= stored {
            ensure!(start.elapsed() < Duration::from_mins(1), "the follower has stopped");
            sleep(Duration::from_millis(1));
        }
    }
    drop((follower, store));

    let text = Figure::bytes(log.metadata()?.len() as usize);
    let what = format!("a quiet device's day, in {} chunks", Number(chunks as f64));
    bench.add(what, store_size(&folder)?).against("its text", text);
    verify(bench, &peks, "that day")?;
    let time = process::time(peks.owner("tidy").arg("--store").arg(&folder))?;
    let what = format!("after `peks tidy`, which takes {time}");
    bench.add(what, store_size(&folder)?).against("its text", text).at_most(3.0);
    verify(bench, &peks, "the tidied day")
}

fn busy_log(bench: &mut Bench) -> Result<()> {
    let peks = Peks::new(bench, &[])?;
    let path = peks.path("busy.log");
    let mut generator = Generator::default();
    let lines = bench.scaled(1_000_000);
    fs::write(&path, String::from_iter((0..lines).map(|_| generator.log_line())))?;
    process::run(peks.device(&["--store".as_ref(), peks.path("store").as_os_str()])?.arg(&path))?;
    verify(bench, &peks, &format!("a log of {} lines", Number(lines as f64)))
}

fn verify(bench: &mut Bench, peks: &Peks, what: &str) -> Result<()> {
    let [store, out] = ["store", "out"].map(|name| peks.path(name));
    let [verify, export] = medians(3, || {
        let verify = process::time(peks.owner("verify").arg("--store").arg(&store))?;
        let export = process::time(peks.owner("export").arg("--store").arg(&store).arg(&out))?;
        fs::remove_dir_all(&out)?;
        Ok([verify, export])
    })?;
    bench
        .add(format!("`peks verify` of {what}"), verify)
        .against("`peks export`", export)
        .at_most(2.0);
    Ok(())
}
