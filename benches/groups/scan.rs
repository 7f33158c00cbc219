//! The scan, through a real store and with its checksum, beside a plain read of the same bytes.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use memmap2::Mmap;
use peks_benches::{Bench, Figure, files, machine, medians, size, timed};
use peks_local::LocalStore;
use peks_record::{RecordId, SecretKey, Suite, os_rng};
use peks_store::{Condition, IfDeleted, Search, Store};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use rustix::fs::{Advice, fadvise};
use tempfile::TempDir;

/// One record in this many is a hit.
const HIT_PERIOD: usize = 120;
const WORDS: [&str; 4] = ["urgent", "absent", "missing", "lacking"];
/// The page cache that the scan from disk may use.
const ALLOWED: usize = 96 << 20;

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    let cache = machine::last_level_cache().context("the size of the cache is unknown")?;
    let inbox = Inbox::new(bench, "bundle", 160, (4 * cache).max(512 << 20))?;
    let scanned = size(&inbox.segments)?;
    bench.note(format!("The `bundle` store holds {scanned} of ciphertexts, 160 keywords a mail."));
    // Pages that are mapped cannot be evicted, so the store keeps its maps only after these.
    bench.attempt("scan from disk", |bench| from_disk(bench, &inbox));
    let first = inbox.time(bench, 1, 1)?;
    let inbox = inbox.kept();
    in_memory(bench, &inbox, first)?;
    drop(inbox);

    let inbox = Inbox::new(bench, "ntru-1024", 16, (4 * cache).max(256 << 20))?.kept();
    let ours = inbox.time(bench, 1, 1)?.per(inbox.pairs);
    let pairing = bench.pairing_test();
    bench.add("`ntru-1024` scan, a pair", ours).against("pairing Test", pairing).faster(1000.0);
    Ok(())
}

fn in_memory(bench: &mut Bench, inbox: &Inbox, first: Figure) -> Result<()> {
    let maps = inbox.segments.iter().map(map).collect::<io::Result<Vec<_>>>()?;
    let pieces: Vec<&[u8]> = maps.iter().flat_map(|map| map.chunks(1 << 20)).collect();
    let mut beside_a_read = |what: &str, threads: usize| -> Result<Figure> {
        let pool = ThreadPoolBuilder::new().num_threads(threads).build()?;
        let read_all = || pieces.par_iter().map(|piece| read(piece)).reduce(|| 0, |a, b| a ^ b);
        // They take turns, since a shared machine's memory is faster in some seconds than in others.
        let [ours, peer] = medians(5, || {
            let ours = inbox.time(bench, threads, 1)?;
            Ok([ours, bench.time(&format!("read on {threads}"), || pool.install(read_all))])
        })?;
        bench.add(what, ours).against("plain read", peer).rate(0.8);
        Ok(ours)
    };
    let one = beside_a_read("scan, one thread", 1)?;
    beside_a_read("scan, all threads", rayon::current_num_threads())?;
    bench.add("scan, one thread, mapping the files anew", first).against("maps kept", one);

    let pairing = bench.pairing_test();
    let row = bench.add("scan, a keyword-mail pair", one.per(inbox.pairs));
    row.against("pairing Test", pairing).faster(100_000.0);
    let [four, one] = medians(5, || Ok([inbox.time(bench, 1, 4)?, inbox.time(bench, 1, 1)?]))?;
    bench.add("an `OR` of four words", four).against("one word", one).at_most(1.8);
    Ok(())
}

fn from_disk(bench: &mut Bench, inbox: &Inbox) -> Result<()> {
    let search = inbox.search(1)?;
    let mut buffer = vec![0; 1 << 20];
    let [ours, first_hit, peer] = medians(5, || {
        let mut ration = Ration::start(inbox)?;
        let mut first_hit = None;
        let start = Instant::now();
        for page in inbox.store.search(search.clone())? {
            if !page?.hits.is_empty() {
                first_hit.get_or_insert_with(|| start.elapsed());
            }
            ration.evict()?;
        }
        let ours = start.elapsed().into();
        ration.finish()?;

        let mut ration = Ration::start(inbox)?;
        let (peer, result) = timed(|| {
            inbox.segments.iter().try_for_each(|segment| {
                let mut file = File::open(segment)?;
                while file.read(&mut buffer)? > 0 {}
                ration.evict()
            })
        });
        result?;
        ration.finish()?;
        Ok([ours, first_hit.context("the scan found nothing")?.into(), peer])
    })?;
    let what = format!("scan from disk, in {} of page cache", Figure::bytes(ALLOWED));
    bench.add(what, ours).against("plain read", peer).rate(0.8);
    bench.add(format!("its first hit, at mail {HIT_PERIOD}"), first_hit);
    Ok(())
}

/// A store with one inbox of made-up records.
struct Inbox {
    store: LocalStore,
    key: SecretKey,
    records: usize,
    pairs: usize,
    /// The files that a scan reads.
    segments: Vec<PathBuf>,
    folder: TempDir,
}

