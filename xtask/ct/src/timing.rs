//! The test of Reparaz, Balasch and Verbauwhede, "Dude, is my code constant time?", on the back end
//! that this processor chooses.
//!
//! An operation runs many times. A coin decides for each run whether one secret has a fixed value or
//! a random one, and all other inputs are random. The two classes must take the same time.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use lattice_arith::{Coins, backend};

use crate::subject::{Inputs, Keys, Operation, Secret, Subject, work};
use crate::welch::{Gap, Timing, clearest_gap};
use crate::{kernels, schemes};

/// The method's own threshold. Chance alone gives about 4.5 now and then, over so many tests.
const LEAK: f64 = 10.0;
/// The fixed message is all zeros, and some processors work on zeros a trifle faster, whatever the
/// code. A gap under this many nanoseconds, less than one mispredicted branch, is shown but passes.
const TRIFLE: f64 = 3.0;
/// KeyGen is slow, so the random keys are drawn from this many.
const KEYS: usize = 16;
/// However slow an operation is, it runs this often.
const FEWEST_RUNS: usize = 200;

pub(crate) fn run(each: Duration) -> Result<()> {
    let backend = backend::current();
    let coins = &mut Coins::new(&[4; 32]);
    println!("Back end {backend}. A gap of {TRIFLE} ns or more with a t above {LEAK} is a leak.");
    ensure!(!test(&planted(), each, coins)?.is_empty(), "this machine is too noisy to see a leak");

    let mut leaks = Vec::new();
    for subject in [kernels::all()].into_iter().chain(schemes::all()) {
        leaks.extend(test(&subject, each, coins)?);
    }
    ensure!(leaks.is_empty(), "the time depends on a secret in {}", leaks.join(", "));
    println!("No leak was seen on {backend}, but for the planted one.");
    Ok(())
}

/// Returns the names of the operations that leak.
fn test(subject: &Subject, each: Duration, coins: &mut Coins) -> Result<Vec<String>> {
    let keys: Vec<_> = (0..KEYS).map(|_| (subject.keygen)(coins)).collect();
    let mut leaks = Vec::new();
    for operation in &subject.operations {
        for &secret in operation.timed {
            let start = Instant::now();
            let mut timings = Vec::new();
            while start.elapsed() < each || timings.len() < FEWEST_RUNS {
                timings.push(time_once(operation, &keys, secret, coins)?);
            }
            let Gap { size, t } = clearest_gap(&mut timings);
            let nanoseconds = size * 1e9;
            let what = format!("{} {}, by its {secret:?}", subject.name, operation.name);
            let median = Duration::from_secs_f64(timings[timings.len() / 2].1);
            let runs = timings.len();
            println!(
                "{what:46} {runs:8} runs of {median:7.1?}, gap {nanoseconds:7.1} ns, t {t:.1}"
            );
            leaks.extend((t > LEAK && nanoseconds >= TRIFLE).then_some(what));
        }
    }
    Ok(leaks)
}

fn time_once(
    operation: &Operation,
    keys: &[Keys],
    secret: Secret,
    coins: &mut Coins,
) -> Result<Timing> {
    let mut choices = [0; 2];
    coins.fill(&mut choices);
    let is_fixed = choices[0] & 1 == 1;
    // A mask, since a branch on the class would leave its trace in the predictor.
    let kept = |of: Secret| u8::from(is_fixed & (secret == of)).wrapping_sub(1);
    let mut draw = |of: Secret| {
        let mut bytes = [0; 32];
        coins.fill(&mut bytes);
        bytes.map(|byte| byte & kept(of))
    };
    // Every key is copied, so that the fixed one is no warmer in the cache than the others.
    let mut keys = keys.to_vec();
    let keys = keys.swap_remove(usize::from(choices[1] & kept(Secret::Key)) % KEYS);
    let inputs = Inputs { keys, message: draw(Secret::Message), coins: draw(Secret::Coins) };

    let work = (operation.prepare)(&inputs)?;
    let start = Instant::now();
    let result = black_box(work());
    let time = start.elapsed();
    result.map(|_| (is_fixed, time.as_secs_f64()))
}

/// A comparison of 32 bytes that stops at the first difference, which the test must catch.
fn planted() -> Subject {
    let compare = |inputs: &Inputs| {
        let message = inputs.message;
        work(move || Ok(vec![message.iter().all(|&byte| black_box(byte) == 0).into()]))
    };
    let timed = &[Secret::Message];
    Subject {
        name: "planted",
        keygen: |_| Keys::default(),
        hides_public_key: false,
        operations: vec![Operation { name: "comparison", prepare: compare, result: timed, timed }],
    }
}
