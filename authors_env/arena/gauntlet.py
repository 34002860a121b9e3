"""The fixed benchmark: the same deals against the same panel, for everyone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from authors_env.agents.base import Agent
from authors_env.agents.specs import Spec
from authors_env.arena import panel
from authors_env.arena.dealing import Dealer
from authors_env.arena.defaults import GAUNTLET_SEED
from authors_env.arena.display import Plot, Table, in_points, percent, percent_span, rules_text
from authors_env.arena.entrants import MAX_AGENTS, Entrants, same_game, split_options, table_rules, told_apart
from authors_env.arena.findings import lead_in_win_share, listing
from authors_env.arena.outcome import Outcome, figures_of
from authors_env.arena.result_tables import explanation_tables, with_usage
from authors_env.arena.results import MethodResults, PanelResult, SeedResults
from authors_env.arena.running import Arena
from authors_env.arena.scoreboard import Scoreboard, Seeds
from authors_env.arena.training_records import fingerprint, grouped_by_method, trained_against
from authors_env.errors import AuthorsError
from authors_env.rules import OPTIONS, Rules
from authors_env.support.files import PathLike

MARK = "†"
_WORST = ("agent", "win_share", "interval", "against", "trained_against")


def marked(text: str, result: PanelResult) -> str:
    """`text`, with the mark if the agent of this `result` met its opponent in training."""
    return f"{text} {MARK}" if result.trained_against else text


def _method_results(board: Scoreboard, seeds: Seeds, met: Sequence[bool]) -> MethodResults:
    by_opponent = list(zip(*seeds, strict=True))
    results = [
        PanelResult(**vars(board.result(*matches)), trained_against=any(met[match] for match in matches))
        for matches in by_opponent
    ]
    # The least of the true shares is above the least lower bound, and below every upper bound if all hold together.
    together = [board.share([[match] for match in matches], len(results)).interval for matches in by_opponent]
    interval = min(result.interval[0] for result in results), min(high for _, high in together)
    worst = replace(min(results, key=lambda result: result.win_share), interval=interval)
    agents = [board.schedule.matches[matches[0]].agent.name for matches in seeds]
    name = agents[0] if len(agents) == 1 else f"{agents[0]} ({len(agents)} seeds)"
    return MethodResults(name, agents, results, board.share(seeds), worst)


class Gauntlet(Outcome):
    """What `gauntlet` found. Training seeds of one method are pooled, and any other agent is a method of its own.

    Attributes:
        version: Of the gauntlet. Cite it with the figures.
        methods: The figures of each method, in the order given.
        results: One for each method and opponent.
        mean: The first method's win share over all the opponents.
        worst: The first method's result with the lowest win share.
        seeds: Each agent's own figures.
        best: The name of the method that beats every other by more than chance, or None.
    """

    kind = "gauntlet"
    results: list[PanelResult]

    def __init__(self, board: Scoreboard, groups: Sequence[Sequence[int]], met: Sequence[bool]) -> None:
        super().__init__(board)
        self.version = panel.VERSION
        size = len(met) // sum(map(len, groups))
        by_agent = [range(first, first + size) for first in range(0, len(met), size)]
        by_method = [[by_agent[place] for place in group] for group in groups]
        self.methods = [_method_results(board, seeds, met) for seeds in by_method]
        self.results = [result for method in self.methods for result in method.results]
        self.mean, self.worst = self.methods[0].mean, self.methods[0].worst
        alone = [_method_results(board, [matches], met) for matches in by_agent]
        self.seeds = [SeedResults(each.name, each.results, each.mean) for each in alone]
        self.best: str | None = None
        self._lead = ""
        if len(groups) > 1:
            names = [method.name for method in self.methods]
            self.best, self._lead = lead_in_win_share(board, list(zip(names, by_method, strict=True)))
        self._add_notes(board, by_agent)

    def _add_notes(self, board: Scoreboard, by_agent: Sequence[range]) -> None:
        if self.interrupted:
            self.notes.append("These are not the gauntlet's figures, which take every game.")
        if self.seed != GAUNTLET_SEED:
            self.notes.append(f"These are the deals of seed {self.seed}, and not the standard ones of {GAUNTLET_SEED}.")
        firsts = [board.schedule.matches[matches[0]] for matches in by_agent]
        if apart := [match.agent.name for match in firsts if match.deal_set]:
            self.notes.append(
                f"{listing(apart)} played other deals than the first agent of your own code, with which it might "
                "share a memory. Run each alone for the standard deals."
            )
        if len(self.methods) > 1:
            self.notes.append(
                "The agents are not all training seeds of one method, so each method has its own figures. "
                "In JSON and Python those are under `methods`, and `mean` and `worst` are the first one's."
            )
        for method in self.methods:
            if len(method.agents) > 1:
                self.notes.append(f"{listing(method.agents)} are seeds of one method: intervals cover seeds and deals.")
        if any(result.trained_against for result in self.results):
            self.notes.append(f"{MARK} The checkpoint's record says that it, or its teacher, met this opponent.")

    @property
    def heading(self) -> str:
        """The gauntlet's version, the rules, the seed and the number of games, in a line."""
        unusual = "" if self.seed == GAUNTLET_SEED else ", not on its standard seed"
        return f"Gauntlet {self.version}{unusual}: {super().heading}"

    @property
    def summary(self) -> str:
        """The finding, in a sentence or two."""
        parity = percent(self.worst.parity)
        if self._lead:
            means = [f"{each.name} wins {percent(each.mean.win_share)}" for each in self.methods]
            return f"Against the panel, where parity is {parity}, {listing(means)}. {self._lead}"
        return (
            f"{self.methods[0].name} wins {percent(self.mean.win_share)} against the panel "
            f"({percent_span(self.mean.interval)}), where parity is {parity}. "
            f"Its lowest win share is {percent(self.worst.win_share)} ({percent_span(self.worst.interval)})."
        )

    def _figures(self, *, full: bool) -> dict[str, object]:
        def overall(method: MethodResults) -> dict[str, object]:
            return {"mean": method.mean, "worst": {key: getattr(method.worst, key) for key in _WORST}}

        figures = super()._figures(full=full) | {"gauntlet": self.version, **overall(self.methods[0])}
        if full or len(self.seeds) > 1:
            figures["methods"] = [{"agents": method.agents, **overall(method)} for method in self.methods]
            figures["seeds"] = [
                vars(seed) | {"results": [figures_of(result, full=full) for result in seed.results]}
                for seed in self.seeds
            ]
            figures["best"] = self.best
        return figures

    def _results_table(self, method: MethodResults) -> Table:
        rows = []
        for result in method.results:
            share = percent(result.win_share), percent_span(result.interval)
            counts = f"{result.games:,}", f"{result.books:.2f}", f"{result.truncated:,}"
            rows.append([marked(result.against, result), *share, *counts])
        for label, overall in (("mean", method.mean), (marked("worst", method.worst), method.worst)):
            rows.append([label, percent(overall.win_share), percent_span(overall.interval), "", "", ""])
        header = ["against", "win share", "95% interval", "games", "books", "cut off"]
        note = "In the mixed match, each other seat is drawn from the whole panel for each game."
        table = Table(f"{method.name} (parity {percent(method.worst.parity)})", header, rows, note=note)
        return with_usage(table, [*(result.usage for result in method.results), {}, {}])

    def _seeds_table(self) -> Table:
        rows = []
        for seed in self.seeds:
            shares = [marked(percent(result.win_share), result) for result in seed.results]
            rows.append([seed.agent, percent(seed.mean.win_share), *shares])
        return Table("Each agent", ["agent", "mean", *(result.against for result in self.seeds[0].results)], rows)

    def tables(self, *, full: bool = False) -> list[Table]:
        """A table for each method, and one of all the agents. `full` adds nothing."""
        tables = [self._results_table(method) for method in self.methods]
        if len(self.seeds) > 1:
            tables.append(self._seeds_table())
        labelled = [
            replace(result, agent=method.name, against=marked(result.against, result))
            for method in self.methods
            for result in method.results
        ]
        return [*tables, *explanation_tables(labelled, self.rules)]

    def plots(self) -> list[Plot]:
        """Each method's win shares."""
        plots = []
        for method in self.methods:
            shares = [in_points(marked(f"v {one.against}", one), one.win_share, one.interval) for one in method.results]
            shares.append(in_points("mean", method.mean.win_share, method.mean.interval))
            plots.append(
                Plot(f"Win share of {method.name}", "win share, %", shares, ("parity", 100 * self.worst.parity))
            )
        return plots