impl Inbox {
    /// Stores records of that many keywords each, until their ciphertexts take `len` bytes.
    fn new(bench: &Bench, suite: &str, keywords: usize, len: usize) -> Result<Self> {
        let suite: Suite = suite.parse()?;
        let key = SecretKey::generate(suite, &mut peks_benches::rng())?;
        let public = key.public_key()?;
        let seal = |number: &usize| {
            let rng = &mut os_rng();
            let first = if (number + 1).is_multiple_of(HIT_PERIOD) { WORDS[0] } else { "routine" };
            let words = (1..keywords).map(|word| word.to_string()).chain([first.to_owned()]);
            public.seal(RecordId::random(rng), rng, Vec::new())?.finish(b"", words, rng)
        };
        let folder = bench.folder()?;
        let store = LocalStore::open(&folder)?;
        let records = bench.scaled(len).div_ceil(suite.ciphertext_len(keywords));
        for batch in Vec::from_iter(0..records).chunks(1000) {
            let sealed = batch.par_iter().map(seal).collect::<Result<Vec<_>, _>>()?;
            store.put(&mut &sealed.concat()[..], IfDeleted::Skip)?;
        }

        let mut segments = files(folder.path())?;
        segments.retain(|path| path.extension().is_some_and(|extension| extension == "keywords"));
        let share = size(&segments)?.per(records * suite.ciphertext_len(keywords)).value();
        ensure!((1.0..1.01).contains(&share), "the segments do not hold just the ciphertexts");
        Ok(Self { store, key, records, pairs: records * keywords, segments, folder })
    }

    /// As a server has it.
    fn kept(self) -> Self {
        Self { store: self.store.keep_mapped(), ..self }
    }

    /// The `OR` of the first few of [`WORDS`].
    fn search(&self, words: u8) -> Result<Search> {
        let trapdoor = |i| self.key.trapdoor(WORDS[usize::from(i)].as_bytes(), None, &mut os_rng());
        let trapdoors = (0..words).map(trapdoor).collect::<Result<_, _>>()?;
        let condition = Condition::Any((0..words).map(Condition::Keyword).collect());
        Ok(Search::new(self.key.inbox(), condition, vec![trapdoors]))
    }

    /// The time of a whole search, from its trapdoors to the envelopes of its hits.
    fn time(&self, bench: &mut Bench, threads: usize, words: u8) -> Result<Figure> {
        let search = self.search(words)?;
        let pool = ThreadPoolBuilder::new().num_threads(threads).build()?;
        let count = || -> Result<usize> {
            self.store.search(search.clone())?.map(|page| Ok(page?.hits.len())).sum()
        };
        ensure!(count()? == self.records / HIT_PERIOD, "the scan finds the wrong number of hits");
        let name = format!("{} scan of {words} on {threads}", self.key.suite());
        Ok(bench.time(&name, || pool.install(count)))
    }
}

/// Holds a reader of the store to [`ALLOWED`] bytes of page cache, as a memory limit would, but
/// without privileges: it evicts the store after each step, and checks what a step took from disk.
struct Ration {
    files: Vec<File>,
    start: usize,
    last: usize,
    len: Figure,
}

impl Ration {
    fn start(inbox: &Inbox) -> Result<Self> {
        let files = files(inbox.folder.path())?;
        // Closing a second handle on the catalogue would drop this process's locks on it.
        let segments = files.iter().filter(|path| path.parent() == inbox.segments[0].parent());
        let files = segments.map(File::open).collect::<io::Result<_>>()?;
        let start = read_from_disk()?;
        let mut ration = Self { files, start, last: start, len: size(&inbox.segments)? };
        ration.evict()?;
        Ok(ration)
    }

    fn evict(&mut self) -> Result<()> {
        let now = read_from_disk()?;
        ensure!(now - self.last <= ALLOWED, "one step read {}", Figure::bytes(now - self.last));
        self.last = now;
        Ok(self.files.iter().try_for_each(|file| fadvise(file, 0, None, Advice::DontNeed))?)
    }

    fn finish(self) -> Result<()> {
        let share = (self.last - self.start) as f64 / self.len.value();
        ensure!(share > 0.99, "the store stays cached, so this file system cannot show it");
        Ok(())
    }
}

fn read_from_disk() -> Result<usize> {
    Ok(machine::field("/proc/self/io", "read_bytes").context("no I/O accounting")?.parse()?)
}

#[allow(unsafe_code)]
fn map(path: &PathBuf) -> io::Result<Mmap> {
    // SAFETY: the file is in this run's private folder, and nothing writes to its store any more.
    unsafe { Mmap::map(&File::open(path)?) }
}

/// Reads every byte, with the processor's widest vectors.
fn read(bytes: &[u8]) -> u64 {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || bytes.as_chunks().0.iter().fold(0, |sum, word| sum ^ u64::from_ne_bytes(*word)),
    )
}
