//! Mail: one hit however often it is found, in the folders and with the flags that it has now.

mod bridge;
mod copies;
mod fields;
mod folders;
mod source;
mod wire;

use std::fs;
use std::path::Path;

use peks::*;

use crate::world::World;

/// A mail that its subject finds and names.
fn letter(name: &str) -> String {
    format!(
        "From: Ann <ann@example.org>\nTo: owner@example.org\nSubject: {name}\n\
         Date: Tue, 3 Mar 2026 12:00:00 +0000\nMessage-ID: <{name}@example.org>\n\nAll is well.\n"
    )
}

impl World {
    fn maildir(&self, path: &str) {
        for part in ["cur", "new", "tmp"] {
            fs::create_dir_all(self.input(path).join(part)).unwrap();
        }
    }

    /// Writes the [`letter`] whose name begins the file's, as in `Mail/.Sent/cur/otter:2,S`.
    fn deliver(&self, paths: &[&str]) {
        for path in paths {
            let [file, _, maildir] = path.rsplitn(3, '/').collect::<Vec<_>>()[..] else { panic!() };
            self.maildir(maildir);
            self.write(path, letter(file.split(':').next().unwrap()));
        }
    }

    fn put_by(&self, sender: &Sender, path: &str) -> Report {
        let report = sender.put_paths(&[self.input(path)], &PutOptions::default(), |_| {}).unwrap();
        assert!(report.failures.is_empty(), "{:?}", report.failures);
        report
    }

    fn put_one(&self, path: &str) -> Report {
        self.put_by(&self.sender, path)
    }

    /// A sender to its inbox with a state of its own.
    fn device(&self, name: &str) -> Sender {
        let sender = Sender::new(&self.place, crate::world::key().public_key().unwrap()).unwrap();
        sender.with_state(&self.path(name)).unwrap()
    }

    /// The subjects of a query's hits, in order. Trapdoors, an index that has seen each step, and
    /// counting must all agree on them.
    #[track_caller]
    fn subjects(&self, query: &str) -> String {
        let query = Query::parse(query).unwrap();
        self.owner.update_index().unwrap();
        let [by_test, by_index] = [Route::Trapdoors, Route::Private].map(|route| {
            let owner = self.owner.with_route(route);
            let mut options = SearchOptions::default();
            options.text = true;
            let found = owner.search_with(&query, &options).unwrap().all().unwrap();
            assert!(found.unreadable.is_empty() && found.damaged.is_empty(), "{found:?}");
            assert_eq!(owner.count(&query, &options).unwrap().hits, found.hits.len() as u64);
            let mut hits: Vec<_> =
                found.hits.iter().map(|hit| (name_of(&hit.record), hit.record.id())).collect();
            hits.sort();
            hits
        });
        assert_eq!(by_test, by_index);
        by_test.into_iter().map(|(name, _)| name).collect::<Vec<_>>().join(" ")
    }

    /// Each place of each mail, as `otter@Sent[seen]`, the same by both ways.
    #[track_caller]
    fn filing(&self) -> String {
        self.owner.update_index().unwrap();
        let [by_test, by_index] = [Route::Trapdoors, Route::Private]
            .map(|route| filing_of(&self.owner.with_route(route)));
        assert_eq!(by_test, by_index);
        by_test
    }

    fn tag(&self, query: &str, changes: &[(&str, bool)]) -> usize {
        let files =
            self.owner.files_matching(&Query::parse(query).unwrap(), &SearchOptions::default());
        let changes: Vec<_> = changes
            .iter()
            .map(|&(name, is_set)| (Flag::from_name(name).unwrap().0, is_set))
            .collect();
        self.owner.tag(&files.unwrap().files, &changes).unwrap()
    }

    /// How many documents and notes the store has, and the bytes of those notes.
    fn holdings(&self) -> (u64, usize, usize) {
        let store = self.store();
        let inbox = self.owner.key().inbox();
        let pages = store.search(peks_store::Search::notes(inbox)).unwrap();
        let notes: Vec<_> = pages
            .flat_map(|page| page.unwrap().hits)
            .map(|note| note.envelope.encoded_len())
            .collect();
        (store.summary(inbox).unwrap().records, notes.len(), notes.iter().sum())
    }
}

fn name_of(record: &Record) -> String {
    let file_name =
        || Path::new(&record.description().name).file_name().unwrap().display().to_string();
    record.facts().subject.clone().unwrap_or_else(file_name)
}

fn filing_of(owner: &Owner) -> String {
    let mut places = Vec::new();
    for file in owner.files().unwrap().files {
        for (folder, flags) in &file.state().unwrap().folders {
            let flags: Vec<_> = flags.iter().map(Flag::to_string).collect();
            places.push(
                format!("{}@{folder}[{}]", name_of(file.first()), flags.join(","))
                    .replace("[]", ""),
            );
        }
    }
    places.sort();
    places.join(" ")
}
