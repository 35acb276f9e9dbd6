//! From moments to components: by the eigensolver, then by Jacobi's method if the features' units have cost digits, and
//! then from a second pass if their collinearity has.

use ndarray::aview1;

use super::digits::Method;
use super::keep::Keep;
use super::model::PcaModel;
use super::projection::{Projection, Wanted};
use super::record::Record;
use crate::array::{Matrix, Real, Uplo, Vector};
use crate::blas::gemm;
use crate::error::{CallSite, Error, Result};
use crate::kernels::Record as _;
use crate::kernels::pca::Program;
use crate::kernels::shared::{ComponentFigures, Placing};
use crate::lapack::{Graded, eigenpairs};
use crate::ops::mirror;
use crate::runtime::{Event, Queue};
use crate::stats::Total;
use crate::stats::{Reader, State};

#[derive(Clone, Copy, Debug)]
pub(super) struct Options {
    pub keep: Keep,
    pub centred: bool,
    pub whitened: bool,
    pub scaled: bool,
    /// Of the randomised solver, if that is to be used.
    pub seed: Option<u64>,
}

impl Options {
    pub fn check_rows(self, rows: usize, site: CallSite) -> Result<usize> {
        match rows {
            0 => Err(Error::NoRows { at: site }),
            1 if self.centred => Err(site.shape("there is 1 row, which has no variance; at least 2 are needed")),
            rows => Ok(rows),
        }
    }

    /// The length of a unit step along a component.
    pub fn step(self, deviation: f64, is_noise: bool) -> f64 {
        match self.whitened {
            true if is_noise => 0.0,
            true => deviation,
            false => 1.0,
        }
    }
}

/// `data` is the rows of the moments, if they can be read again.
pub(super) fn decompose<T: Real, W: Real>(
    queue: &Queue,
    options: Options,
    moments: &State<W>,
    features: usize,
    data: Option<&mut Reader<'_, T>>,
) -> Result<PcaModel<T>> {
    let (site, summed) = (queue.site(), &[&moments.ready]);
    let problem = Problem { queue, options, moments, most: options.keep.at_most(features, site)? };
    let mut products = Matrix::workspace(queue, features, features, summed)?;
    let mut placings = Matrix::workspace(queue, Placing::<W>::LEN, features, summed)?;
    let form = Program::new(queue, &[])?.common_products(
        options.centred,
        options.scaled,
        moments.view(),
        &mut products,
        &mut placings,
    );
    let formed = form.run(queue, features, summed)?;
    // It can fail only on NaN, which the moments report better.
    let (values, mut vectors, mut ready) = eigenpairs(queue, products.view(), &formed)?;
    let mut found = problem.describe(&values, &vectors, &ready)?;

    let rows = options.check_rows(moments.checked_rows(queue, features)?, site)?;
    let (possible, held) = (rows.min(features), (rows - usize::from(options.centred)).min(features));
    let count = options.keep.count(&found.each(|it| it.share)[..possible], (rows, features), site)?;
    let (mut method, kept) = (Method::Plain { largest: found.figures[0].value.into_f64() }, ..count.min(held));
    if method.suffers_from_units::<T, W>(&found.figures[kept], features) {
        let graded = Graded::new(queue, products.view(), &ready)?;
        (found, method) =
            (problem.describe(&graded.values, &graded.vectors, &graded.ready)?, Method::Graded { norm: graded.norm });
        (vectors, ready) = (graded.vectors, graded.ready);
    }
    if let Some(data) = data.filter(|_| method.needs_second_pass::<T, W>(&found.figures[kept], features)) {
        // The data along these directions is nearly uncorrelated, and in units as unlike as the eigenvalues.
        let pass = Projection { wanted: Wanted::Gram, placings, directions: vectors, ready };
        let Total { mut sums, ready } = data.sum(queue, &pass)?;
        let mirrored = mirror(queue, Uplo::Lower, &mut sums, &[&ready])?;
        let graded = Graded::new(queue, sums.view(), &mirrored)?;
        let turned = gemm(queue, W::ONE, &pass.directions, &graded.vectors, W::ZERO, &mut products, &[&graded.ready])?;
        (found, method) = (problem.describe(&graded.values, &products, &turned)?, Method::Twice { norm: graded.norm });
    }

    let digits = |(c, figures)| if c < held { method.digits::<T, W>(figures) } else { 0.0 };
    let (digits, deviations): (Vec<_>, _) =
        (found.figures.iter().enumerate().map(digits).collect(), found.each(|it| it.deviation));
    let left_out = aview1(&deviations[count..possible]).mapv(|deviation| deviation * deviation);
    let mut record = Record {
        mean: found.each(|it| it.feature_mean),
        singular_values: found.each(|it| it.singular_value),
        shares: found.each(|it| it.share),
        noise_variance: if options.centred { left_out.mean().unwrap_or(0.0) } else { f64::NAN },
        rows,
        is_centred: options.centred,
        is_whitened: options.whitened,
        names: None,
        scales: found.each(|it| it.feature_scale),
        steps: deviations
            .iter()
            .zip(&digits)
            .map(|(&deviation, &digits)| options.step(deviation, digits == 0.0))
            .collect(),
        components: found.components,
        deviations,
        digits,
    };
    record.keep(count);
    Ok(PcaModel::new(record))
}

