/* LZ77 under canonical Huffman codes, which are decoded a bit at a time. */
#include "call/inflate.h"

enum { LONGEST_CODE = 15, LITERALS = 288, DISTANCES = 32, END_OF_BLOCK = 256 };

typedef struct {
  const uint8_t *in;
  uint8_t *out;
  uint64_t bit, bit_count;
  size_t done, out_size;
  bool is_bad; /* sticky */
} stream;

/* The codes of one length are consecutive numbers, in the order of their symbols. */
typedef struct {
  uint16_t counts[LONGEST_CODE + 1], symbols[LITERALS];
} code;

static int take_bits(stream *s, int count) {
  int value = 0;
  s->is_bad |= s->bit + (uint64_t)count > s->bit_count;
  for (int i = 0; i < count && !s->is_bad; i++, s->bit++)
    value |= (s->in[s->bit / 8] >> s->bit % 8 & 1) << i;
  return value;
}

static code code_for(const uint8_t *lengths, int count) {
  code made = {{0}, {0}};
  for (int length = 1, next = 0; length <= LONGEST_CODE; length++) {
    for (int symbol = 0; symbol < count; symbol++) {
      if (lengths[symbol] != length) continue;
      made.symbols[next++] = (uint16_t)symbol;
      made.counts[length]++;
    }
  }
  return made;
}

static int take_symbol(stream *s, const code *c) {
  for (int length = 1, rank = 0, shorter = 0; length <= LONGEST_CODE; length++) {
    rank = 2 * rank + take_bits(s, 1); /* among the codes that no shorter one starts */
    if (rank < c->counts[length]) return c->symbols[shorter + rank];
    rank -= c->counts[length];
    shorter += c->counts[length];
  }
  s->is_bad = true;
  return 0;
}

/* After the first two groups of symbols, each group has one more extra bit than the one before. */
static size_t take_amount(stream *s, int symbol, int group) {
  if (symbol < 2 * group) return (size_t)symbol;
  int extra = symbol / group - 1;
  return ((size_t)(group + symbol % group) << extra) + (size_t)take_bits(s, extra);
}

static void put(stream *s, int byte) {
  s->is_bad |= s->done == s->out_size;
  if (!s->is_bad) s->out[s->done++] = (uint8_t)byte;
}

static void expand(stream *s, const uint8_t *lengths, int literal_count, int distance_count) {
  code literals = code_for(lengths, literal_count);
  code distances = code_for(lengths + literal_count, distance_count);
  for (int symbol; (symbol = take_symbol(s, &literals)) != END_OF_BLOCK && !s->is_bad;) {
    if (symbol < END_OF_BLOCK) {
      put(s, symbol);
      continue;
    }
    size_t length = symbol == 285 ? 258 : 3 + take_amount(s, symbol - END_OF_BLOCK - 1, 4);
    size_t distance = 1 + take_amount(s, take_symbol(s, &distances), 2);
    s->is_bad |= symbol > 285 || distance > s->done;
    while (length-- && !s->is_bad) put(s, s->out[s->done - distance]);
  }
}

static void take_stored_block(stream *s) {
  take_bits(s, (int)(-s->bit % 8));
  int length = take_bits(s, 16);
  s->is_bad |= take_bits(s, 16) != (length ^ 0xffff);
  while (length-- && !s->is_bad) put(s, take_bits(s, 8));
}

static void take_fixed_block(stream *s) {
  uint8_t lengths[LITERALS + DISTANCES];
  for (int i = 0; i < LITERALS + DISTANCES; i++)
    lengths[i] = i >= LITERALS ? 5 : i < 144 || i >= 280 ? 8 : i < END_OF_BLOCK ? 9 : 7;
  expand(s, lengths, LITERALS, DISTANCES);
}

/* The lengths of its two codes are written in a third, with runs. */
static void take_dynamic_block(stream *s) {
  static const uint8_t order[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
  int literal_count = 257 + take_bits(s, 5), distance_count = 1 + take_bits(s, 5);
  uint8_t lengths[LITERALS + DISTANCES] = {0};
  for (int i = 0, count = 4 + take_bits(s, 4); i < count; i++)
    lengths[order[i]] = (uint8_t)take_bits(s, 3);
  code third = code_for(lengths, sizeof order);
  for (int at = 0, total = literal_count + distance_count; at < total && !s->is_bad;) {
    int symbol = take_symbol(s, &third), run = 1, length = symbol < 16 ? symbol : 0;
    if (symbol == 16 && at) length = lengths[at - 1];
    if (symbol >= 16) run = symbol == 18 ? 11 + take_bits(s, 7) : 3 + take_bits(s, symbol - 14);
    s->is_bad |= (symbol == 16 && !at) || run > total - at;
    while (run-- && !s->is_bad) lengths[at++] = (uint8_t)length;
  }
  if (!s->is_bad) expand(s, lengths, literal_count, distance_count);
}

bool eddy_inflate(const uint8_t *in, size_t in_size, uint8_t *out, size_t out_size) {
  stream s = {in, out, 0, 8 * (uint64_t)in_size, 0, out_size, false};
  for (bool is_last = false; !is_last && !s.is_bad;) {
    is_last = take_bits(&s, 1);
    switch (take_bits(&s, 2)) {
    case 0: take_stored_block(&s); break;
    case 1: take_fixed_block(&s); break;
    case 2: take_dynamic_block(&s); break;
    default: s.is_bad = true;
    }
  }
  return !s.is_bad && s.done == out_size;
}
