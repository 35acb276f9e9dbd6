//! From moments to components.

use ndarray::{Array2, ArrayView1, s};

use super::model::{PcaModel, Record};
use super::options::{Keep, Options};
use crate::array::{Matrix, Real, Scalar, Uplo, Vector};
use crate::blas::gemm;
use crate::error::{CallSite, Error, Result};
use crate::lapack::syevd;
use crate::runtime::{Queue, programs};
use crate::stats::State;

/// The columns of figures, as in cl_kernels/models/pca.cl.
const FIGURES: usize = 4;

pub(super) fn decompose<T: Real, W: Real>(
    queue: &Queue,
    options: Options,
    moments: &State<W>,
    features: usize,
) -> Result<PcaModel<T>> {
    let site = queue.site();
    let table = describe(queue, options.centred, moments, features, options.keep.at_most(features, site)?)?;
    let rows = match moments.checked_rows(queue, features)? {
        0 => return Err(Error::NoRows { at: site }),
        1 if options.centred => return Err(site.shape("there is 1 row, which has no variance; at least 2 are needed")),
        rows => rows,
    };
    let [singular_values, deviations, shares, mean] = std::array::from_fn(|figure| table.column(figure));
    let possible = rows.min(features);
    let count = options.keep.count(shares.slice(s![..possible]), site)?;
    let leading = |figures: ArrayView1<'_, f64>| figures.slice(s![..count]).to_vec();
    let left_out = deviations.slice(s![count..possible]).mapv(|deviation| deviation * deviation);
    Ok(PcaModel::new(Record {
        components: (0..count).map(|c| table.column(FIGURES + c).to_vec()).collect(),
        mean: mean.to_vec(),
        singular_values: leading(singular_values),
        deviations: leading(deviations),
        shares: leading(shares),
        noise_variance: if options.centred { left_out.mean().unwrap_or(0.0) } else { f64::NAN },
        rows,
        is_centred: options.centred,
        is_whitened: options.whitened,
        names: None,
    }))
}

/// `[figures | components]`, for the leading `count` components.
fn describe<W: Real>(
    queue: &Queue,
    centred: bool,
    moments: &State<W>,
    features: usize,
    count: usize,
) -> Result<Array2<f64>> {
    let summed = &[&moments.ready];
    let matrix = |cols| Matrix::<W>::workspace(queue, features, cols, summed);
    let kernel = |name, centred| Ok(queue.kernel::<W>(programs::PCA, name)?.flag(centred).moments(moments));
    let products =
        |centred, to: &mut Matrix<W>| kernel("common_products", centred)?.write(to).run(queue, features, summed);

    let (mut vectors, mut table) = (matrix(features)?, matrix(FIGURES + count)?);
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
    let (mut figures, mut components) = table.view_mut().split_at_col(FIGURES)?;
    let describe = kernel("describe_components", centred)?.read(&values).read(&vectors).read(&scatter).read(&scattered);
    let described = describe.write(&mut components).write(&mut figures).run(queue, features, &[&done])?;
    Ok(table.to_ndarray(queue, &[&described])?.mapv(W::into_f64))
}

impl Keep {
    /// The most components that this can come to.
    fn at_most(self, features: usize, site: CallSite) -> Result<usize> {
        match self {
            Self::Count(count) if count == 0 || count > features => Err(site
                .invalid(format!("{count} components were asked for, but {features} features give 1 to {features}"))),
            Self::Count(count) => Ok(count),
            Self::Share(share) if !(0.0 < share && share < 1.0) => {
                Err(site.invalid(format!("the share of variance to explain is {share}, but must be between 0 and 1")))
            }
            Self::Share(_) | Self::All => Ok(features),
        }
    }

    /// How many it does come to, given the `shares` of all that the rows allow.
    fn count(self, shares: ArrayView1<'_, f64>, site: CallSite) -> Result<usize> {
        let possible = shares.len();
        match self {
            Self::All => Ok(possible),
            Self::Count(count) if count <= possible => Ok(count),
            Self::Count(count) => {
                Err(site.shape(format!("{count} components were asked for, but there are only {possible} rows")))
            }
            Self::Share(wanted) => {
                let mut explained = 0.0;
                let short = shares.iter().take_while(|&share| {
                    explained += share;
                    explained <= wanted
                });
                Ok(possible.min(short.count() + 1))
            }
        }
    }
}
