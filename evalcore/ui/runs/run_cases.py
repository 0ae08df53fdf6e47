"""A run's cases: the list with its filters, the fields that fail, and one case in full."""

from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from evalcore.display.cases import answer_line, asked_cells
from evalcore.display.focus import Focus
from evalcore.display.labels import MARKS, VERDICTS, Tone
from evalcore.display.parts import bar
from evalcore.display.table import Cell, Column
from evalcore.domain.runs.results import Conversation, ResultFilter, most_telling
from evalcore.domain.runs.runs import Run
from evalcore.domain.runs.summaries import FieldTotal
from evalcore.domain.text import count_of, listed
from evalcore.domain.tracks.tracks import outline
from evalcore.domain.value import Page
from evalcore.scorers.metric_set import MetricSet
from evalcore.scorers.repeats import FLAKY
from evalcore.ui.common import text
from evalcore.ui.common.address import linked_buttons, linked_choice, linked_search
from evalcore.ui.common.appearance import metric_text
from evalcore.ui.common.session import PAGE_SIZE, page_offset, pager, workspace
from evalcore.ui.common.table import record_table
from evalcore.ui.runs.case_actions import chosen_iteration, close_case, show_answers
from evalcore.ui.runs.conversation import beside_documents, named, show_case
from evalcore.ui.runs.run_figures import show_all_figures
from evalcore.ui.runs.stepping import Listing, page_of_cases, show_steps, step_through

# By what the address says.
_FILTERS = {
    "all": ResultFilter(),
    "failed": ResultFilter("fail"),
    "flaky": ResultFilter(is_flaky=True),
    "retried": ResultFilter(is_retried=True),
    "passed": ResultFilter("pass"),
    "errors": ResultFilter("error"),
    "needs_review": ResultFilter("needs_review"),
}
_FLAKY: tuple[str, Tone] = ("≈ Flaky", "warn")
_MOST_MARKS = 10
_CONVERSATIONS_A_PAGE = 1000


def show_cases(run: Run) -> None:
    fields = MetricSet(run.plan.metrics).fields(run.plan.layout, run.summary.metrics)
    if not any(field.wrong for field in fields):
        _show_list(run, None)
        return
    of_fields, of_cases = st.columns([1, 2.7], gap="medium")
    with of_fields:
        field = _pick_field(run, fields)
    with of_cases:
        _show_list(run, field)


def _pick_field(run: Run, fields: Sequence[FieldTotal]) -> FieldTotal | None:
    key, name = linked_choice("field", [field.name for field in fields], None)
    chosen = next((field for field in fields if field.name == name), None)
    rows = {
        total.name: [
            Cell(total.title, indent=bool(total.of), tone="info" if total == chosen else None),
            Cell(f"{total.wrong:,} of {total.scored:,}", drawing=bar(1 - total.accuracy, "var(--ec-bad)")),
        ]
        for total in fields
    }
    text.notice(
        "Click a field to list the cases in which it is wrong."
        + " People's verdicts do not count here." * bool(run.summary.decided_by_people),
        "neutral",
        lead=_worst_text(fields),
    )
    if picked := record_table("Fields", [Column("Field", 3), Column("Wrong in", 2)], rows):
        st.session_state[key] = None if chosen and picked == chosen.name else picked
        st.rerun()
    return chosen


def _worst_text(fields: Sequence[FieldTotal]) -> str:
    worst = [total.title for total in fields if not total.of and total.wrong == fields[0].wrong]
    columns = [total for total in fields if total.of in worst and total.wrong]
    return f"Most often wrong: {listed(worst)}" + "".join(
        f", above all {total.title}" for total in columns[:1]
    )


def _by_retrieval(run: Run) -> dict[str, tuple[str, ResultFilter]]:
    """Two more filters, with their counts, which split the failures."""
    metrics = MetricSet(run.plan.metrics).of_type("retrieval")
    if not (metrics and run.summary.failed):
        return {}
    filters = {
        "not_retrieved": ("Not retrieved", ResultFilter("fail", wrong=metrics[0])),
        "answered_wrongly": ("Retrieved, but answered wrongly", ResultFilter("fail", right=metrics[0])),
    }
    return {
        name: (
            label if run.is_active else f"{label} {workspace().runs.page(run, wanted, 0, 0).total:,}",
            wanted,
        )
        for name, (label, wanted) in filters.items()
    }


def _show_list(run: Run, field: FieldTotal | None) -> None:
    split = _by_retrieval(run)
    is_repeated = FLAKY in run.summary.reliability or run.plan.settings.iterations > 1
    with st.container(horizontal=True, vertical_alignment="center"):
        labels = {
            name: name.replace("_", " ").capitalize()
            for name, wanted in _FILTERS.items()
            if (is_repeated or not wanted.is_flaky) and (run.summary.retried or not wanted.is_retried)
        }
        labels |= {name: label for name, (label, _) in split.items()}
        shown = linked_buttons("show", labels, "all")
        search = linked_search("Search inputs and answers")
        if st.button("All figures", icon=":material/functions:", disabled=run.is_active):
            st.dialog("All figures", width="large", position="right")(show_all_figures)(run)
        _show_set_up(run)
    wanted = split[shown][1] if shown in split else _FILTERS[shown]
    wanted = wanted._replace(search=search, wrong=field.name if field else wanted.wrong)
    if field:
        text.muted(f"Where '{field.full_title}' is wrong. Click it again for all cases.")
    _show_page(run, partial(workspace().runs.page, run, wanted), wanted)
    if run.summary.cut_off:
        st.caption(f"The token limit cut off {count_of(run.summary.cut_off, 'answer')}.")


