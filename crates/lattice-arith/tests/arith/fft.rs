use std::f64::consts::PI;

use lattice_arith::fft;
use lattice_arith::stats::on_every_backend;

use crate::{digest, values};

fn polynomial(seed: u8, n: usize) -> Vec<f64> {
    values(seed, n, 2001).into_iter().map(|x| x as f64 - 1000.0).collect()
}

/// Applies an operation on every back end, which must agree to the bit.
fn apply(a: &[f64], operation: impl Fn(&mut [f64])) -> Vec<f64> {
    let bits = on_every_backend(|| {
        let mut a = a.to_vec();
        operation(&mut a);
        a.into_iter().map(f64::to_bits).collect::<Vec<_>>()
    });
    bits.into_iter().map(f64::from_bits).collect()
}

#[track_caller]
fn assert_close(a: &[f64], b: &[f64]) {
    let size = b.iter().fold(1.0, |size, x| x.abs().max(size));
    assert_eq!(a.len(), b.len());
    for (x, y) in a.iter().zip(b) {
        assert!((x - y).abs() <= size * 1e-14, "{x} is not {y}, at degree {}", a.len());
    }
}

fn schoolbook(a: &[f64], b: &[f64]) -> Vec<f64> {
    let n = a.len();
    let term = |k: usize, i: usize| a[i] * b[(n + k - i) % n] * if i > k { -1.0 } else { 1.0 };
    (0..n).map(|k| (0..n).map(|i| term(k, i)).sum()).collect()
}

#[test]
fn slot_k_is_the_value_at_root_4k_plus_1() {
    for n in (1..=9).map(|log| 1 << log) {
        let a = polynomial(1, n);
        let part = |k: usize, f: fn(f64) -> f64| -> f64 {
            (0..n).map(|j| a[j] * f(PI * ((4 * k + 1) * j % (2 * n)) as f64 / n as f64)).sum()
        };
        let parts =
            [f64::cos, f64::sin].map(|f| (0..n / 2).map(|k| part(k, f)).collect::<Vec<_>>());
        assert_close(&apply(&a, fft::forward), &parts.concat());
    }
}

#[test]
fn slotwise_operations_equal_schoolbook() {
    for n in (1..=11).map(|log| 1 << log) {
        let a = polynomial(2, n);
        let b = polynomial(3, n);
        let adjoint: Vec<_> = (0..n).map(|i| if i == 0 { b[0] } else { -b[n - i] }).collect();
        let product = schoolbook(&a, &b);
        let twisted = schoolbook(&a, &adjoint);
        let plus =
            |sign: f64, c: &[f64]| a.iter().zip(c).map(|(a, c)| a + sign * c).collect::<Vec<_>>();
        let x = &apply(&a, fft::forward);
        let y = &apply(&b, fft::forward);
        let result = |operation: &dyn Fn(&mut [f64])| apply(&apply(x, operation), fft::inverse);

        assert_close(&result(&|a| fft::add(a, y)), &plus(1.0, &b));
        assert_close(&result(&|a| fft::sub(a, y)), &plus(-1.0, &b));
        assert_close(&result(&|a| fft::scale(a, 3.0)), &plus(2.0, &a));
        assert_close(&result(&|a| fft::mul(a, y)), &product);
        assert_close(&result(&|a| fft::mul_adjoint(a, y)), &twisted);
        assert_close(&result(&|a| fft::mul_add(a, x, y)), &plus(1.0, &product));
        assert_close(&result(&|a| fft::mul_sub(a, x, y)), &plus(-1.0, &product));
        assert_close(&result(&|a| fft::mul_adjoint_add(a, x, y)), &plus(1.0, &twisted));
        assert_close(&apply(&apply(y, fft::adjoint), fft::inverse), &adjoint);

        let norm = &apply(y, |b| fft::mul_adjoint(b, y));
        assert_close(&apply(&apply(x, |a| fft::mul(a, norm)), |a| fft::div_real(a, norm)), x);
        let root = &apply(norm, fft::sqrt_real);
        assert_close(&apply(root, |r| fft::mul(r, root)), norm);
    }
}

#[test]
fn split_gives_the_even_and_odd_coefficients() {
    for n in (2..=13).map(|log| 1 << log) {
        let a = polynomial(4, n);
        let f = apply(&a, fft::forward);
        let halves = apply(&f, |out| {
            let (f0, f1) = out.split_at_mut(n / 2);
            fft::split(&f, f0, f1);
        });
        for (parity, half) in halves.chunks(n / 2).enumerate() {
            let expected: Vec<_> = a.iter().copied().skip(parity).step_by(2).collect();
            assert_close(&apply(half, fft::inverse), &expected);
        }
        assert_close(&apply(&a, |f| fft::merge(f, &halves[..n / 2], &halves[n / 2..])), &f);
    }
}

#[test]
fn results_are_pinned() {
    let result = apply(&polynomial(5, 2048), |a| {
        fft::forward(a);
        let mut f0 = [0.0; 1024];
        let mut f1 = [0.0; 1024];
        fft::split(a, &mut f0, &mut f1);
        let mut norm = f1;
        fft::mul_adjoint(&mut norm, &f1);
        fft::sqrt_real(&mut norm);
        fft::div_real(&mut f0, &norm);
        fft::mul(&mut f1, &f0);
        fft::merge(a, &f0, &f1);
        fft::inverse(a);
    });
    assert_eq!(digest(&result), "bba0c26abec901d0039a032f6f52f112");
}
