//! Philox, and the values made from it.

use clflow::ndarray::Array2;
use clflow::random::{self, Generator};
use clflow::{Error, Matrix, Queue, Vector};
use statrs::distribution::{ContinuousCDF, Normal};

use crate::support::*;

fn words(queue: &Queue, mut generator: Generator, count: usize) -> Vec<u32> {
    let mut x = Vector::zeros(queue, count).unwrap();
    let filled = random::bits(queue, &mut generator, &mut x, &[]).unwrap();
    x.to_ndarray(queue, &[&filled]).unwrap().to_vec()
}

/// The known answers of Random123, by D. E. Shaw Research, as key, counter and result.
#[test]
fn philox_gives_its_published_vectors() {
    let pi = [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344];
    let vectors: [([u32; 2], [u32; 4], [u32; 4]); 3] = [
        ([0; 2], [0; 4], [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]),
        ([!0; 2], [!0; 4], [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]),
        ([0xa4093822, 0x299f31d0], pi, [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1]),
    ];
    let join = |halves: &[u32]| u64::from(halves[0]) | u64::from(halves[1]) << 32;
    for queue in queues() {
        for (key, counter, expected) in vectors {
            let generator = Generator::new(join(&key)).with_stream(join(&counter[2..]));
            // From far enough back that the block is made by a later work-group.
            let found = words(queue, generator.with_position(join(&counter).wrapping_sub(50_000)), 200_004);
            assert_eq!(found[200_000..], expected);
        }
    }
}

for_each_real! {
    fn uniform_values_follow_from_the_words_alone_in_any_shape_and_layout<T>(queue) {
        let per_block = 16 / size_of::<T>();
        let stream = words(queue, Generator::new(7), 400_000);
        let unit = |n: usize| match per_block {
            4 => f64::from(stream[n] >> 8) / 2.0_f64.powi(24),
            _ => ((u64::from(stream[2 * n + 1]) << 32 | u64::from(stream[2 * n])) >> 11) as f64 / 2.0_f64.powi(53),
        };
        let mut generator = Generator::new(7);
        for (rows, cols) in [(0, 3), (3, 0), (1, 1), (9001, 1), (1, 9001), (301, 2), (130, 67), (5, 1024)] {
            for [by_rows, is_view] in orders() {
                let first = generator.position() as usize * per_block;
                let expected = Array2::from_shape_fn((rows, cols), |(i, j)| {
                    real::<T>(unit(first + i * cols + j)).mul_add(real(3.0), -T::ONE)
                });
                let found = if is_view {
                    let mut a = Guarded::new(queue, &nans(rows, cols), by_rows);
                    let filled = random::uniform(queue, &mut generator, -T::ONE, real(2.0), a.view_mut(), &[]).unwrap();
                    a.read(queue, &filled)
                } else {
                    let blank = if by_rows { nans(rows, cols) } else { nans(cols, rows).reversed_axes() };
                    let mut a = Matrix::from_ndarray(queue, &blank).unwrap();
                    let filled = random::uniform(queue, &mut generator, -T::ONE, real(2.0), &mut a, &[]).unwrap();
                    a.to_ndarray(queue, &[&filled]).unwrap()
                };
                assert_same(&found, &expected);
                assert_eq!(
                    generator.position() as usize * per_block,
                    first + (rows * cols).next_multiple_of(per_block)
                );
            }
        }
    }
}

for_each_real! {
    fn the_high_end_is_never_reached_and_a_bad_range_draws_nothing<T>(queue) {
        let (mut generator, mut x) = (Generator::new(1), Vector::zeros(queue, 100).unwrap());
        for (low, high) in [(T::ONE, T::ONE), (T::ONE, T::ZERO), (T::nan(), T::ONE), (T::min_value(), T::max_value())] {
            assert!(matches!(
                random::uniform(queue, &mut generator, low, high, &mut x, &[]),
                Err(Error::InvalidArgument { .. })
            ));
        }
        assert!(
            random::normal(queue, &mut generator, T::ZERO, -T::ONE, &mut x, &[]).is_err()
                && generator == Generator::new(1)
        );
        let filled = random::uniform(queue, &mut generator, T::ONE, T::ONE + T::epsilon(), &mut x, &[]).unwrap();
        assert_eq!(x.to_ndarray(queue, &[&filled]).unwrap().to_vec(), [T::ONE; 100]);
    }
}

for_each_real! {
    fn normal_values_have_their_distribution_and_neighbours_are_independent<T>(queue) {
        let n = 200_000;
        let mut x = Vector::zeros(queue, n).unwrap();
        let filled = random::normal(queue, &mut Generator::new(3), real::<T>(5.0), real(2.0), &mut x, &[]).unwrap();
        let mut z = x.to_ndarray(queue, &[&filled]).unwrap().mapv(|x| (x.into_f64() - 5.0) / 2.0).to_vec();
        // Each limit is about four standard errors.
        let root = (n as f64).sqrt();
        for (lag, power) in [(1, 1), (2, 1), (1, 2), (2, 2)] {
            let term = |x: f64| if power == 1 { x } else { (x * x - 1.0) / 2.0_f64.sqrt() };
            let sum: f64 = z.iter().zip(&z[lag..]).map(|(&a, &b)| term(a) * term(b)).sum();
            assert!(sum.abs() < 4.0 * root, "lag {lag}, power {power}: {sum}");
        }
        z.sort_by(f64::total_cmp);
        let gaps = z.iter().enumerate().map(|(i, &z)| (Normal::standard().cdf(z) - (i as f64 + 0.5) / n as f64).abs());
        assert!(gaps.fold(0.0, f64::max) < 2.0 / root && (3.8..6.0).contains(&z[n - 1]) && (3.8..6.0).contains(&-z[0]));
    }
}
