// Cutting a product among threads along both of its sides.
#ifndef TAZZA_CPU_GRID_H
#define TAZZA_CPU_GRID_H

#include "base/parallel.h"

// Costs are in any one unit.
typedef struct tz_grid_costs {
    int64_t rows, columns;
    double cell;   // of one row with one column
    double row;    // paid by every part that touches the row: fetching or preparing it
    double column; // likewise
} tz_grid_costs;

typedef struct tz_grid {
    int64_t rows, columns;
    int row_parts, column_parts;
    double cost; // of the slowest part
} tz_grid;

// The unit of cost is the time of one vector operation, for weighing the price of waking threads.
tz_grid tz_grid_choose(const tz_grid_costs *costs, int threads);

// One particular grid, with its cost.
tz_grid tz_grid_of(const tz_grid_costs *costs, int row_parts, int column_parts);

static inline int tz_grid_parts(const tz_grid *grid) {
    return grid->row_parts * grid->column_parts;
}

static inline int tz_grid_row_part(const tz_grid *grid, int part) {
    return part / grid->column_parts;
}

static inline tz_range tz_grid_rows(const tz_grid *grid, int part) {
    return tz_share(grid->rows, tz_grid_row_part(grid, part), grid->row_parts);
}

static inline tz_range tz_grid_columns(const tz_grid *grid, int part) {
    return tz_share(grid->columns, part % grid->column_parts, grid->column_parts);
}

#endif
