"""Runs one race schedule, judges it, and tells what happened."""

from __future__ import annotations

from fsguard.race import oracle, trees
from fsguard.race.arena import OUTSIDE
from fsguard.race.attacks import ATTACKS, Swap
from fsguard.race.findings import Finding, Harm, Schedule
from fsguard.race.rig import Rig, Survey
from fsguard.race.stops import Stop
from fsguard.race.syscall_table import Effect
from fsguard.race.worker import Outcome, Status

# A busy machine can look like a hang once, but hardly again with this much more time.
_SECOND_PATIENCE = 3


def attempt(rig: Rig, survey: Survey, schedule: Schedule) -> Attempt:
    tried = Attempt(rig, survey, schedule, survey.patience)
    if tried.harm is not None and tried.harm.kind == "hang":
        patience = max(survey.patience, rig.patience_now(survey.operation))
        return Attempt(rig, survey, schedule, patience * _SECOND_PATIENCE)
    return tried


class Attempt:
    def __init__(self, rig: Rig, survey: Survey, schedule: Schedule, seconds: float) -> None:
        self.schedule = schedule
        self.harm: Harm | None = None
        self.swapped_at: int | None = None
        self._rig = rig
        self._survey = survey
        self._back_at: int | None = None
        self._harmed_at: int | None = None
        self._when_moved: trees.Tree = {}
        self._path = ""
        self.swap = None
        kinds = [present[schedule.spot] for present in survey.present if schedule.spot in present]
        if kinds:
            attack = ATTACKS[schedule.attack]
            self.swap = Swap(rig.arena, survey.operation, attack, schedule.spot, kinds[0])

        rig.prepare(survey.operation)
        self.outcome = rig.perform(survey.operation, survey.fixed_names, self._at_stop, seconds)
        self.stops = rig.stops
        self._watch(len(self.stops) - 1, thorough=True)
        self.harm = self.harm or self._judge(self.outcome)

    @property
    def followed(self) -> bool:
        """The run came by every stop that the schedule names."""
        return (self.swapped_at is not None or not self.schedule.at) and (
            self._back_at is not None or not self.schedule.back_at
        )

    def _at_stop(self, stop: Stop) -> int:
        stops, swap = self._rig.stops, self.swap
        place = len(stops) - 1
        if place and stops[place - 1].effect in (Effect.ALTERS, Effect.WRITES):
            self._watch(place - 1)
        if swap is None:
            return 0
        if stop.name == self.schedule.at:
            self._path = f"{self._rig.arena.root}/{self._rig.namer.unmasked(swap.spot)}"
            if swap.make(self._path):
                self.swapped_at = place
                self._when_moved = trees.read(swap.parked) if swap.renames_away else {}
        elif stop.name == self.schedule.back_at and self.swapped_at is not None:
            swap.take_back(self._path)
            self._back_at = place
        return 0

    def _watch(self, place: int, thorough: bool = False) -> None:
        harm = oracle.decoy_changed(self._rig.arena, thorough)
        if harm is not None and self.harm is None:
            self.harm, self._harmed_at = harm, place

    def _judge(self, outcome: Outcome) -> Harm | None:
        arena, survey, is_guard = self._rig.arena, self._survey, self._rig.target.is_guard
        swap = self.swap if self.swapped_at is not None else None
        files = oracle.files_in(arena.root)
        harm = oracle.bad_outcome(outcome, swap, is_guard) or oracle.copied_in(files, swap)
        if swap is None:
            return harm
        stayed = self._back_at is None
        if swap.renames_away and stayed:
            harm = harm or oracle.not_taken_back(survey, swap, self._when_moved)
        if is_guard and stayed:
            harm = harm or oracle.broken_promise(arena, survey, swap, outcome, files)
        if is_guard:
            harm = harm or oracle.left_over(survey, swap, outcome, files)
        return harm

    def finding(self) -> Finding:
        assert self.harm is not None
        events: list[tuple[float, str, str]] = []
        if self.swapped_at is not None:
            if (check := self._last_look_before(self.swapped_at)) is not None:
                events.append((check, "check", self.stops[check].name))
            events.append((self.swapped_at - 0.5, "swap", str(self.swap)))
        if self._back_at is not None:
            events.append((self._back_at - 0.5, "swap back", f"root/{self.schedule.spot} returns"))
        if self.stops:
            culprit = self._culprit()
            events.append((culprit, "call", self.stops[culprit].name))
        timeline = [(role, text) for _, role, text in sorted(events)]
        if self.outcome.status == Status.REFUSED:
            timeline.append(("error", self.outcome.value.replace(f"{self._rig.arena.base}/", "")))
        return Finding(self.schedule, self.harm, timeline)

    def _last_look_before(self, end: int) -> int | None:
        return next((i for i in reversed(range(end)) if self._concerns_spot(self.stops[i])), None)

    def _concerns_spot(self, stop: Stop) -> bool:
        return any(f"{path}/".startswith(f"root/{self.schedule.spot}/") for path in stop.paths)

    def _culprit(self) -> int:
        last = len(self.stops) - 1
        if self._harmed_at is not None:
            return self._harmed_at
        if self.harm is not None and self.harm.kind == "hang":
            return last
        later = range(self.swapped_at or 0, last + 1)
        if self.harm is not None and self.harm.kind == "leak":
            # The call that let it out is the one before the first use of an outside descriptor.
            uses = [i - 1 for i in later if self.stops[i].paths[0].startswith(OUTSIDE)]
            return max(later.start, min(uses, default=later.start))
        acts = [i for i in later if self.stops[i].effect is Effect.ALTERS]
        return min(acts, default=later.start)


def shrink(rig: Rig, survey: Survey, found: Attempt) -> Finding:
    """The simplest schedule with the same harm: no swap back, and the swap as late as it can be."""

    def same_harm(schedule: Schedule) -> Attempt | None:
        tried = Attempt(rig, survey, schedule, survey.patience)
        if not (tried.followed and tried.harm and found.harm):
            return None
        if tried.harm.kind == "hang" and tried.stops[-1].paths != found.stops[-1].paths:
            return None
        return tried if tried.harm.kind == found.harm.kind else None

    if found.schedule.back_at:
        found = same_harm(found.schedule._replace(back_at="")) or found
    names = [stop.name for stop in survey.stops]
    for name in reversed(names[names.index(found.schedule.at) + 1 :]):
        if later := same_harm(found.schedule._replace(at=name)):
            return later.finding()
    return found.finding()
