//! The order of butterflies that the NTT and the FFT share. It sorts its own output.
//!
//! A transform splits a polynomial into ever more *blocks*, each a remainder modulo some x^l - c.
//! When there are m blocks, root number m + j splits block j into blocks j and j + m. The last
//! blocks have one coefficient: they are the values, and j is their natural order.
//!
//! While blocks are longer than a vector they are split in place, with one root for all lanes.
//! That leaves them in bit-reversed order. Then each square *tile* of vectors is gathered from
//! consecutive j and transposed, so that every lane holds one block and the remaining layers need
//! no shuffle. Its results are runs of consecutive values, so sorting costs nothing more.

use crate::ct::Secret;
use crate::lanes::unroll;

/// The data, roots and arithmetic of one direction of a transform.
pub(crate) trait Butterflies {
    type Value: Copy;
    type Root: Copy;
    const LANES: usize;
    const FORWARD: bool;

    /// A power of two, at least `LANES` squared.
    fn len(&self) -> usize;
    fn load(&self, at: usize) -> Self::Value;
    fn store(&mut self, at: usize, value: Self::Value);
    /// Entry `index` of [`Roots::reversed`], in every lane.
    fn root(&self, index: usize) -> Self::Root;
    /// Consecutive entries of [`Roots::natural`].
    fn roots(&self, index: usize) -> Self::Root;
    fn butterfly(&self, a: Self::Value, b: Self::Value, root: Self::Root) -> [Self::Value; 2];
    /// Applied to each value after its last butterfly.
    fn finish(&self, value: Self::Value) -> Self::Value;
    /// As `Vector::exchange`.
    fn exchange(a: Self::Value, b: Self::Value, run: usize) -> (Self::Value, Self::Value);
}

/// A table of roots, each in two parts. A prefix of it serves a shorter transform.
pub(crate) struct Roots<T: bytemuck::Pod> {
    /// Entry m + j splits block j of m.
    pub(crate) natural: [Secret<T>; 2],
    /// Entry m + j splits the block that lies at position j of m.
    pub(crate) reversed: [Secret<T>; 2],
}

impl<T: bytemuck::Pod> Roots<T> {
    /// Takes the roots in natural order. Entry 0 is never used.
    pub(crate) fn new(roots: &[[T; 2]]) -> Self {
        let reversed = |index: usize| {
            let blocks = 1 << index.max(1).ilog2();
            // The top bit is m and stays. The bits below it are j.
            index & blocks | reverse(index % blocks, blocks)
        };
        Self {
            natural: [0, 1].map(|part| roots.iter().map(|root| root[part]).collect()),
            reversed: [0, 1]
                .map(|part| (0..roots.len()).map(|i| roots[reversed(i)][part]).collect()),
        }
    }

    /// The natural and the reversed table for a transform of `len` elements.
    #[inline(always)]
    pub(crate) fn prefix(&self, len: usize) -> ([&[T]; 2], [&[T]; 2]) {
        let [a, b] = &self.natural;
        let [c, d] = &self.reversed;
        ([&a[..len], &b[..len]], [&c[..len], &d[..len]])
    }
}

/// The size in bytes of the largest vectors that can transform `len` elements of type `T`.
pub(crate) fn max_vector_bytes<T>(len: usize) -> usize {
    size_of::<T>() << (len.ilog2() / 2)
}

/// Reverses the bits of an index below `count`, a power of two.
#[inline(always)]
const fn reverse(index: usize, count: usize) -> usize {
    index.reverse_bits().rotate_left(count.trailing_zeros())
}

#[inline(always)]
pub(crate) fn run<B: Butterflies>(mut data: B) {
    // The passes have radix 4, but for the outermost, which takes up an odd layer.
    let vectors = data.len() / B::LANES;
    let outer_radix = if vectors.ilog2().is_multiple_of(2) { 4 } else { 8 }.min(vectors);
    let inner_passes = (vectors / outer_radix).ilog2() / 2;
    if B::FORWARD {
        outer_pass(&mut data, outer_radix);
        for depth in 0..inner_passes {
            pass::<B, 4, false>(&mut data, outer_radix << (2 * depth));
        }
        all_tiles(&mut data);
    } else {
        all_tiles(&mut data);
        for depth in (0..inner_passes).rev() {
            pass::<B, 4, false>(&mut data, outer_radix << (2 * depth));
        }
        outer_pass(&mut data, outer_radix);
    }
}

#[inline(always)]
fn outer_pass<B: Butterflies>(data: &mut B, radix: usize) {
    match radix {
        8 => pass::<B, 8, true>(data, 1),
        4 => pass::<B, 4, true>(data, 1),
        2 if const { B::LANES <= 2 } => pass::<B, 2, true>(data, 1),
        _ => {}
    }
}

