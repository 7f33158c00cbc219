//! An inbox of random mails at a server, and the answers that its index must give.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use rand_chacha::ChaCha8Rng;
use rand_core::{Rng, SeedableRng};

use crate::desk::{Desk, Outcome, mail};

/// It needs the index's dictionary, postings and positions, and its text for the snippets.
pub(crate) const SEARCH: &str = "peks search 'heron OR \"grey stork\" OR egre*'";
/// What each mail ends with, in turn, and whether [`SEARCH`] finds that.
const ENDINGS: [(&str, bool); 4] =
    [("heron", true), ("grey stork", true), ("stork grey", false), ("egrets", true)];
/// Enough for an index to have files beside its manifest, which holds those of up to 8 kB.
const MAILS: usize = 32;
const WORDS_A_MAIL: usize = 200;
/// So many letters are in no ciphertext by chance.
const WORD_LEN: usize = 8;

pub(crate) struct Corpus {
    pub(crate) desk: Desk,
    pub(crate) rng: ChaCha8Rng,
    /// The random words of all mails, deleted or not.
    words: HashSet<String>,
    /// By the subject of each mail in the inbox, whether [`SEARCH`] finds it.
    is_hit: BTreeMap<String, bool>,
    written: usize,
}

impl Corpus {
    pub(crate) fn new(seed: u64) -> Self {
        let mut corpus = Self {
            desk: Desk::served(),
            rng: ChaCha8Rng::seed_from_u64(seed),
            words: HashSet::new(),
            is_hit: BTreeMap::new(),
            written: 0,
        };
        corpus.put(MAILS);
        corpus
    }

    pub(crate) fn put(&mut self, mails: usize) {
        let folder = format!("in/{}", self.written);
        for _ in 0..mails {
            let subject = format!("no{}", self.written);
            let (ending, is_hit) = ENDINGS[self.written % ENDINGS.len()];
            let words: Vec<_> = (0..WORDS_A_MAIL).map(|_| self.random_word()).collect();
            let body = format!("{} {ending}", words.join(" "));
            self.desk.write(&format!("{folder}/{subject}"), mail(&subject, 3, &body));
            self.words.extend(words);
            self.is_hit.insert(subject, is_hit);
            self.written += 1;
        }
        self.desk.ok(&format!("peks put {folder}"));
    }

    fn random_word(&mut self) -> String {
        (0..WORD_LEN).map(|_| char::from(b'a' + (self.rng.next_u32() % 26) as u8)).collect()
    }

    /// Takes some mails for deleted, and gives their subjects.
    pub(crate) fn forget(&mut self, mails: usize) -> Vec<String> {
        (0..mails).map(|_| self.is_hit.pop_first().unwrap().0).collect()
    }

    /// The subjects that [`SEARCH`] must find.
    pub(crate) fn hits(&self) -> BTreeSet<String> {
        let hits = self.is_hit.iter().filter(|(_, is_hit)| **is_hit);
        hits.map(|(subject, _)| subject.clone()).collect()
    }

    /// Searches, expects the right answer, and gives what was said beside it.
    #[track_caller]
    pub(crate) fn check(&self) -> String {
        let outcome = self.desk.ok(SEARCH);
        assert_eq!(subjects(&outcome), self.hits(), "{}", outcome.err);
        outcome.err
    }

    /// The index's files that hold anything: its manifest, and then the others, largest first.
    pub(crate) fn index_files(&self) -> Vec<PathBuf> {
        let mut files = files_under(&self.desk.path("home/.local/share/peks/indexes"));
        files.retain(|file| len(file) > 0);
        files.sort_by_key(|file| (!file.ends_with("manifest"), std::cmp::Reverse(len(file))));
        files
    }

    /// Expects no word of any mail in the home folder, which has the state, nor in `TMPDIR`.
    #[track_caller]
    pub(crate) fn assert_no_word_on_device(&self) {
        for file in ["home", "tmp"].iter().flat_map(|name| files_under(&self.desk.path(name))) {
            let bytes = fs::read(&file).unwrap();
            let runs = bytes.split(|byte| !byte.is_ascii_lowercase());
            for letters in runs.flat_map(|run| run.windows(WORD_LEN)) {
                let word = str::from_utf8(letters).unwrap();
                assert!(!self.words.contains(word), "{} holds {word}", file.display());
            }
        }
    }
}

/// The subjects in the rows that [`SEARCH`] has printed, of which none may come twice.
#[track_caller]
pub(crate) fn subjects(outcome: &Outcome) -> BTreeSet<String> {
    let subject = |row: &str| row.split_whitespace().nth(4).unwrap().to_owned();
    let subjects: BTreeSet<_> = outcome.out.lines().map(subject).collect();
    assert_eq!(subjects.len(), outcome.out.lines().count(), "{}", outcome.out);
    subjects
}

pub(crate) fn len(file: &Path) -> u64 {
    file.metadata().unwrap().len()
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() { files.extend(files_under(&path)) } else { files.push(path) }
    }
    files
}
