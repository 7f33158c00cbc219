//! The index, the server's Test and a naive search of the plaintext agree, for random queries on an
//! inbox with a random history.

mod history;
mod model;
mod query;

use std::sync::Arc;

use peks::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};

use self::history::{History, step};
use self::model::{Model, Part};
use self::query::{Expr, expr};
use crate::world::{keeping_state, key};

/// A query, and the step from which it looks.
struct Question<'a> {
    expr: &'a Expr,
    query: Query,
    first_step: usize,
    options: SearchOptions,
    newest: usize,
}

/// A hit as the model knows it: a name, and for a line its number and text.
type Plain = (String, Option<(u64, String)>);

fn plain(hit: &Hit) -> Plain {
    (hit.record.description().name.clone(), hit.line.map(|line| (line, hit.text.clone())))
}

fn expected((name, part): &(&str, &Part)) -> Plain {
    (
        name.to_string(),
        part.line.map(|line| (line, part.text.trim_end_matches(['\r', '\n']).into())),
    )
}

/// Checks one way of searching against the model, and describes all that it has shown.
fn check_hits(
    owner: &Owner,
    model: &Model,
    asked: &Question,
) -> Result<Vec<String>, TestCaseError> {
    let mut hits = model.hits(asked.expr, asked.first_step);
    let search = |text, best| {
        let mut options = asked.options.clone();
        options.text = text;
        options.best = best;
        let found = owner.search_with(&asked.query, &options).unwrap().all().unwrap();
        assert!(found.unreadable.is_empty() && found.damaged.is_empty(), "{found:?}");
        found.hits
    };
    let with_text = search(true, None);
    for found in [&with_text, &search(false, None)] {
        prop_assert_eq!(
            Vec::from_iter(found.iter().map(plain)),
            Vec::from_iter(hits.iter().map(expected))
        );
    }
    prop_assert_eq!(owner.count(&asked.query, &asked.options).unwrap().hits, hits.len() as u64);

    let mut best = BestHits::new(asked.newest);
    best.add(search(true, Some(Best::Newest(asked.newest))));
    let newest = best.into_sorted();
    // Everything is dated noon. The sort is stable, so within a day the later stored is the newer.
    hits.sort_by_key(|(_, part)| part.day);
    prop_assert_eq!(
        sorted(newest.iter().map(plain)),
        sorted(hits.iter().rev().take(asked.newest).map(expected))
    );

    let describe = |hit: &Hit| format!("{hit:?} {:?}", hit.record.arrived());
    Ok(with_text.iter().chain(&newest).map(describe).collect())
}

/// Checks a listing against the model's files, and gives its ids in order.
fn check_files<'a>(
    owner: &Owner,
    listing: Files,
    files: impl Iterator<Item = &'a model::File>,
) -> Result<Vec<RecordId>, TestCaseError> {
    prop_assert!(listing.unreadable.is_empty() && listing.damaged.is_empty());
    let read = |file: &File| {
        let mut bytes = Vec::new();
        owner.read(file, &mut bytes).unwrap();
        (file.first().description().name.clone(), blake3::hash(&bytes).to_string())
    };
    prop_assert_eq!(
        sorted(listing.files.iter().map(read)),
        sorted(files.map(|file| (file.name.clone(), blake3::hash(&file.bytes()).to_string())))
    );
    Ok(listing.files.iter().map(File::id).collect())
}

fn check_question(owners: [&Owner; 2], model: &Model, asked: &Question) -> TestCaseResult {
    let [tested, indexed] = owners.map(|owner| check_hits(owner, model, asked));
    prop_assert_eq!(tested?, indexed?);

    let [tested, indexed] = owners.map(|owner| {
        let has_hit = |file: &&model::File| file.hits(asked.expr, asked.first_step).count() > 0;
        let listing = owner.files_to_export(&asked.query, &asked.options).unwrap();
        check_files(owner, listing, model.0.iter().filter(has_hit))
    });
    prop_assert_eq!(tested?, indexed?);
    Ok(())
}

fn check_listings(owners: [&Owner; 2], history: &History, since: Index) -> TestCaseResult {
    let files = &history.model.0;
    let [tested, indexed] =
        owners.map(|owner| check_files(owner, owner.files().unwrap(), files.iter()));
    prop_assert_eq!(tested?, indexed?);

    let first_step = since.index(history.moments.len());
    let [tested, indexed] = owners.map(|owner| {
        let is_new = |file: &&model::File| file.parts.iter().any(|part| part.step >= first_step);
        let listing = owner.files_since(history.moments[first_step]).unwrap();
        check_files(owner, listing, files.iter().filter(is_new))
    });
    prop_assert_eq!(tested?, indexed?);
    Ok(())
}

fn sorted<T: Ord>(values: impl Iterator<Item = T>) -> Vec<T> {
    let mut values: Vec<_> = values.collect();
    values.sort();
    values
}

#[test]
fn encrypted_search_equals_plaintext_search() {
    let config =
        Config { cases: 3, rng_seed: RngSeed::Fixed(1), max_shrink_iters: 0, ..Config::default() };
    let question = (expr(), prop::option::weighted(0.25, any::<Index>()), 0..5_usize);
    let round = (vec(step(), 1..10), vec(question, 4), any::<Index>());
    let outcome = TestRunner::new(config).run(&vec(round, 8), |rounds| {
        let mut history = History::new();
        let state = tempfile::tempdir().unwrap();
        for (steps, questions, listed_since) in rounds {
            steps.into_iter().for_each(|step| history.apply(step));
            // To this owner the store is a stranger's, and a restored one is the same store.
            let options = keeping_state(state.path(), Route::Private);
            let indexed = Owner::over(Arc::new(history.world.store()), key(), options);
            let owners = [&history.world.owner, &indexed];
            check_listings(owners, &history, listed_since)?;
            for (expr, since, newest) in &questions {
                let first_step = since.map(|since| since.index(history.moments.len()));
                let mut options = SearchOptions::default();
                options.scan = true;
                options.since = first_step.map(|step| history.moments[step]);
                let query = Query::parse(&expr.text()).unwrap();
                let first_step = first_step.unwrap_or(0);
                let asked = Question { expr, query, first_step, options, newest: *newest };
                check_question(owners, &history.model, &asked)
                    .map_err(|error| TestCaseError::fail(format!("{}: {error}", expr.text())))?;
            }
        }
        Ok(())
    });
    outcome.unwrap();
}
