//! Sparse rows.

use clflow::ndarray::{Array1, array};
use clflow::{Batch, Batches, Converted, LinearRegression, Pca, SparseRows};

use crate::support::*;

#[test]
fn sparse_rows_give_what_the_same_dense_ones_do() {
    // The entries are out of order, one comes twice, and a row has none.
    let (starts, columns, values) =
        ([0, 2, 2, 5, 6, 7], [1, 0, 0, 1, 0, 1, 0_i64], [2.0, 1.0, 1.5, 5.0, 1.5, -1.0, 4.0_f32]);
    let (sparse, y) = (SparseRows::new(2, &starts, &columns, &values).unwrap(), Array1::range(0.0, 5.0, 1.0));
    let (dense, options) =
        (array![[1.0, 2.0], [0.0, 0.0], [3.0, 5.0], [0.0, -1.0], [4.0, 0.0]], LinearRegression::new());
    let in_pairs = |batch| options.fit_source(queue(), &mut Batches::split(&batch, 2).unwrap()).unwrap();
    let model = in_pairs(Batch::new(&dense, &y));
    assert_eq!(in_pairs(Batch::new(&sparse, &y)).coefficients(), model.coefficients());
    assert_eq!(model.predict(queue(), sparse).unwrap(), model.predict(queue(), &dense).unwrap());

    let wide = values.map(f64::from);
    let narrowed = Converted(SparseRows::new(2, &starts, &columns, &wide).unwrap());
    assert_eq!(
        Pca::new().fit::<f32>(queue(), narrowed).unwrap().components(),
        Pca::new().fit(queue(), &dense).unwrap().components()
    );
}

#[test]
fn indices_out_of_range_are_refused() {
    let cases: [(&[i32], &[i32], &str); 6] = [
        (&[0, 2], &[0], "1 columns for 2 values"),
        (&[], &[0, 1], "starts"),
        (&[0, 3], &[0, 1], "starts"),
        (&[-1, 2], &[0, 1], "starts"),
        (&[0, 2], &[0, 2], "entry 1"),
        (&[0, 2], &[-1, 0], "entry 0"),
    ];
    for (starts, columns, cause) in cases {
        let error = SparseRows::new(2, starts, columns, &[1.0_f32; 2]).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
