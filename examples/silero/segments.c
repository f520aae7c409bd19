/* Prints the start and the end, in seconds, of each stretch of speech in a WAV file. build.py makes
   vad.h and the code behind it. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "vad.h"

/* The model hears a chunk at a time, behind the last samples of the chunk before. */
enum { RATE = 16000, CHUNK = 512, CONTEXT = 64, STATE = 2 * 128 };
enum { LEAST_SPEECH = RATE / 4, LEAST_SILENCE = RATE / 10 }; /* in samples */
static const float starts_above = 0.5F, ends_below = 0.35F;

static uint32_t little_endian(const unsigned char *bytes, int count) {
  uint32_t value = 0;
  while (count--) value = value << 8 | bytes[count];
  return value;
}

/* Moves to the samples. Returns false unless they are of the one kind that the model takes. */
static bool find_samples(FILE *file, uint32_t *out_count) {
  unsigned char header[16];
  if (fread(header, 1, 12, file) != 12 || memcmp(header, "RIFF", 4) != 0 ||
      memcmp(header + 8, "WAVE", 4) != 0)
    return false;
  bool fits = false;
  while (fread(header, 1, 8, file) == 8) {
    uint32_t size = little_endian(header + 4, 4);
    if (memcmp(header, "data", 4) == 0) {
      *out_count = size / 2;
      return fits;
    }
    if (memcmp(header, "fmt ", 4) == 0) {
      if (size < 16 || fread(header, 1, 16, file) != 16) return false;
      fits = little_endian(header, 2) == 1 && little_endian(header + 2, 2) == 1 &&
             little_endian(header + 4, 4) == RATE && little_endian(header + 14, 2) == 16;
      size -= 16;
    }
    if (fseek(file, (long)size + size % 2, SEEK_CUR) != 0) return false;
  }
  return false;
}

/* Pads a short chunk with silence, and returns how many samples there were. */
static uint32_t read_chunk(FILE *file, uint32_t left, float *out_samples) {
  unsigned char bytes[2 * CHUNK] = {0};
  size_t count = fread(bytes, 2, left < CHUNK ? left : CHUNK, file);
  for (size_t i = 0; i < CHUNK; i++)
    out_samples[i] = (float)(int16_t)little_endian(bytes + 2 * i, 2) / 32768;
  return (uint32_t)count;
}

typedef struct {
  int64_t start, quiet_since; /* in samples, or -1 */
} segment;

static void finish(segment *s, int64_t now) {
  int64_t end = s->quiet_since < 0 ? now : s->quiet_since;
  if (s->start >= 0 && end - s->start >= LEAST_SPEECH)
    printf("%.3f %.3f\n", (double)s->start / RATE, (double)end / RATE);
  *s = (segment){-1, -1};
}

static void follow(segment *s, int64_t now, float probability) {
  if (probability >= starts_above) {
    *s = (segment){s->start < 0 ? now : s->start, -1};
  } else if (probability < ends_below && s->start >= 0) {
    if (s->quiet_since < 0) s->quiet_since = now;
    if (now - s->quiet_since >= LEAST_SILENCE) finish(s, now);
  }
}

static eddy_fault *listen_to(vad_program *program, FILE *file, uint32_t total) {
  float window[CONTEXT + CHUNK] = {0}, state[STATE] = {0};
  segment s = {-1, -1};
  uint32_t now = 0;
  for (uint32_t count; (count = read_chunk(file, total - now, window + CONTEXT)); now += count) {
    vad_outputs out;
    eddy_fault *fault = vad_program_run(program, window, state, NULL, &out);
    if (fault) return fault;
    follow(&s, now, out.r0.data[0]);
    memcpy(state, out.r1.data, sizeof state);
    vad_results_free(out.memory);
    memcpy(window, window + CHUNK, CONTEXT * sizeof *window);
  }
  finish(&s, now);
  return NULL;
}

int main(int argc, char **argv) {
  if (argc != 3) {
    (void)fprintf(stderr, "usage: %s vad.weights FILE.wav\n", argv[0]);
    return 2;
  }
  FILE *file = fopen(argv[2], "rb");
  if (!file) {
    perror(argv[2]);
    return 1;
  }
  uint32_t total = 0;
  vad_program *program = NULL;
  bool fits = find_samples(file, &total);
  eddy_fault *fault = fits ? vad_program_create(argv[1], &program) : NULL;
  if (program) fault = listen_to(program, file, total);
  if (fault) (void)fprintf(stderr, "%s: %s\n", fault->kind, fault->message);
  if (!fits)
    (void)fprintf(stderr,
                  "%s is no WAV file of 16-bit mono samples at 16 kHz; convert it with\n"
                  "  sox IN -r 16000 -c 1 -b 16 OUT.wav\n",
                  argv[2]);
  int code = !fits || fault;
  vad_fault_free(fault);
  vad_program_destroy(program);
  (void)fclose(file);
  return code;
}
