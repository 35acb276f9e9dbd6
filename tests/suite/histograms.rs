//! Sums of gradients and hessians in each bin.

use clflow::binning::{Binning, histogram};
use clflow::ndarray::{Array2, array};
use clflow::{Batch, Error, Gate, Matrix, Vector};

use crate::support::*;

for_each_real! {
    fn a_histogram_is_exact_and_does_not_depend_on_the_order_of_its_rows<T>(queue) {
        let (dense, terms) = (random::<T>(9000, 11, 1), random::<T>(9000, 2, 2) * array![real::<T>(1e-25), real(1e20)]);
        let gappy = dense.mapv(|x| if x > real(2.0) { T::nan() } else { x });
        let sparse = dense.mapv(|x| if x > real(-0.3) { T::nan() } else { x });
        let on_device = Guarded::new(queue, &terms, true);
        let (gradients, hessians) = (on_device.view().col(0).unwrap(), on_device.view().col(1).unwrap());
        for (x, max_bin) in [(&dense, 256), (&gappy, 200), (&sparse, 200), (&sparse, 1000)] {
            let binned = Binning::new().max_bin(max_bin).bin(queue, Batch::unlabelled(x)).unwrap();
            let (bins, offsets) = (binned.bins(queue).unwrap(), binned.cuts().offsets());
            let sum = |rows: Option<&[u32]>| {
                let rows = rows.map(|rows| Vector::from_ndarray(queue, rows).unwrap());
                let mut out = Guarded::new(queue, &nans::<T>(offsets[11], 2), false);
                let summed = histogram(
                    queue,
                    &binned,
                    gradients,
                    hessians,
                    rows.as_ref().map(Vector::view),
                    out.view_mut(),
                    &[],
                );
                out.read(queue, &summed.unwrap())
            };
            for mut rows in [(0..9000).collect(), (0..9000).step_by(3).collect(), vec![7, 8999, 7], vec![]] {
                let (found, mut exact) = (sum(Some(&rows)), Array2::<Exact>::default((offsets[11], 2)));
                for (i, j, k) in rows.iter().flat_map(|&i| (0..22).map(move |n| (i as usize, n / 2, n % 2))) {
                    if let Ok(bin) = usize::try_from(bins[(i, j)]) {
                        exact[(offsets[j] + bin, k)] = exact[(offsets[j] + bin, k)].plus(terms[(i, k)], T::ONE);
                    }
                }
                let total = |k| rows.iter().map(|&i| terms[(i as usize, k)].abs().into_f64()).sum::<f64>();
                // No bin here has over 128 terms.
                let roundings = [0, 1].map(|k| 128.0 * total(k) / 2_f64.powi(62));
                for ((bin, k), exact) in exact.indexed_iter() {
                    assert!(exact.minus(found[(bin, k)]).abs() <= epsilon::<T>() * exact.value().abs() + roundings[k]);
                }
                rows.reverse();
                assert_eq!(sum((rows.len() < 9000).then_some(&rows)), found);
            }
        }
    }
}

#[test]
fn a_histogram_follows_its_dependencies_and_shows_bad_input() {
    let queue = queue();
    let binned = Binning::new().bin(queue, Batch::unlabelled(&array![1.0_f32, 2.0])).unwrap();
    let vector = |values: &[f32]| Vector::from_ndarray(queue, values).unwrap();
    let (mut gradients, hessians) = (vector(&[0.0; 2]), vector(&[f32::INFINITY, 1.0]));
    let (mut out, gate) = (Matrix::zeros(queue, 2, 2).unwrap(), Gate::new(queue.context()).unwrap());
    let filled = gradients.fill(queue, 3.0, &[gate.event()]).unwrap();
    let summed = histogram(queue, &binned, &gradients, &hessians, None, &mut out, &[&filled]).unwrap();
    assert!(!summed.is_complete().unwrap());
    drop(gate);
    assert_same(&out.to_ndarray(queue, &[&summed]).unwrap(), &array![[3.0, f32::NAN], [3.0, f32::NAN]]);

    let beyond = Vector::from_ndarray(queue, &[0, 2]).unwrap();
    let summed = histogram(queue, &binned, &gradients, &gradients, Some(beyond.view()), &mut out, &[]).unwrap();
    assert_same(&out.to_ndarray(queue, &[&summed]).unwrap(), &nans(2, 2));
    let short = histogram(queue, &binned, vector(&[1.0]), &hessians, None, &mut out, &[]);
    let narrow = histogram(queue, &binned, &gradients, &hessians, None, &mut vector(&[0.0; 2]), &[]);
    assert!(matches!((short, narrow), (Err(Error::Shape { .. }), Err(Error::Shape { .. }))));
}