def _default_table(specs: Sequence[Spec], game: str | Rules | None) -> Rules:
    asked = table_rules(specs, game, {})
    rules = Rules.preset(asked.game)
    if game and asked != rules:
        raise AuthorsError(f"the gauntlet is played only at a preset's default table; for {asked}, use evaluate")
    if not same_game(asked, rules):
        raise AuthorsError(
            f"this network trained under other rules ({rules_text(asked)}) than the gauntlet's ({rules_text(rules)}). "
            f"Measure it under its own with `authors eval`, or pass --game {rules.game} to play the gauntlet anyway"
        )
    return rules


def _without_copies(agents: Sequence[Agent], notes: list[str]) -> list[Agent]:
    first_of: dict[object, Agent] = {}
    for place, agent in enumerate(agents):
        key = fingerprint(agent) or place
        if key in first_of:
            notes.append(f"{agent.name} is left out, since it is the same network as {first_of[key].name}.")
        first_of.setdefault(key, agent)
    return list(first_of.values())


def gauntlet(
    agents: Any,
    game: str | Rules | None = None,
    *,
    seed: int | None = GAUNTLET_SEED,
    sample: bool | None = None,
    trust_pickle: bool = False,
    trust_code: bool = False,
    explain: bool = False,
    report: PathLike | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
    batch_size: int | None = None,
    threads: int | None = None,
    **options: Any,
) -> Gauntlet:
    """Play the benchmark: fixed deals against a fixed panel, at a preset's default table. It needs the `train` extra.

    The arguments that are not listed here are those of `evaluate`; `sample` does not reach the panel.

    Args:
        agents: One agent, or a list or glob of several. Checkpoints whose configs differ only in the seed are pooled,
            and so are networks with no config that are given the same `name`.
        game: A preset. Without it, the checkpoints' own, or else `authors`.
        seed: Another seed gives deals that nobody has seen, and the output says so.
        **options: The agents' own, such as `observation`.
    """
    agent_options, fixed = split_options(options, (*OPTIONS, "games"))
    if fixed:
        raise AuthorsError(f"the gauntlet fixes its rules and games; to set {', '.join(fixed)}, use evaluate")
    arena = Arena(
        panel.GAMES, seed, sample, trust_pickle, trust_code, explain, report, overwrite, progress, batch_size, threads
    )
    entrants = Entrants(agents)
    if not 1 <= len(entrants.specs) <= MAX_AGENTS:
        raise AuthorsError(f"a gauntlet takes from 1 to {MAX_AGENTS} agents, not {len(entrants.specs)}")
    rules = _default_table(entrants.specs, game)
    # All get the same seed, so that an agent's figures do not depend on its place in the list.
    made = _without_copies([arena.agent(spec, rules, 0, **agent_options) for spec in entrants.specs], entrants.notes)
    groups, tables = grouped_by_method(made), panel.tables(rules, arena.seed)
    dealer = Dealer(len(tables))
    matches = [
        dealer.match(agent, opponents, (), place)
        for agent in told_apart(made)
        for place, opponents in enumerate(tables)
    ]
    met = [any(trained_against(match.agent, opponent) for opponent in match.opponents) for match in matches]
    columns = {"trained_against": list(map(int, met))}
    return arena.run(
        arena.schedule(rules, matches), lambda board: Gauntlet(board, groups, met), entrants.notes, columns
    )
