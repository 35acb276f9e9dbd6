use clflow::{LinearRegression, Queue, ndarray::array};

fn main() -> clflow::Result<()> {
    let (x, y) = (array![[0.0_f32], [1.0], [2.0], [3.0]], array![1.0, 3.0, 5.0, 7.0]);
    let model = LinearRegression::new().fit(&Queue::new()?, &x, &y)?;
    assert!((model.coefficients()[(0, 0)] - 2.0).abs() < 1e-6);
    Ok(())
}
