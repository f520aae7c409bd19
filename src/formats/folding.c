/* Code folding for pictures: the middle of a long run of rows becomes one that sums it up. */
#include <limits.h>
#include <string.h>

#include "formats/outline.h"

enum { MOST_OPERATIONS = 4 };

typedef struct {
  eddy_arena *arena;
  int kept, depth; /* rows of a run; blocks within one another */
} folding;

static int count_rows(eddy_outline outline) {
  int count = outline.row_count;
  for (const eddy_row *row = outline.rows; row < outline.rows + outline.row_count; row++)
    for (int k = 0; k < row->block_count; k++) count += 1 + count_rows(row->blocks[k]);
  return count;
}

typedef struct {
  struct tally_entry {
    const char *operation;
    int count;
  } * entries;
  int entry_count, row_count;
} tally;

static void add_to_tally(eddy_arena *arena, const eddy_row *rows, int count, tally *all) {
  for (const eddy_row *row = rows; row < rows + count; row++) {
    all->row_count++;
    for (int k = 0; k < row->block_count; k++)
      add_to_tally(arena, row->blocks[k].rows, row->blocks[k].row_count, all);
    if (!row->operation) continue;
    int at = 0;
    while (at < all->entry_count && strcmp(all->entries[at].operation, row->operation) != 0) at++;
    if (at == all->entry_count)
      EDDY_PUSH(arena, all->entries, all->entry_count, (struct tally_entry){row->operation, 0});
    all->entries[at].count++;
  }
}

static eddy_row summary_of(eddy_arena *arena, const eddy_row *rows, int count) {
  tally all = {0};
  add_to_tally(arena, rows, count, &all);
  eddy_text text = {.arena = arena};
  eddy_text_printf(&text, "... %d more lines", all.row_count);
  for (int shown = 0; shown < MOST_OPERATIONS && shown < all.entry_count; shown++) {
    struct tally_entry *most = all.entries;
    for (int i = 1; i < all.entry_count; i++)
      if (all.entries[i].count > most->count) most = &all.entries[i];
    eddy_text_printf(&text, "%s %s (%d)", shown ? "," : ":", most->operation, most->count);
    most->count = 0;
  }
  return (eddy_row){.detail = text.data};
}

static eddy_outline fold(folding f, eddy_outline outline) {
  eddy_outline made = {0};
  for (int first = 0, end; first < outline.row_count; first = end) {
    bool opens = f.depth > 0 && outline.rows[first].block_count;
    end = first + 1;
    while (!opens && end < outline.row_count && !(f.depth > 0 && outline.rows[end].block_count))
      end++;
    int tail = f.kept / 3, head = first + f.kept - tail;
    for (int i = first; i < end; i++) {
      eddy_row row = outline.rows[i];
      if (i == head && end - tail - head > 2) {
        row = summary_of(f.arena, &outline.rows[i], end - tail - head);
        i = end - tail - 1;
      } else if (row.block_count && !opens) {
        row.detail = summary_of(f.arena, &outline.rows[i], 1).detail;
        row.block_count = 0;
      }
      for (int k = 0; k < row.block_count; k++)
        row.blocks[k] = fold((folding){f.arena, f.kept, f.depth - 1}, row.blocks[k]);
      EDDY_PUSH(f.arena, made.rows, made.row_count, row);
    }
  }
  return made;
}

eddy_outline eddy_fold_outline(eddy_outline outline, int most_rows, eddy_arena *arena) {
  static const folding attempts[] = {{NULL, 60, INT_MAX}, {NULL, 24, INT_MAX}, {NULL, 12, INT_MAX},
                                     {NULL, 6, INT_MAX},  {NULL, 3, INT_MAX},  {NULL, 6, 3},
                                     {NULL, 3, 3},        {NULL, 6, 2},        {NULL, 3, 2},
                                     {NULL, 12, 1},       {NULL, 3, 1},        {NULL, 60, 0}};
  eddy_outline made = outline;
  for (size_t i = 0; i < sizeof attempts / sizeof *attempts && count_rows(made) > most_rows; i++)
    made = fold((folding){arena, attempts[i].kept, attempts[i].depth}, outline);
  return made;
}
