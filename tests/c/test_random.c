/* Random numbers against digests of NumPy's, which tools/random_digests.py prints. */
#include "numerics.h"
#include "runtime/random.h"

enum { DRAWS = 1000001 };

typedef struct {
  eddy_distribution distribution;
  eddy_dtype dtype;
  uint64_t seed, first, second;
  double shape;
  uint64_t draws_digest, state_digest;
} stream;

static const stream streams[] = {
    {EDDY_RANDOM_UNIFORM, EDDY_F32, 0U, 0x0, 0x0, 0, 843060616003167, 100378},
    {EDDY_RANDOM_UNIFORM, EDDY_F64, 1U, 0x0, 0x0, 0, 4166366121506673, 67813},
    {EDDY_RANDOM_NORMAL, EDDY_F32, 16384U, 0x0, 0x0, 0, 1009207445502485, 109616},
    {EDDY_RANDOM_NORMAL, EDDY_F64, 4782969U, 0x0, 0x0, 0, 4413366776767876, 67186},
    {EDDY_RANDOM_EXPONENTIAL, EDDY_F32, 268435456U, 0x0, 0x0, 0, 875384746307489, 97098},
    {EDDY_RANDOM_EXPONENTIAL, EDDY_F64, 6103515625U, 0x0, 0x0, 0, 4072347816501195, 70084},
    {EDDY_RANDOM_INTEGERS, EDDY_BOOL, 78364164096U, 0x0, 0x1, 0, 250093425913, 86839},
    {EDDY_RANDOM_INTEGERS, EDDY_I8, 678223072849U, 0xffffffffffffff9c, 0xaa, 0, 67353884709078,
     83770},
    {EDDY_RANDOM_INTEGERS, EDDY_U8, 4398046511104U, 0x0, 0xff, 0, 63719930941948, 76113},
    {EDDY_RANDOM_INTEGERS, EDDY_I16, 22876792454961U, 0xfffffffffffffffb, 0x1c45, 0,
     140624322529118, 83759},
    {EDDY_RANDOM_INTEGERS, EDDY_U16, 100000000000000U, 0x7, 0x0, 0, 7000014000007, 73998},
    {EDDY_RANDOM_INTEGERS, EDDY_I32, 379749833583241U, 0xffffffff80000000, 0xc0000000, 0,
     1041207543325941, 92955},
    {EDDY_RANDOM_INTEGERS, EDDY_U32, 1283918464548864U, 0x0, 0xffffffff, 0, 1020147818883928,
     79608},
    {EDDY_RANDOM_INTEGERS, EDDY_I64, 3937376385699289U, 0xfffffffffffffffd, 0xc, 0,
     1898085458379736, 87003},
    {EDDY_RANDOM_INTEGERS, EDDY_I64, 11112006825558016U, 0x1, 0xffffffff, 0, 2039723513594365,
     96253},
    {EDDY_RANDOM_INTEGERS, EDDY_I64, 29192926025390625U, 0xc000000000000000, 0xbfffffffffffffff, 0,
     4037520674790733, 53291},
    {EDDY_RANDOM_INTEGERS, EDDY_U64, 72057594037927936U, 0x0, 0xffffffffffffffff, 0,
     4078957118148811, 74624},
    {EDDY_RANDOM_INTERVAL, EDDY_I64, 168377826559400929U, 0x5, 0x0, 0, 9996575439277, 100633},
    {EDDY_RANDOM_INTERVAL, EDDY_I64, 374813367582081024U, 0x10000000001, 0x0, 0, 2550684503259956,
     73254},
    {EDDY_RANDOM_GAMMA, EDDY_F64, 799006685782884121U, 0x0, 0x0, 0.3, 3968199456602155, 64542},
    {EDDY_RANDOM_GAMMA, EDDY_F64, 1638400000000000000U, 0x0, 0x0, 1.0, 4072393979408183, 62015},
    {EDDY_RANDOM_GAMMA, EDDY_F64, 3243919932521508681U, 0x0, 0x0, 2.5, 3767598722703214, 67396},
};

static eddy_run run;

static uint64_t digest(const void *data, int64_t size) {
  uint64_t sum = 0;
  for (int64_t i = 0; i < size; i++) sum += ((const uint8_t *)data)[i] * (uint64_t)(i + 1);
  return sum;
}

