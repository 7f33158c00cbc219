//! The vector kernels by themselves. A whole operation takes so long that it could hide a small leak
//! of theirs from a timing test.

use lattice_arith::sample::{NarrowGaussian, TableGaussian};
use lattice_arith::scan::Window;
use lattice_arith::{Ring, fft, rlwe};

use crate::subject::Secret::{Coins, Message};
use crate::subject::{Inputs, Keys, Operation, Subject, work};

const N: usize = 2048;
static RING: Ring = Ring::new(N, 1_073_692_673, 42_341);

pub(crate) fn all() -> Subject {
    let product = |inputs: &Inputs| {
        let mut a = residues(inputs);
        let b = a.clone();
        work(move || {
            RING.forward(&mut a);
            RING.modulus().mul(&mut a, &b);
            RING.inverse(&mut a);
            RING.modulus().quantize(&mut a, 8);
            Ok(vec![a[0] as u8])
        })
    };
    let wide_product = |inputs: &Inputs| {
        let mut a: Vec<u64> = inputs.repeated(rlwe::DEGREE).iter().map(|&x| x.into()).collect();
        let b = a.clone();
        work(move || {
            rlwe::RING.forward(&mut a);
            rlwe::RING.modulus().mul(&mut a, &b);
            rlwe::RING.inverse(&mut a);
            Ok(vec![a[0] as u8])
        })
    };
    let window = |inputs: &Inputs| {
        let a = residues(inputs);
        work(move || Ok(vec![Window::new(&RING, &a).of(&a)[0] as u8]))
    };
    let real_product = |inputs: &Inputs| {
        let mut a = reals(inputs);
        let b = a.clone();
        work(move || {
            fft::forward(&mut a);
            fft::mul(&mut a, &b);
            fft::inverse(&mut a);
            Ok(a[0].to_le_bytes().to_vec())
        })
    };
    let narrow = |inputs: &Inputs| {
        static SAMPLER: NarrowGaussian = NarrowGaussian::new(1.0765);
        let centres = reals(inputs);
        let mut coins = inputs.coins();
        let mut samples = vec![0; N];
        work(move || {
            SAMPLER.fill(&mut coins, &centres, &mut samples);
            Ok(vec![samples[0] as u8])
        })
    };
    let table = |inputs: &Inputs| {
        static SAMPLER: TableGaussian = TableGaussian::new(6.0);
        let mut coins = inputs.coins();
        let mut samples = vec![0; N];
        work(move || {
            SAMPLER.fill(&mut coins, &mut samples);
            Ok(vec![samples[0] as u8])
        })
    };
    let on_message =
        |name, prepare| Operation { name, prepare, result: &[Message], timed: &[Message] };
    let both = &[Message, Coins];
    Subject {
        name: "kernels",
        keygen: |_| Keys::default(),
        hides_public_key: false,
        operations: vec![
            on_message("NTT of 32 bits", product),
            on_message("NTT of 64 bits", wide_product),
            on_message("window", window),
            on_message("FFT", real_product),
            Operation { name: "NarrowGaussian", prepare: narrow, result: both, timed: both },
            Operation { name: "TableGaussian", prepare: table, result: &[Coins], timed: &[Coins] },
        ],
    }
}

fn residues(inputs: &Inputs) -> Vec<u32> {
    inputs.repeated(N).iter().map(|&byte| u32::from(byte) * 0x0020_4081).collect()
}

fn reals(inputs: &Inputs) -> Vec<f64> {
    inputs.repeated(N).iter().map(|&byte| f64::from(byte) * 0.37).collect()
}
