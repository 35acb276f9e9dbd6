// The QR factorisation of each member. Q may have no columns.
#include "batched/reflect.h"

// If `tau` has columns, `r` is shaped as A, and takes the reflectors in LAPACK's form too.
CREW_KERNEL void qr_members(CREWS, MATRICES(const, a), MATRICES(, q), MATRICES(, r), MATRIX(real, tau),
                            MATRIX(int, info)) {
    OPEN_CREW(own);
    Crew *crew = &own;
    int rows = a_members.rows, cols = a_members.cols, count = min(rows, cols);
    // Columns are contiguous.
    Block room = turned(take_block(crew, max(cols, (int)q_members.cols), rows));
    Block work = part_of(room, 0, 0, rows, cols), formed = part_of(room, 0, 0, rows, q_members.cols);
    Block units = take_block(crew, cols, 1), diagonal = take_block(crew, count, 1);
    FOR_MEMBERS(own, a_members.count) {
        LOAD(work, a);
        number largest = largest_in(crew, turned(work), units);
        sync_crew();
        FOR_OWN(j, 0, cols) {
            number unit = EL(units, j, 0) = PICK(EL(units, j, 0) <= LARGEST, unit_of(EL(units, j, 0)), NAN);
            number scale = PICK(unit > 0, inverse_of_unit(unit), NAN);
            for (int i = 0; i < rows; i++) EL(work, i, j) *= scale;
        }
        sync_crew();
        factor_qr(crew, work, diagonal);

        // R's diagonal and the reflectors' heads change places while R is stored.
        FOR_OWN(j, 0, cols) {
            for (int i = 0; i < min(j, rows); i++) EL(work, i, j) *= EL(units, j, 0);
            if (j >= count) continue;
            number head = EL(work, j, j);
            EL(work, j, j) = EL(diagonal, j, 0) * EL(units, j, 0);
            EL(diagonal, j, 0) = COLS(tau) > 0 ? head * head : head;
            for (int i = j + 1; i < (COLS(tau) > 0 ? rows : 0); i++)
                EL(work, i, j) = PICK(head == 0, 0, EL(work, i, j) / head);
        }
        sync_crew();
        Block upper = part_of(work, 0, 0, r_members.rows, cols);
        FOR_SLOTS(upper, crew->present) MEMBER(r, crew->first + m, i, j) = i <= j || COLS(tau) > 0 ? SLOT(upper) : 0;
        STORE_TABLE(part_of(diagonal, 0, 0, COLS(tau), 1), tau);
        sync_crew();
        FOR_OWN(j, 0, count) EL(work, j, j) = EL(diagonal, j, 0);
        form_q(crew, formed, min(count, formed.cols));
        STORE(formed, q);
        store_info(crew, largest, 0, PASS(info));
    }
}
