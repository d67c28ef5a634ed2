#include "cpu/grid.h"

static const double COST_OF_SHARING = 6000;

tz_grid tz_grid_of(const tz_grid_costs *costs, int row_parts, int column_parts) {
    const double rows = (double)tz_ceil_div(costs->rows, row_parts);
    const double columns = (double)tz_ceil_div(costs->columns, column_parts);
    const double cost = rows * columns * costs->cell + rows * costs->row + columns * costs->column;
    return (tz_grid){costs->rows, costs->columns, row_parts, column_parts,
                     cost + (row_parts * column_parts > 1 ? COST_OF_SHARING : 0)};
}

tz_grid tz_grid_choose(const tz_grid_costs *costs, int threads) {
    tz_grid best = tz_grid_of(costs, 1, 1);
    for (int column_parts = 1; column_parts <= tz_min(threads, costs->columns); column_parts++) {
        const int row_parts = (int)tz_min(threads / column_parts, costs->rows);
        const tz_grid grid = tz_grid_of(costs, row_parts, column_parts);
        if (grid.cost < best.cost)
            best = grid;
    }
    return best;
}
