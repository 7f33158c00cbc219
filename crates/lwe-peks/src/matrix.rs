//! Matrices modulo q, with their entries in the NTT domain.
//!
//! A vector is its entries back to back, and a matrix its rows.

use lattice_arith::ct::Secret;

use crate::parameters::{Q, Shape};

/// A matrix of n rows. It is wiped when dropped, since F shows its keyword.
#[derive(Clone)]
pub struct Matrix {
    degree: usize,
    row_len: usize,
    pub(crate) values: Secret<u64>,
}

impl Matrix {
    pub(crate) fn new(shape: &Shape, values: Secret<u64>) -> Self {
        Self { degree: shape.degree, row_len: values.len() / shape.rows, values }
    }

    pub(crate) fn zero(shape: &Shape, columns: usize) -> Self {
        Self::new(shape, Secret::zeroed(shape.rows * columns * shape.degree))
    }

    /// The Kronecker product of the identity with a row of constants.
    pub(crate) fn diagonal(shape: &Shape, constants: &[u64]) -> Self {
        let mut matrix = Self::zero(shape, shape.rows * constants.len());
        for (i, row) in matrix.values.chunks_exact_mut(matrix.row_len).enumerate() {
            let entries = row.chunks_exact_mut(shape.degree).skip(i * constants.len());
            // In the NTT domain, a constant has the same value at every root.
            entries.zip(constants).for_each(|(entry, &constant)| entry.fill(constant));
        }
        matrix
    }

    /// [self | right].
    pub(crate) fn beside(&self, right: &Self) -> Self {
        let row_len = self.row_len + right.row_len;
        let mut values = Secret::zeroed(self.values.len() + right.values.len());
        for (row, (a, b)) in values.chunks_exact_mut(row_len).zip(self.rows().zip(right.rows())) {
            row[..a.len()].copy_from_slice(a);
            row[a.len()..].copy_from_slice(b);
        }
        Self { degree: self.degree, row_len, values }
    }

    pub(crate) fn rows(&self) -> impl ExactSizeIterator<Item = &[u64]> {
        self.values.chunks_exact(self.row_len)
    }

    /// M v.
    pub(crate) fn times(&self, vector: &[u64]) -> Secret<u64> {
        let n = self.degree;
        assert_eq!(vector.len(), self.row_len);
        if n == 1 {
            return self.rows().map(|row| Q.dot(row, vector)).collect();
        }
        let mut product = Secret::zeroed(self.rows().len() * n);
        for (sum, row) in product.chunks_exact_mut(n).zip(self.rows()) {
            row.chunks_exact(n).zip(vector.chunks_exact(n)).for_each(|(a, b)| Q.mul_add(sum, a, b));
        }
        product
    }

    /// M^T v.
    pub(crate) fn transpose_times(&self, vector: &[u64]) -> Secret<u64> {
        combine_rows(&self.values, vector, self.degree)
    }
}

/// The sum of a matrix's rows, each multiplied by one entry of `weights`.
pub(crate) fn combine_rows(matrix: &[u64], weights: &[u64], degree: usize) -> Secret<u64> {
    let row_len = matrix.len() / (weights.len() / degree);
    let mut sum = Secret::zeroed(row_len);
    let mut repeated = Secret::zeroed(row_len);
    for (row, weight) in matrix.chunks_exact(row_len).zip(weights.chunks_exact(degree)) {
        // Repeating the weight along a row makes the whole row one vector operation.
        repeated.chunks_exact_mut(degree).for_each(|entry| entry.copy_from_slice(weight));
        Q.mul_add(&mut sum, row, &repeated);
    }
    sum
}
