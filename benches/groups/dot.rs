//! Private scalar products beside Tables IV and VII of their paper.

use anyhow::{Result, ensure};
use peks_benches::{Bench, Figure, medians, rng, timed};
use rayon::ThreadPoolBuilder;
use scalar_product::insecure::*;
use scalar_product::{Protocol, Ring, Terms};

/// The length in the paper's Table IV.
const LEN: usize = 1 << 15;

/// Someone else's milliseconds for the three steps.
type Peer = (&'static str, [f64; 3]);

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    steps::<Ring>(bench, 101, ("C prototype", [0.85, 1.17, 0.04]))?;
    let paper = |millis| ("paper", millis);
    let [offer, answer] = steps::<Literal<SetI>>(bench, 7, paper([692.0, 2482.0, 21.0]))?;
    let both = Figure::bytes((offer.value() + answer.value()) as usize);
    bench.add("`set-1-literal`, both messages", both).against("paper", Figure::bytes(2_103_600));
    threaded(bench)?;
    steps::<Literal<SetII>>(bench, 7, paper([756.0, 3207.0, 9.0]))?;
    steps::<Literal<SetIII>>(bench, 7, paper([2456.0, 7146.0, 12.0]))?;
    steps::<Literal<SetIV>>(bench, 7, paper([4721.0, 16_972.0, 9.0]))?;
    steps::<Literal<SetV>>(bench, 7, paper([129_328.0, 206_741.0, 8.0]))?;

    total::<Literal<SetVI>>(bench)?;
    total::<Literal<Level80>>(bench)?;
    total::<Literal<Level112>>(bench)?;
    total::<Literal<Level128>>(bench)?;
    total::<Literal<Level192>>(bench)?;
    total::<Literal<Level256>>(bench)?;
    total::<SetI>(bench)?;
    bench.note(
        "Vectors have 32,768 entries, and one thread works, unless a row says otherwise. The \
         paper's times are for Java on \
         a 1.7 GHz Core i5. The C prototype also ran on another machine, with its public \
         polynomials already in memory; our times include expanding them, or the matrix, for each party.",
    );
    Ok(())
}

/// Returns the sizes of offer and answer.
fn steps<P: Protocol>(
    bench: &mut Bench,
    rounds: usize,
    (peer, millis): Peer,
) -> Result<[Figure; 2]> {
    let name = P::INFO.name;
    let [steps @ .., all, offer, answer] = medians(rounds, || exchange::<P>(LEN, 1))?;
    for ((step, time), millis) in ["offer", "answer", "result"].iter().zip(steps).zip(millis) {
        bench.add(format!("`{name}` {step}"), time).against(peer, Figure::millis(millis));
    }
    let theirs = Figure::millis(millis.iter().sum());
    bench.add(format!("`{name}`, all steps"), all).against(peer, theirs);
    bench.add(format!("`{name}` offer's size"), offer);
    bench.add(format!("`{name}` answer's size"), answer);
    Ok([offer, answer])
}

/// The paper's run on four threads, here on as many as there are cores.
fn threaded(bench: &mut Bench) -> Result<()> {
    let threads = rayon::current_num_threads();
    let [one, all] = medians(7, || {
        let all_steps =
            |threads| exchange::<Literal<SetI>>(LEN, threads).map(|[.., all, _, _]| all);
        Ok([all_steps(1)?, all_steps(threads)?])
    })?;
    let what = format!("`set-1-literal`, all steps, {threads} threads");
    bench.add(&what, all).against("one thread", one);
    bench.add(what, all).against("paper, 4 threads", Figure::millis(1200.0));
    Ok(())
}

/// For the sets that the paper gives no time for, at their full length.
fn total<P: Protocol>(bench: &mut Bench) -> Result<()> {
    let name = P::INFO.name;
    let len = P::MAX_LEN;
    let [.., all, _, answer] = medians(3, || exchange::<P>(len, 1))?;
    bench.add(format!("`{name}`, all steps, {len} entries"), all);
    bench.add(format!("`{name}` answer's size"), answer);
    Ok(())
}

/// The time of each step and of all three, then the sizes of offer and answer.
fn exchange<P: Protocol>(len: usize, threads: usize) -> Result<[Figure; 6]> {
    ThreadPoolBuilder::new().num_threads(threads).build()?.install(|| exchange_in_pool::<P>(len))
}

fn exchange_in_pool<P: Protocol>(len: usize) -> Result<[Figure; 6]> {
    let rng = &mut rng();
    let terms = Terms::<P>::widest(len)?;
    let [x, y] =
        [2, 3].map(|period| (0..len).map(|i| i32::from(i % period == 0)).collect::<Vec<_>>());
    let (first, offered) = timed(|| terms.offer(&x, rng));
    let (state, offer) = offered?;
    let (second, answer) = timed(|| offer.answer(&y, rng));
    let answer = answer?;
    let (third, product) = timed(|| state.result(&answer));
    ensure!(product? == len.div_ceil(6) as i64, "{} gives a wrong product", P::INFO.name);
    let all = Figure::seconds(first.value() + second.value() + third.value());
    let [offer, answer] =
        [offer.to_bytes(), answer.to_bytes()].map(|sent| Figure::bytes(sent.len()));
    Ok([first, second, third, all, offer, answer])
}
