"""The chain of eight steps. The first that applies wins."""

# Annotations are not postponed here: NamedTuple would compile each one at start-up.

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from fsguard.policy.calls import Call, Decision, Reason
from fsguard.policy.terms import NEVER_AUTOMATIC, RANK, Behavior, Capability, Mode

if TYPE_CHECKING:
    from fsguard.policy.ruleset import Match, RuleSet

_ALLOW, _DENY, _ASK = Behavior
_READ, _EDIT, _CODE, _TRUST, _EXTERNAL = Capability
_EDITING_MODES = (Mode.ACCEPT_EDITS, Mode.YOLO)

_READING = Reason("mode", "Reading is allowed in every mode.")
_EDITING = {mode: Reason("mode", f"{mode} mode allows edits.") for mode in _EDITING_MODES}
_BYPASS = Reason("bypass", "Bypass is on.")


class Stance(NamedTuple):
    """Everything besides the call that a decision depends on."""

    mode: Mode = Mode.ACCEPT_EDITS
    bypass: bool = False
    allow_code: bool = True
    ceiling: Capability | None = None
    rules: "RuleSet | None" = None
    display: Callable[[str], str] = str
    """Words an absolute path for a message."""


def evaluate(call: Call, stance: Stance) -> Decision:
    """Decide, short of the outer step that is `without_asking`."""
    capability = call.capability
    if call.protected and capability is not _EXTERNAL:
        capability = _TRUST
    if reason := call.barred or _out_of_bounds(capability, stance):
        return Decision(_DENY, reason, capability, 1, call.input)
    match = stance.rules.objection(call, capability) if stance.rules else None
    if match and match.rule.behavior is _DENY:
        return _by_rule(match, 2, call, capability, stance)
    # Ahead of the ask rules, or adding one would loosen this deny into a question.
    if call.verdict and call.verdict[0] is _DENY:
        return Decision(_DENY, Reason("tool_check", call.verdict[1]), capability, 4, call.input)
    if match:
        return _by_rule(match, 3, call, capability, stance)
    for concern in call.concerns:
        if concern.immune:
            reason = Reason(concern.code, concern.message)
            return Decision(_ASK, reason, capability, 4, call.input, immune=True)
    if capability in NEVER_AUTOMATIC:
        return Decision(_ASK, _needs_person(call, stance), capability, 5, call.input, immune=True)
    return _when_nothing_is_immune(call, stance)


def _when_nothing_is_immune(call: Call, stance: Stance) -> Decision:
    """The rest of step 4 waits until here, so that it can never hide an immune ask."""
    capability = call.capability
    if call.concerns and not stance.bypass:
        reason = Reason(call.concerns[0].code, call.concerns[0].message)
        return Decision(_ASK, reason, capability, 4, call.input)
    if call.verdict:
        return Decision(_ALLOW, Reason("tool_check", call.verdict[1]), capability, 4, call.input)
    if allowed := _BYPASS if stance.bypass else _allowed_by_mode(call, stance):
        return Decision(_ALLOW, allowed, capability, 6, call.input)
    if stance.rules and (match := stance.rules.permission(call, stance.mode in _EDITING_MODES)):
        return _by_rule(match, 7, call, capability, stance)
    return Decision(_ASK, _not_allowed(call, stance), capability, 8, call.input)


def without_asking(ask: Decision) -> Decision:
    """What `dontAsk` makes of an ask."""
    inner = ask.reason
    reason = Reason("dont_ask", f"{inner} dontAsk mode refuses what would ask.", inner.path, inner)
    return ask._replace(behavior=_DENY, reason=reason)


def _out_of_bounds(capability: Capability, stance: Stance) -> Reason | None:
    if stance.ceiling and RANK[capability] > RANK[stance.ceiling]:
        return Reason("ceiling", f"This is {capability}, above the ceiling of {stance.ceiling}.")
    if stance.mode == "plan" and capability is not _READ:
        return Reason("plan_mode", "plan mode allows nothing but reading.")
    return None


def _by_rule(
    match: "Match", step: int, call: Call, capability: Capability, stance: Stance
) -> Decision:
    rule = match.rule
    path = match.path and stance.display(match.path)
    where = rule.file and stance.display(rule.file)
    message = (
        f"{path or 'This call'} matches the {rule.behavior} rule {rule.text} "
        f"from {where or f'the {rule.source} source'}."
    )
    reason = Reason("rule", message, path)
    return Decision(rule.behavior, reason, capability, step, call.input, step == 3, rule)


def _needs_person(call: Call, stance: Stance) -> Reason:
    if call.script and call.script.external:
        return Reason("capability", f"`{call.script.external}` cannot be taken back.")
    if not call.protected:
        return Reason("capability", f"{call.tool} is {call.capability}, which needs a person.")
    named = [found for found in call.protected if found[0].path not in call.scaffolding]
    target, why = (named or call.protected)[0]
    path = stance.display(target.path)
    more = f" So are {len(named) - 1:,} more." if len(named) > 1 else ""
    return Reason("protected", f"{path} is protected: {why.rstrip('.')}.{more}", path)


def _allowed_by_mode(call: Call, stance: Stance) -> Reason | None:
    if call.capability is _READ:
        return _READING
    if call.capability is _EDIT:
        return _EDITING.get(stance.mode)
    if not (stance.allow_code and call.declared):
        return None
    if stance.mode is Mode.YOLO:
        return Reason("mode", "yolo mode allows code.")
    if call.confined and (
        stance.mode in _EDITING_MODES
        or not call.writes
        or (stance.rules and stance.rules.edit_permission(call))
    ):
        return Reason("mode", f"{stance.mode} mode allows confined code.")
    return None


def _not_allowed(call: Call, stance: Stance) -> Reason:
    if not call.declared:
        return Reason("undeclared", f"{call.tool} is not a declared tool.")
    if call.capability is _CODE and not stance.allow_code:
        return Reason("default", "allow_code is off, and no rule allows this.")
    if call.capability is _CODE and not call.confined:
        return Reason("default", "This runs code unconfined, and no rule allows it.")
    path = stance.display(call.writes[-1].path) if call.writes else None
    return Reason("default", f"{stance.mode} mode asks before changing {path or 'anything'}.", path)