def show_chosen(run: Run, case_ids: Sequence[str], most: int) -> None:
    def listed_from(offset: int, size: int) -> Page[list[Conversation]]:
        return Page(workspace().explaining.at_cases(run, case_ids[offset:][:size]), len(case_ids))

    _show_page(run, listed_from, ResultFilter(), most)


def _show_page(
    run: Run,
    listed_from: Callable[[int, int], Page[list[Conversation]]],
    wanted: ResultFilter,
    most: int = PAGE_SIZE,
) -> None:
    key, size = page_of_cases(), min(most, _CONVERSATIONS_A_PAGE // run.plan.settings.iterations)
    page = listed_from(offset := page_offset(key, size), size)
    columns = [
        Column("Verdict", 1.5),
        Column("Input", 3),
        Column("Expected", 2.4),
        Column("Answer", 4),
    ]
    rows = {of_case[0].case.id: _cells(of_case, wanted) for of_case in page.items}
    step_through(
        Listing(
            list(rows),
            offset,
            size,
            page.total,
            lambda place: [of_case[0].case.id for of_case in listed_from(place, 1).items],
        )
    )
    if not rows:
        st.caption("No case matches.")
    elif picked := record_table("Cases", columns, rows):
        st.query_params["case"] = picked
        st.rerun()
    pager(key, page.total, "cases", size)


def _cells(of_case: Sequence[Conversation], wanted: ResultFilter) -> list[Cell | str]:
    faults = {
        conversation.key: score.reason
        for conversation in of_case
        for score in conversation.scores
        if score.name == wanted.wrong and score.value == 0
    }
    matching = [
        conversation
        for conversation in of_case
        if conversation.verdict == wanted.verdict or conversation.key in faults
    ]
    shown = most_telling(matching or of_case)
    reason = faults.get(shown.key) or ("" if shown.verdict == "pass" else shown.reason)
    return [
        _verdict(of_case),
        *asked_cells(focus := Focus(shown), named),
        Cell(answer_line(focus, shown), reason),
    ]


def _is_flaky(of_case: Sequence[Conversation]) -> bool:
    return {"pass", "fail"} <= {conversation.verdict for conversation in of_case}


def _verdict(of_case: Sequence[Conversation]) -> Cell:
    label, tone = _FLAKY if _is_flaky(of_case) else VERDICTS[most_telling(of_case).verdict]
    if len(of_case) > _MOST_MARKS:
        return Cell(
            label,
            f"{sum(conversation.verdict == 'pass' for conversation in of_case):,} of {len(of_case):,} passed",
            tone,
        )
    if of_case[1:]:
        return Cell(label, " ".join(MARKS[conversation.verdict] for conversation in of_case), tone)
    if of_case[0].is_unsure:
        return Cell(label, "Unsure", tone)
    review = of_case[0].review
    return Cell(
        label, f"By {(review.verdict_by or 'a person').partition('@')[0]}" if review.verdict else "", tone
    )


def _show_set_up(run: Run) -> None:
    with st.popover("What was run", icon=":material/info:"):
        text.block("Dataset", run.dataset)
        text.block("Track", "\n".join(outline(run.spec)))
        if settings := outline(run.plan.settings):
            text.block("Settings", "\n".join(settings))
        text.block(
            "Metrics",
            "\n".join(map(metric_text, run.plan.metrics)),
        )


@st.dialog("Case", width="large", position="right", on_dismiss=close_case)
def case_drawer(run: Run, case_id: str) -> None:
    show_steps(case_id)
    conversations = workspace().runs.of_case(run, case_id)
    with beside_documents(conversations[0].case if conversations else None, run):
        if conversations:
            show_case(conversations[0].case, run)
        if _is_flaky(conversations):
            _show_both_ways(run, conversations)
        else:
            show_answers(run, run.name, chosen_iteration(run.name, conversations))
    for other in workspace().runs.same_answers(run):
        when = "Earlier" if other.id < run.id else "Later"
        title = f"{when} scores: {other.name}, {text.moment(other.created_at)}"
        if (panel := st.expander(text.plain(title), key=f"scores {other.id}", on_change="rerun")).open:
            with panel:
                name = f"{other.name} (run {other.id})"
                show_answers(other, name, chosen_iteration(name, workspace().runs.of_case(other, case_id)))


def _show_both_ways(run: Run, conversations: Sequence[Conversation]) -> None:
    """An iteration that failed beside one that passed, which shows why the case is flaky."""
    passing = [conversation for conversation in conversations if conversation.verdict == "pass"]
    others = [conversation for conversation in conversations if conversation.verdict != "pass"]
    text.notice(f"Flaky: {len(passing):,} of its {len(conversations):,} iterations passed.", "warn")
    columns, shown = st.columns(2, gap="medium"), []
    for column, name, side in zip(columns, ("not passed", "passed"), (others, passing), strict=True):
        with column:
            shown.append(chosen_iteration(name, side, always_asks=True) or side[0])
    for column, own, other in zip(columns, shown, shown[::-1], strict=True):
        with column:
            show_answers(run, f"Iteration {own.iteration}", own, other)
