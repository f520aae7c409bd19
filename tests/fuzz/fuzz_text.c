/* IR text is refused with a FormatError, or is a program that is safe to run. */
#include "exercise.h"
#include "formats/lexer.h"
#include "formats/parse.h"
#include "ir/literal.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  eddy_module *module;
  if (!is_refusal(eddy_parse((const char *)data, size, &module))) exercise(module);
  return 0;
}

/* Changes to single bytes rarely leave a valid program, so most changes swap a word for another of
   its kind. */

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

static const char *const numbers[] = {"0",
                                      "1",
                                      "2",
                                      "3",
                                      "-1",
                                      "-2",
                                      "16",
                                      "17",
                                      "64",
                                      "4294967296",
                                      "3037000500",
                                      "1152921504606846976",
                                      "9223372036854775807",
                                      "-9223372036854775808"};

static bool is_dtype(const char *word) {
  for (int dtype = 0; dtype < EDDY_DTYPE_COUNT; dtype++)
    if (!strcmp(word, eddy_dtypes[dtype].suffix)) return true;
  return false;
}

static eddy_token random_token(const eddy_token *tokens, int count, unsigned *seed) {
  return tokens[rand_r(seed) % count];
}

static const char *replacement(const char *word, const eddy_token *tokens, int count,
                               eddy_arena *arena, unsigned *seed) {
  if (is_dtype(word)) return eddy_dtypes[rand_r(seed) % EDDY_DTYPE_COUNT].suffix;
  if (eddy_op_named(word, strlen(word)) != EDDY_OP_COUNT)
    return eddy_ops[rand_r(seed) % EDDY_OP_COUNT].name;
  if (!strcmp(word, "?")) return "?, ?";
  bool is_number = eddy_is_digit(word[*word == '-']);
  if (!is_number && *word != '%') return NULL;
  for (int tries = is_number ? 2 : 20; tries; tries--) {
    eddy_token other = random_token(tokens, count, seed);
    if (other.kind == EDDY_TOKEN_VALUE) return eddy_arena_copy(arena, other.start, other.size);
  }
  return numbers[rand_r(seed) % (sizeof numbers / sizeof *numbers)];
}

/* 0 if it found nothing to swap. */
static size_t swap_word(char *text, size_t size, size_t max_size, eddy_arena *arena,
                        unsigned seed) {
  eddy_lexer lexer;
  eddy_token *tokens = NULL;
  int count = 0;
  eddy_lexer_init(&lexer, text, size, arena);
  while (lexer.token.kind != EDDY_TOKEN_END)
    EDDY_PUSH(arena, tokens, count, eddy_lexer_take(&lexer));
  eddy_status_destroy(lexer.status);
  for (int tries = 0; count && tries < 20; tries++) {
    eddy_token old = random_token(tokens, count, &seed);
    const char *word =
        replacement(eddy_arena_copy(arena, old.start, old.size), tokens, count, arena, &seed);
    if (!word || size - old.size + strlen(word) > max_size) continue;
    size_t at = (size_t)(old.start - text), length = strlen(word);
    memmove(text + at + length, text + at + old.size, size - at - old.size);
    memcpy(text + at, word, length);
    return size - old.size + length;
  }
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
  eddy_arena arena = {0};
  size_t swapped = seed % 4 ? swap_word((char *)data, size, max_size, &arena, seed) : 0;
  eddy_arena_deinit(&arena);
  return swapped ? swapped : LLVMFuzzerMutate(data, size, max_size);
}
