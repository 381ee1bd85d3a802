"""What a race prints: all solvers of one workload as text, and all workloads in Markdown."""

from statistics import geometric_mean

from answers import Answer
from contest import Contest
from results import Conditions
from solvers import BJD

NONE = "–"


def figure(value: float | None, digits: int = 3) -> str:
    """To so many significant digits, without an exponent."""
    if value is None:
        return NONE
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2])
    return f"{value:,.{max(digits - 1 - exponent, 0)}f}"


def megabytes(answers: list[Answer]) -> str:
    peaks = [answer.memory for answer in answers if answer.memory is not None]
    return f"{max(peaks) / 1e6:,.0f}" if peaks else NONE


def details(label: str, contest: Contest) -> str:
    def line(solver: str, cells: list[str], verdict: str) -> str:
        return f"{solver:19}{''.join(cell.rjust(9) for cell in cells)}  {verdict}"

    heads = ["median s", "least", "most", "/ bjd", "MB", "products", "residual"]
    lines = [f"{label}: {contest.rows:,} rows, {contest.question}", line("solver", heads, "answer")]
    own = contest.seconds("bjd")
    for solver in sorted(contest.answers, key=lambda solver: solver not in BJD):
        answers = contest.answers[solver]
        seconds, last = contest.seconds(solver), answers[-1]
        times = [answer.seconds for answer in answers if answer.seconds is not None]
        residuals = [answer.residual for answer in answers if answer.residual is not None]
        cells = [figure(t) for t in (seconds, min(times, default=None), max(times, default=None))]
        cells += [figure(seconds and own and seconds / own), megabytes(answers)]
        cells += [str(last.matvecs or NONE), f"{max(residuals):.1e}" if residuals else NONE]
        lines.append(line(solver, cells, "; ".join(contest.faults(solver)) or "ok"))
    return "\n".join(lines) + "\n"


def ratio(contest: Contest) -> float | None:
    """The best right peer's time over bjd's; over the limit, where bjd ran into that."""
    best = min(contest.right_peers().values(), default=None)
    stopped_at = contest.answers["bjd"][-1].stopped_at
    own = stopped_at or (None if contest.faults("bjd") else contest.seconds("bjd"))
    return best / own if best and own else None


def row(label: str, contest: Contest) -> str:
    stopped_at, seconds = contest.answers["bjd"][-1].stopped_at, contest.seconds("bjd")
    value = ratio(contest)
    if value is not None:
        verdict = ("under " if stopped_at else "") + figure(value, 2)
    elif contest.faults("bjd") and not stopped_at:
        verdict = "no answer" if seconds is None else "wrong"
    else:
        verdict = "no right peer"
    if verdict[0].isalpha() or (value or 0) < 1:
        verdict = f"**{verdict}**"
    question, wanted = contest.question, contest.wanted()
    asked = str(question)
    if question.interval and wanted is not None:
        asked = asked.replace("all", f"all {len(wanted)}")
    cells = [f"`{label}`", f"{contest.rows:,}", asked]
    cells += [f"over {stopped_at:g}" if stopped_at else figure(seconds)]
    cells += [megabytes(contest.answers["bjd"])]
    peer = next(iter(contest.right_peers()), None)
    if peer:
        cells += [f"`{peer}`", figure(contest.seconds(peer)), megabytes(contest.answers[peer])]
    else:
        cells += [NONE] * 3
    return f"| {' | '.join(cells)} | {verdict} |"


def remarks(label: str, contest: Contest) -> list[str]:
    """All faults, but for those of peers that were merely slower than the best one."""
    best = min(contest.right_peers().values(), default=float("inf"))
    return [
        f"- `{label}`, `{solver}`: {'; '.join(faults)}"
        for solver, answers in contest.answers.items()
        if (faults := contest.faults(solver))
        and (solver in BJD or (answers[-1].stopped_at or 0) < best)
    ]


def means(contests: list[Contest], timeout: float) -> str:
    """A failure must not raise the mean by leaving it, so a second mean charges it the limit."""
    ratios = [value for contest in contests if (value := ratio(contest))]
    failures = [
        min(contest.right_peers().values()) / timeout
        for contest in contests
        if contest.right_peers() and not ratio(contest)
    ]
    if not ratios:
        return "No workload has a ratio."
    text = f"The geometric mean is **{figure(geometric_mean(ratios), 2)}**"
    text += f" on {len(ratios)} of {len(contests)} workloads."
    if late := sum(bool(ratio(each) and each.answers["bjd"][-1].stopped_at) for each in contests):
        text += f" On {late} of them bjd ran out of time, and the limit counts as its time."
    if failures:
        text += f" With {timeout:g} s for each of the {len(failures)} that bjd does not answer or"
        text += f" gets wrong, it is {figure(geometric_mean(ratios + failures), 2)}."
    return text


def provenance(contests: list[Contest], conditions: Conditions) -> str:
    of_all, of_bjd = conditions.of_all, conditions.of_bjd
    rounds = max(len(contest.answers["bjd"]) for contest in contests)
    text = f"Measured on {conditions.began[:10]} at commit {of_bjd['commit']},"
    text += f" in {rounds} round(s), on {of_all['cores']} core(s) of {of_all['cpu']}"
    text += " and a GPU." if of_all["device"] == "cuda" else "."
    text += f" The program bjd had {of_bjd['ranks']} rank(s)"
    text += f" and `{' '.join(of_bjd['options'])}`." if of_bjd["options"] else " and its defaults."
    if of_all["openblas"]:
        text += f" The system's OpenBLAS ran its {of_all['openblas']} kernels."
    answers = [a for each in contests for peer in each.peers() for a in each.answers[peer]]
    if software := sorted({answer.software for answer in answers} - {""}):
        text += f" The peers were {', '.join(software)}."
    if days := sorted({a.began[:10] for a in answers if a.began != conditions.began}):
        text += f" **The peers' times are of another run**, on {' and '.join(days)}."
    return text


def markdown(contests: dict[str, Contest], conditions: Conditions, timeout: float) -> str:
    table = [
        "| Workload | Rows | Wanted | bjd, s | MB | Best right peer | s | MB | Ratio |",
        "|---|--:|---|--:|--:|---|--:|--:|--:|",
        *(row(label, contest) for label, contest in contests.items()),
    ]
    parts = [
        "\n".join(table),
        means(list(contests.values()), timeout),
        "\n".join(line for label, contest in contests.items() for line in remarks(label, contest)),
        provenance(list(contests.values()), conditions),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
