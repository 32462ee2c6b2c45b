//! Arithmetic on matrices, which are slices of rows.

use std::{array, f32::consts::FRAC_1_SQRT_2};

use fearless_simd::{Level, Simd, SimdBase, SimdFloat, dispatch, f32x16};

/// A tile of a product this wide and high fills the registers of AVX2 and of NEON.
const LANES: usize = 16;
const ROWS: usize = 6;

/// The right-hand side of a product, in strips of [`LANES`] columns that are read straight through.
pub(super) struct Matrix {
    height: usize,
    width: usize,
    strips: Vec<[f32; LANES]>,
}

impl Matrix {
    pub(super) fn from_fn(height: usize, width: usize, at: impl Fn(usize, usize) -> f32) -> Self {
        let mut strips = Vec::with_capacity(height * width.div_ceil(LANES));
        for left in (0..width).step_by(LANES) {
            let padded = |row, column| if column < width { at(row, column) } else { 0.0 };
            strips.extend((0..height).map(|row| array::from_fn(|lane| padded(row, left + lane))));
        }
        Self { height, width, strips }
    }

    /// `rows` times this matrix.
    pub(super) fn apply(&self, rows: &[f32]) -> Vec<f32> {
        let mut product = vec![0.0; rows.len() / self.height * self.width];
        dispatch!(Level::new(), simd => self.multiply(simd, rows, &mut product));
        product
    }

    #[inline(always)]
    fn multiply<S: Simd>(&self, simd: S, rows: &[f32], product: &mut [f32]) {
        let Self { height, width, .. } = *self;
        // The rows too are laid out in the order in which they are read.
        let mut bands = vec![[0.0; ROWS]; (rows.len() / height).div_ceil(ROWS) * height];
        for (number, row) in rows.chunks_exact(height).enumerate() {
            for (values, value) in bands[number / ROWS * height..].iter_mut().zip(row) {
                values[number % ROWS] = *value;
            }
        }
        for (left, strip) in (0..).step_by(LANES).zip(self.strips.chunks_exact(height)) {
            let lanes = LANES.min(width - left);
            for (band, out) in bands.chunks_exact(height).zip(product.chunks_mut(ROWS * width)) {
                let mut tile = [f32x16::splat(simd, 0.0); ROWS];
                for (values, weights) in band.iter().zip(strip) {
                    let weights = f32x16::from_slice(simd, weights);
                    for row in 0..ROWS {
                        tile[row] = weights.mul_add(values[row], tile[row]);
                    }
                }
                for (out, sums) in out.chunks_exact_mut(width).zip(tile) {
                    out[left..left + lanes].copy_from_slice(&sums.as_slice()[..lanes]);
                }
            }
        }
    }
}

pub(super) fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    // Sums kept apart let the compiler use vectors.
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        sums = array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    a_rest.iter().zip(b_rest).map(|(a, b)| a * b).chain(sums).sum()
}

pub(super) fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

pub(super) fn softmax(row: &mut [f32]) {
    let most = row.iter().copied().fold(f32::MIN, f32::max);
    row.iter_mut().for_each(|value| *value = (*value - most).exp());
    let sum: f32 = row.iter().sum();
    row.iter_mut().for_each(|value| *value /= sum);
}

/// With the error function of Abramowitz and Stegun, 7.1.28.
pub(super) fn gelu(x: f32) -> f32 {
    const TERMS: [f32; 6] = [2.765672e-4, 1.520143e-4, 9.270527e-3, 4.228201e-2, 7.052308e-2, 1.0];
    let z = x.abs() * FRAC_1_SQRT_2;
    let base = TERMS.iter().fold(4.30638e-5, |sum, term| sum * z + term);
    let sixteenth_power = (0..4).fold(base, |power: f32, _| power * power);
    0.5 * (x + x.abs() * (1.0 - 1.0 / sixteenth_power))
}

#[cfg(test)]
mod tests {
    use super::{Matrix, dot, gelu};

    #[test]
    fn products_are_right_whether_or_not_they_fill_their_tiles() {
        for (count, height, width) in [(1, 1, 1), (6, 32, 16), (13, 37, 35)] {
            let at = |row: usize, column: usize| ((row * 7 + column * 3) % 11) as f32 - 5.0;
            let rows: Vec<_> = (0..count * height).map(|n| (n % 13) as f32).collect();
            let columns: Vec<Vec<_>> =
                (0..width).map(|column| (0..height).map(|row| at(row, column)).collect()).collect();
            let expected: Vec<_> = rows
                .chunks(height)
                .flat_map(|row| columns.iter().map(|column| dot(row, column)))
                .collect();
            assert_eq!(Matrix::from_fn(height, width, at).apply(&rows), expected);
        }
    }

    #[test]
    fn gelu_follows_the_normal_distribution() {
        for (x, y) in
            [(-1e9, 0.0), (-1.0, -0.158655), (0.0, 0.0), (0.5, 0.345731), (2.0, 1.9545), (1e9, 1e9)]
        {
            assert!((gelu(x) - y).abs() < 1e-5, "gelu({x}) is {}", gelu(x));
        }
    }
}
