//! From moments to components.

use ndarray::aview1;

use super::keep::Keep;
use super::model::{PcaModel, Record};
use crate::array::{Matrix, Real, Scalar, Uplo, Vector};
use crate::blas::gemm;
use crate::error::{Error, Result};
use crate::kernels::Record as _;
use crate::kernels::pca::Program;
use crate::kernels::shared::ComponentFigures;
use crate::lapack::syevd;
use crate::runtime::Queue;
use crate::stats::State;

#[derive(Clone, Copy, Debug)]
pub(super) struct Options {
    pub keep: Keep,
    pub centred: bool,
    pub whitened: bool,
}

pub(super) fn decompose<T: Real, W: Real>(
    queue: &Queue,
    options: Options,
    moments: &State<W>,
    features: usize,
) -> Result<PcaModel<T>> {
    let site = queue.site();
    let (figures, mut components) =
        describe(queue, options.centred, moments, features, options.keep.at_most(features, site)?)?;
    let rows = match moments.checked_rows(queue, features)? {
        0 => return Err(Error::NoRows { at: site }),
        1 if options.centred => return Err(site.shape("there is 1 row, which has no variance; at least 2 are needed")),
        rows => rows,
    };
    let each =
        |figure: fn(&ComponentFigures<W>) -> W| figures.iter().map(|it| figure(it).into_f64()).collect::<Vec<_>>();
    let (deviations, shares, possible) = (each(|it| it.deviation), each(|it| it.share), rows.min(features));
    let count = options.keep.count(&shares[..possible], site)?;
    let left_out = aview1(&deviations[count..possible]).mapv(|deviation| deviation * deviation);
    components.truncate(count);
    Ok(PcaModel::new(Record {
        components,
        mean: each(|it| it.feature_mean),
        singular_values: each(|it| it.singular_value)[..count].into(),
        deviations: deviations[..count].into(),
        shares: shares[..count].into(),
        noise_variance: if options.centred { left_out.mean().unwrap_or(0.0) } else { f64::NAN },
        rows,
        is_centred: options.centred,
        is_whitened: options.whitened,
        names: None,
    }))
}

/// The figures of all components, and the entries of the leading ones.
type Described<W> = (Vec<ComponentFigures<W>>, Vec<Vec<f64>>);

fn describe<W: Real>(
    queue: &Queue,
    centred: bool,
    moments: &State<W>,
    features: usize,
    count: usize,
) -> Result<Described<W>> {
    let summed = &[&moments.ready];
    let matrix = |cols| Matrix::<W>::workspace(queue, features, cols, summed);
    let program = Program::new(queue, &[])?;
    let products =
        |centred, to: &mut Matrix<W>| program.common_products(centred, moments.view(), to).run(queue, features, summed);

    let mut vectors = matrix(features)?;
    let (mut values, mut info) = (Vector::workspace(queue, features, summed)?, Scalar::workspace(queue, summed)?);
    let formed = products(centred, &mut vectors)?;
    // It can fail only on NaN, which the moments report better.
    let mut done = syevd(queue, Uplo::Lower, &mut vectors, &mut values, &mut info, &[&formed])?;

    // The variance along an uncentred component is not its eigenvalue.
    let (mut scatter, mut scattered) =
        if centred { (matrix(0)?, matrix(0)?) } else { (matrix(features)?, matrix(count)?) };
    if !centred {
        let (leading, formed) = (vectors.view().block(.., features - count..)?, products(true, &mut scatter)?);
        done = gemm(queue, W::ONE, &scatter, leading, W::ZERO, &mut scattered, &[&done, &formed])?;
    }
    // Both lie in one array, so that one download fetches them.
    let (figure_rows, head) = (ComponentFigures::<W>::LEN, ComponentFigures::<W>::LEN * features);
    let mut both = Vector::<W>::workspace(queue, head + features * count, summed)?;
    let (figures, components) = both.view_mut().as_col().split_at_row(head)?;
    let mut figures = figures.col(0)?.as_matrix((figure_rows, features), (1, figure_rows))?;
    let mut components = components.col(0)?.as_matrix((features, count), (1, features))?;
    let described = program
        .describe_components(
            centred,
            moments.view(),
            &values,
            &vectors,
            &scatter,
            &scattered,
            &mut components,
            &mut figures,
        )
        .run(queue, features, &[&done])?;
    let both = both.to_ndarray(queue, &[&described])?.to_vec();
    let components = both[head..].chunks(features).map(|entries| entries.iter().map(|x| x.into_f64()).collect());
    Ok((ComponentFigures::all_in(&both[..head]).to_vec(), components.collect()))
}