/// Splits each of `blocks` blocks into `RADIX`, in place, or undoes that.
#[inline(always)]
fn pass<B: Butterflies, const RADIX: usize, const OUTER: bool>(data: &mut B, blocks: usize) {
    let stride = (data.len() >> blocks.trailing_zeros()) / RADIX;
    for block in 0..blocks {
        let mut roots = [data.root(blocks + block); RADIX];
        unroll!(for node in ..RADIX => {
            let layer = node.max(1).ilog2();
            roots[node] = data.root(((blocks + block - 1) << layer) + node);
        });
        for vector in 0..stride / B::LANES {
            let start = block * stride * RADIX + vector * B::LANES;
            let mut values = [data.load(start); RADIX];
            unroll!(for i in ..RADIX => { values[i] = data.load(start + i * stride) });
            layers(
                data,
                &mut values,
                #[inline(always)]
                |parts, part| roots[parts + part],
            );
            unroll!(for i in ..RADIX => {
                let value = if OUTER && !B::FORWARD { data.finish(values[i]) } else { values[i] };
                data.store(start + i * stride, value);
            });
        }
    }
}

#[inline(always)]
fn all_tiles<B: Butterflies>(data: &mut B) {
    match const { B::LANES } {
        1 => tiles::<B, 1>(data),
        2 => tiles::<B, 2>(data),
        4 => tiles::<B, 4>(data),
        8 => tiles::<B, 8>(data),
        _ => tiles::<B, 16>(data),
    }
}

/// Seen as `LANES` rows, the data has a tile in each column of vectors. A tile's results belong in
/// the column with the reversed index, so columns are done in pairs.
#[inline(always)]
fn tiles<B: Butterflies, const LANES: usize>(data: &mut B) {
    let blocks = data.len() / LANES;
    let columns = blocks / LANES;
    let at = |row, column| reverse(row, LANES) * blocks + column * LANES;
    for first in 0..columns {
        let mut from = first;
        let mut to = reverse(first, columns);
        // This pair was done from its other column.
        if to < from {
            continue;
        }
        let mut tile = [data.load(0); LANES];
        unroll!(for row in ..LANES => { tile[row] = data.load(at(row, from)) });
        loop {
            transform_tile(data, &mut tile, LANES * if B::FORWARD { to } else { from });
            unroll!(for row in ..LANES => {
                // The other column's tile is picked up as this one takes its place.
                let displaced = data.load(at(row, to));
                data.store(at(row, to), tile[row]);
                tile[row] = displaced;
            });
            if to == first {
                break;
            }
            core::mem::swap(&mut from, &mut to);
        }
    }
}

/// Turns `LANES` consecutive blocks of one vector each into values, or undoes that.
#[inline(always)]
fn transform_tile<B: Butterflies, const LANES: usize>(
    data: &B,
    tile: &mut [B::Value; LANES],
    first_block: usize,
) {
    let blocks = data.len() / LANES;
    if B::FORWARD {
        transpose::<B, LANES>(tile);
    }
    layers(
        data,
        tile,
        #[inline(always)]
        |parts, part| data.roots((parts + reverse(part, parts)) * blocks + first_block),
    );
    if B::FORWARD {
        unroll!(for row in ..LANES => { tile[row] = data.finish(tile[row]) });
    } else {
        transpose::<B, LANES>(tile);
    }
}

/// All layers of butterflies among `N` vectors. `root(parts, part)` is for that part of the
/// array, once it is cut into so many parts.
#[inline(always)]
fn layers<B: Butterflies, const N: usize>(
    data: &B,
    values: &mut [B::Value; N],
    root: impl Fn(usize, usize) -> B::Root,
) {
    unroll!(for layer in ..N.ilog2() as usize => {
        let half = if B::FORWARD { N >> (layer + 1) } else { 1 << layer };
        unroll!(for pair in ..N / 2 => {
            // A part has `half` pairs, each `half` apart, so the lower index skips every other run.
            let i = pair + pair / half * half;
            let root = root(N / 2 / half, pair / half);
            [values[i], values[i + half]] = data.butterfly(values[i], values[i + half], root);
        });
    });
}

#[inline(always)]
fn transpose<B: Butterflies, const N: usize>(rows: &mut [B::Value; N]) {
    unroll!(for step in ..N.ilog2() as usize => {
        let run = 1 << step;
        unroll!(for pair in ..N / 2 => {
            let i = pair + pair / run * run;
            (rows[i], rows[i + run]) = B::exchange(rows[i], rows[i + run], run);
        });
    });
}
