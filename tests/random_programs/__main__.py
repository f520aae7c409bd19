"""Long runs. Programs run in child processes, so that a crash or a hang is a finding too."""

import argparse
import collections
import os
import pickle
import re
import signal
import sys
import traceback

from random_programs import Verdict, generate, judge, load, shrink
from random_programs.gradients import judge_gradient
from random_programs.judge import outcome

BATCH = 50


def in_child(work, seconds):
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            verdict = work()
        except BaseException:  # noqa: BLE001
            verdict = Verdict("wrong", f"the comparison failed: {traceback.format_exc()}")
        with open(writer, "wb") as pipe:
            pickle.dump(verdict, pipe)
        os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        answer = pipe.read()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return Verdict("wrong", f"ended with {code}:") if code else pickle.loads(answer)


def ends_in_python(source):
    def run():
        names = load(source)
        for arguments in names["arguments"]():
            outcome(names["f"], arguments)

    return in_child(run, 0.3) is None


def verdicts(seeds, options):
    """A fork costs as much as a program, so they share one until something goes wrong."""

    def judge_all():
        return [options.judge(generate(seed, options.smooth), options.engine) for seed in seeds]

    answer = in_child(judge_all, options.seconds + len(seeds))
    if isinstance(answer, list):
        return answer
    return [answer] if len(seeds) == 1 else [verdicts([seed], options)[0] for seed in seeds]


def report(seed, source, verdict, options):
    def judged(text):
        return in_child(lambda: options.judge(text, options.engine), options.seconds)

    def fails_alike(text):
        other = judged(text) if ends_in_python(text) else Verdict("same")
        return other.kind == verdict.kind and cause(other) == cause(verdict)

    if options.shrink:
        source = shrink(source, fails_alike)
        print(f"# seed {seed}: {judged(source).detail}\n{source}", flush=True)
    else:
        print(f"# seed {seed}: {verdict.detail.splitlines()[0][:200]}", flush=True)


def cause(verdict):
    """What stays the same while a program shrinks."""
    text = re.sub(r"^<program \w+>:\d+: ", "", verdict.detail)
    return re.sub(r"\d+", "N", re.split(r"[:;\n]", text)[0])[:100]


def main():
    parser = argparse.ArgumentParser(prog="python -m random_programs", description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, help="instead of --first and --count")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--engine", choices=["vm", "native"], default="vm")
    parser.add_argument("--smooth", action="store_true", help="programs that have gradients")
    parser.add_argument("--gradients", action="store_true", help="check those gradients")
    parser.add_argument("--shrink", action="store_true", help="print each finding, made small")
    parser.add_argument("--refusals", action="store_true", help="count refusals as findings")
    parser.add_argument("--seconds", type=float, default=30, help="of processor time a program")
    options = parser.parse_args()
    options.judge = judge_gradient if options.gradients else judge
    options.smooth |= options.gradients

    counts = collections.Counter()
    judge(generate(0, smooth=True), "vm")  # so that the children need not import anything
    seeds = options.seeds or range(options.first, options.first + options.count)
    for start in range(0, len(seeds), BATCH):
        batch = seeds[start : start + BATCH]
        for seed, verdict in zip(batch, verdicts(batch, options), strict=True):
            counts[verdict.kind, cause(verdict)] += 1
            if verdict.kind == "wrong" or (verdict.kind == "refused" and options.refusals):
                report(seed, generate(seed, options.smooth), verdict, options)
        if counts.total() % (10 * BATCH) == 0:
            print(f"# {counts.total()} done", flush=True)
    for (kind, reason), count in counts.most_common():
        print(f"{count:7} {kind} {reason}")
    return any(kind == "wrong" for kind, _ in counts)


if __name__ == "__main__":
    sys.exit(main())
