"""Long runs. Programs run in child processes, so that a crash or a hang is a finding too."""

import argparse
import collections
import functools
import gc
import multiprocessing
import os
import pickle
import re
import signal
import sys
import tempfile
import time
import traceback
from contextlib import nullcontext

from random_programs import Verdict, generate, judge, load, shrink
from random_programs.gradients import judge_gradient
from random_programs.judge import sharing
from random_programs.modules import theme_of
from random_programs.outcomes import outcomes
from random_programs.themes import THEMES

BATCH = {"vm": 100, "native": 10}
PROGRESS_SECONDS = 30


def in_child(work, items, seconds):
    """The verdict of `work` on each item, up to the first that ends the child."""
    with tempfile.TemporaryFile(buffering=0) as file:
        if (child := os.fork()) == 0:
            for item in items:
                signal.setitimer(signal.ITIMER_PROF, seconds)
                signal.setitimer(signal.ITIMER_REAL, 60 + 20 * seconds)  # for a deadlock
                try:
                    verdict = work(item)
                except BaseException:  # noqa: BLE001
                    verdict = Verdict("wrong", f"the comparison failed: {traceback.format_exc()}")
                pickle.dump(verdict, file)
            os._exit(0)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        end, found = file.tell(), []
        file.seek(0)
        while file.tell() < end:
            found.append(pickle.load(file))
    if len(found) < len(items):
        is_late = -code in (signal.SIGPROF, signal.SIGALRM)
        found.append(Verdict("wrong", "out of time:" if is_late else f"ended with {code}:"))
    return found


def cause(verdict):
    """What stays the same while a program shrinks."""
    text = re.sub(r"^<program \w+>:\d+: ", "", verdict.detail)
    return re.sub(r"\d+", "N", re.split(r"[:;\n]", text)[0])[:100]


def verdicts(seeds, options):
    """A fork costs as much as a program, so they share one until something goes wrong."""

    def judge_seed(seed):
        return options.judge(generate(seed, options.smooth), options.engine)

    found = []
    while rest := seeds[len(found) :]:
        found += in_child(judge_seed, rest, options.seconds)
    return found


def run_in_python(source):
    names = load(source)
    list(outcomes(names, names["f"]))
    return Verdict("same")


def shrunk(source, verdict, options):
    def judged(text):
        work = functools.partial(options.judge, engine=options.engine)
        return in_child(work, [text], options.seconds)[0]

    def fails_alike(text):
        if in_child(run_in_python, [text], 0.3)[0].kind != "same":
            return False
        other = judged(text)
        return other.kind == verdict.kind and cause(other) == cause(verdict)

    source = shrink(source, fails_alike)
    return f"{judged(source).detail}\n{source}"


def run_batch(options, seeds):
    """Print the findings among the seeds, and return all verdicts."""
    found = verdicts(seeds, options)
    for seed, verdict in zip(seeds, found, strict=True):
        if verdict.kind == "wrong" or (verdict.kind == "refused" and options.refusals):
            text = " ".join(verdict.detail.split())[:200]
            if options.shrink:
                text = shrunk(generate(seed, options.smooth), verdict, options)
            print(f"# seed {seed}: {text}", flush=True)
    return found


def run(seeds, options):
    size = 1 if options.seeds else BATCH[options.engine]
    batches = [seeds[start : start + size] for start in range(0, len(seeds), size)]
    counts, reached = collections.Counter(), collections.Counter()
    for seed in range(5):  # so that the children need not import or translate the library again
        judge(generate(seed, smooth=True), "vm")
    gc.freeze()
    start = reported = time.monotonic()
    with multiprocessing.get_context("fork").Pool(options.jobs) as pool:
        for batch in pool.imap_unordered(functools.partial(run_batch, options), batches):
            for verdict in batch:
                counts[verdict.kind, cause(verdict)] += 1
                reached.update(verdict.features)
            if (now := time.monotonic()) > reported + PROGRESS_SECONDS:
                reported, wrong = now, sum(n for (kind, _), n in counts.items() if kind == "wrong")
                done = f"{counts.total()} of {len(seeds)}"
                print(f"# {done} in {now - start:.0f} s, {wrong} wrong", flush=True)
    return counts, reached


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m random_programs", description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, help="instead of --first and --count")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--theme", choices=THEMES, help="only those of the seeds that have it")
    parser.add_argument("--engine", choices=["vm", "native"], default="vm")
    parser.add_argument("--jobs", type=int, default=1, help="processes that share the seeds")
    parser.add_argument("--smooth", action="store_true", help="programs that have gradients")
    parser.add_argument("--gradients", action="store_true", help="check those gradients")
    parser.add_argument("--share", action="store_true", help="take every helper for a large one")
    parser.add_argument("--shrink", action="store_true", help="print each finding, made small")
    parser.add_argument("--refusals", action="store_true", help="count refusals as findings")
    parser.add_argument("--seconds", type=float, default=30, help="of processor time a program")
    options = parser.parse_args()
    options.judge = judge_gradient if options.gradients else judge
    options.smooth |= options.gradients
    return options


def main():
    options = parse_options()
    seeds = options.seeds or range(options.first, options.first + options.count)
    seeds = [seed for seed in seeds if options.theme in (None, theme_of(seed))]
    with tempfile.TemporaryDirectory() as cache, sharing() if options.share else nullcontext():
        os.environ.setdefault("EDDY_CACHE_DIR", cache)
        counts, reached = run(seeds, options)
    print("reached:", ", ".join(f"{name} {count}" for name, count in sorted(reached.items())))
    for (kind, reason), count in counts.most_common():
        print(f"{count:7} {kind} {reason}")
    print(f"{counts.total():7} programs, {sum(os.times()[:4]):.0f} s of processor time")
    return any(kind == "wrong" for kind, _ in counts)


if __name__ == "__main__":
    sys.exit(main())
