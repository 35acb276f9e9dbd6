//! The products of whole stacks, in one launch of the same kernels.

use super::plan::Plan;
use super::product::Product;
use super::tiles::{Role, Tile};
use crate::array::{Real, StackRef};
use crate::error::Result;
use crate::kernels::shared::Splits;
use crate::runtime::{Access, Event, Queue, Variant};

/// The operands, whose shapes agree. `c` is written.
#[derive(Clone, Copy)]
pub(crate) struct Stacks<'a, T> {
    pub a: StackRef<'a, T>,
    pub b: StackRef<'a, T>,
    pub c: StackRef<'a, T>,
}

impl<'a, T: Real> Stacks<'a, T> {
    /// `C ← α·A·B + β·C` for each member.
    pub fn multiply(self, queue: &Queue, alpha: T, beta: T, ready: &Event) -> Result<Event> {
        // The kernels write fastest down columns.
        let stacks =
            if self.c.rows_are_fastest() { self } else { Self { a: self.b.t(), b: self.a.t(), c: self.c.t() } };
        let ((rows, cols), device) = (stacks.c.sides(), queue.capabilities());
        let terms = if alpha == T::ZERO { 0 } else { stacks.a.sides().1 };
        let (a, b) = (stacks.a.member(0)?.block(.., ..terms)?, stacks.b.member(0)?.block(..terms, ..)?);
        let product = Product { alpha, a, b, beta, part: None };

        let proof = super::proof::proof::<T>();
        queue.require_proof(&proof)?;
        queue.or_portable(proof.work, |variant, is_tuned| {
            let tile_for = |role| Tile::chosen::<T>(device, variant, role, is_tuned);
            // The area that a role's tiles cover, over their share of the best speed.
            let timed = Role::all(variant).iter().filter_map(|&role| {
                let ((speed, _), tile) = (role.cost()?, tile_for(role));
                Some((tile, (rows.next_multiple_of(tile.rows) * cols.next_multiple_of(tile.cols)) as f64 / speed))
            });
            let tile = timed.min_by(|a, b| a.1.total_cmp(&b.1)).map_or_else(|| tile_for(Role::Large), |(tile, _)| tile);
            let (tile_rows, tile_cols) = match variant {
                Variant::Cpu => (rows.next_multiple_of(tile.own_rows), cols.next_multiple_of(tile.own_cols)),
                _ => (tile.rows, tile.cols),
            };
            let plan = Plan { tile_rows, tile_cols, split_terms: terms.max(1) };
            product.multiply(queue, (variant, tile, plan), Some(stacks), stacks.c.member(0)?.written(), ready)
        })
    }

    pub(super) fn splits(stacks: Option<Self>, plan: Plan) -> Splits {
        let [members, next_a, next_b, next_c] =
            stacks.map_or([0; 4], |Self { a, b, c }| [c.len(), a.stride, b.stride, c.stride].map(|it| it as i64));
        Splits { steps: plan.split_terms as i64, members, next_a, next_b, next_c }
    }

    pub(super) fn accesses(self) -> [Access<'a>; 3] {
        [self.a.access(), self.b.access(), self.c.written().access()]
    }
}