/// The figures of all components, and the entries of the leading ones.
struct Found<W> {
    figures: Vec<ComponentFigures<W>>,
    components: Vec<Vec<f64>>,
}

impl<W: Real> Found<W> {
    fn each(&self, figure: fn(&ComponentFigures<W>) -> W) -> Vec<f64> {
        self.figures.iter().map(|it| figure(it).into_f64()).collect()
    }
}

struct Problem<'a, W> {
    queue: &'a Queue,
    options: Options,
    moments: &'a State<W>,
    /// The most components that will be kept.
    most: usize,
}

impl<W: Real> Problem<'_, W> {
    /// From ascending eigenpairs. It waits.
    fn describe(&self, values: &Vector<W>, vectors: &Matrix<W>, ready: &Event) -> Result<Found<W>> {
        let (&Self { queue, options: Options { centred, scaled, .. }, moments, most }, features) = (self, values.len());
        let matrix = |cols| Matrix::<W>::workspace(queue, features, if centred { 0 } else { cols }, &[ready]);
        let (program, mut done) = (Program::new(queue, &[])?, ready.clone());

        // The variance along an uncentred component is not its eigenvalue.
        let (mut scatter, mut scattered) = (matrix(features)?, matrix(most)?);
        if !centred {
            let (leading, mut none) = (vectors.view().block(.., features - most..)?, matrix(0)?);
            done = program.common_products(true, false, moments.view(), &mut scatter, &mut none).run(
                queue,
                features,
                &[&done],
            )?;
            done = gemm(queue, W::ONE, &scatter, leading, W::ZERO, &mut scattered, &[&done])?;
        }
        // Both lie in one array, so that one download fetches them.
        let (figure_rows, head) = (ComponentFigures::<W>::LEN, ComponentFigures::<W>::LEN * features);
        let mut both = Vector::<W>::workspace(queue, head + features * most, &[ready])?;
        let (figures, components) = both.view_mut().as_col().split_at_row(head)?;
        let mut figures = figures.col(0)?.as_matrix((figure_rows, features), (1, figure_rows))?;
        let mut components = components.col(0)?.as_matrix((features, most), (1, features))?;
        let described = program
            .describe_components(
                centred,
                scaled,
                moments.view(),
                values,
                vectors,
                &scatter,
                &scattered,
                &mut components,
                &mut figures,
            )
            .run(queue, features, &[&done])?;
        let both = both.to_ndarray(queue, &[&described])?.to_vec();
        let components = both[head..].chunks(features).map(|entries| entries.iter().map(|x| x.into_f64()).collect());
        Ok(Found { figures: ComponentFigures::all_in(&both[..head]).to_vec(), components: components.collect() })
    }
}
