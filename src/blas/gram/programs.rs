//! Every Gram program that a device can come to need.

use std::collections::HashSet;

use super::geometry::Geometry;
use super::plan::{Shape, Summation};
use crate::array::Real;
use crate::kernels::gram::Program;
use crate::runtime::{Build, Queue};

/// Wider data has no program that narrower data lacks.
const MOST_FEATURES: usize = 1300;

/// Small and large data of each width, in each layout, with and without weights.
fn shapes<T, W>(summation: Summation) -> impl Iterator<Item = Shape> {
    let sizes = (1..=MOST_FEATURES).flat_map(|features| [(1, features), (1 << 24, features)]);
    sizes.flat_map(move |(rows, features)| Shape::by_rows::<T, W>(rows, features, summation).in_every_form())
}

pub(crate) fn builds<T: Real, W: Real>(queue: &Queue) -> Vec<Build<'static>> {
    let (mut seen, mut builds) = (HashSet::new(), Vec::<Build<'static>>::new());
    let plain = Summation::plain_is_faster::<T>(queue).then_some(Summation::Plain);
    for summation in [Summation::Wide, Summation::Compensated.on::<T>(queue)].into_iter().chain(plain) {
        for shape in shapes::<T, W>(summation) {
            let device = queue.capabilities();
            let plan = Geometry::chosen(device, queue.variant(), shape, true).plan(device, shape);
            let (is_wide, parameters) = (plan.computes_wide(summation), plan.parameters);
            if seen.insert((is_wide, parameters.clone())) {
                builds.push(Box::new(move |queue| match is_wide {
                    true => Program::<W, T, W>::new(queue, &parameters).map(drop),
                    false => Program::<T, T, W>::new(queue, &parameters).map(drop),
                }));
            }
        }
    }
    builds
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::{Capabilities, Variant};

    fn count(variant: Variant, geometry: impl Fn(&Capabilities, Shape) -> Geometry, most: usize) -> usize {
        let device = Capabilities::example(variant, 132);
        let shapes = (1..=most).map(|features| Shape::by_rows::<f64, f64>(1000, features, Summation::Wide));
        shapes.map(|shape| geometry(&device, shape).plan(&device, shape).parameters).collect::<HashSet<_>>().len()
    }

    #[test]
    fn small_data_has_a_few_programs_and_no_width_has_one_that_is_not_listed() {
        for (variant, few) in [(Variant::NvidiaMma, 4), (Variant::PortableGpu, 5)] {
            assert_eq!(count(variant, |_, _| Geometry::Padded(variant), 2000), few);
            let chosen = |device: &Capabilities, shape| Geometry::chosen(device, variant, shape, false);
            assert_eq!(count(variant, chosen, MOST_FEATURES), count(variant, chosen, 10_000));
        }
    }
}