static eddy_status draw(const stream *s, uint64_t *state, int64_t words, int64_t count,
                        eddy_slot *out) {
  eddy_slot in[4] = {{.array = {.dtype = EDDY_U64, .rank = 1, .dims = {{words, 1}}}},
                     {.i64 = count},
                     {.u64 = s->first},
                     {.u64 = s->second}};
  in[0].array.data = state;
  if (s->distribution == EDDY_RANDOM_GAMMA) in[2].f64 = s->shape;
  eddy_site site = {.out_types = &(eddy_type){EDDY_ARRAY, s->dtype, 1, 0},
                    .attrs = &(int64_t){s->distribution}};
  return eddy_kernel_random(&run, &site, (eddy_slot *[]){in, in + 1, in + 2, in + 3}, &out);
}

static void check_single_draws(const stream *s, uint64_t *state) {
  uint64_t copy[EDDY_RANDOM_STATE_SIZE];
  memcpy(copy, state, sizeof copy);
  for (int i = 0; i < 1000; i++) {
    eddy_slot out;
    EXPECT(!draw(s, state, EDDY_RANDOM_STATE_SIZE, 1, &out), "success");
    if (eddy_dtypes[s->dtype].kind == 'f') {
      EXPECT(eddy_random_real(copy, EDDY_U64, s->distribution, s->dtype, s->shape) ==
                 get(&out.array, 0, 0, 0),
             "draw %d", i);
      continue;
    }
    bool interval = s->distribution == EDDY_RANDOM_INTERVAL;
    uint64_t value = eddy_random_integer(copy, EDDY_U64, s->distribution, s->dtype,
                                         interval ? 0 : s->first, interval ? s->first : s->second);
    EXPECT(!memcmp(&value, out.array.data, eddy_dtypes[s->dtype].size), "draw %d", i);
  }
  EXPECT(!memcmp(copy, state, sizeof copy), "the same state");
}

static void check_stream(const stream *s) {
  uint64_t state[EDDY_RANDOM_STATE_SIZE] = {0};
  eddy_slot out;
  stream seeding = {EDDY_RANDOM_SEED, EDDY_U64, .first = s->seed};
  EXPECT(!draw(&seeding, state, EDDY_RANDOM_STATE_SIZE, 0, &out), "success");
  EXPECT(!draw(s, state, EDDY_RANDOM_STATE_SIZE, DRAWS, &out), "success");
  int row = (int)(s - streams);
  EXPECT(digest(out.array.data, DRAWS * eddy_item_bytes(&out.array)) == s->draws_digest, "row %d",
         row);
  EXPECT(digest(state, sizeof state) == s->state_digest, "row %d", row);
  eddy_buffer_release(&run, out.array.buffer);
  check_single_draws(s, state);
}

static void check_refusals(void) {
  uint64_t zeros[EDDY_RANDOM_STATE_SIZE] = {0}, state[EDDY_RANDOM_STATE_SIZE] = {1, 1, 1, 1};
  eddy_slot out;
  stream gamma = {EDDY_RANDOM_GAMMA, EDDY_F64, .shape = -1};
  expect_failure(draw(streams, state, 5, 1, &out), EDDY_VALUE_ERROR, "6 words, not 5");
  expect_failure(draw(streams, zeros, 6, 1, &out), EDDY_VALUE_ERROR, "increment is even");
  expect_failure(draw(streams, state, 6, -1, &out), EDDY_VALUE_ERROR, "negative dimensions");
  expect_failure(draw(&gamma, state, 6, 1, &out), EDDY_VALUE_ERROR, "shape < 0");

  stream polar = {EDDY_RANDOM_LEGACY_NORMAL, EDDY_F64, .seed = 0};
  expect_failure(draw(&polar, state, 6, 1, &out), EDDY_VALUE_ERROR, "negative dimensions");

  const eddy_type words[] = {{EDDY_SCALAR, EDDY_U64, 0, 0}, {EDDY_SCALAR, EDDY_U64, 0, 0}};
  EXPECT(eddy_random_accepts(EDDY_RANDOM_INTEGERS, EDDY_BOOL, words, 2), "random bools");
  EXPECT(!eddy_random_accepts(EDDY_RANDOM_INTEGERS, EDDY_F64, words, 2), "a wrong result");
  EXPECT(!eddy_random_accepts(EDDY_RANDOM_INTEGERS, EDDY_I8, words, 1), "too few parameters");
  EXPECT(!eddy_random_accepts(EDDY_RANDOM_GAMMA, EDDY_F64, words, 1), "a wrong parameter");
  EXPECT(!eddy_random_accepts(EDDY_DISTRIBUTION_COUNT, EDDY_F64, NULL, 0), "no distribution");
}

int main(void) {
  eddy_run_init(&run, NULL);
  for (int i = 0; i < COUNT(streams); i++) check_stream(&streams[i]);
  check_refusals();
  eddy_run_deinit(&run);
  return 0;
}
