"""Answers' Markdown."""

import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalcore.display.answers import answer_html, unformatted
from evalcore.display.differences import marked
from tests.test_reports import HOSTILE, Page

SAFE_TAGS = {"div", "details", "summary", "span", "p", "br", "hr", "mark", "strong", "em", "u", "code", "pre"}
SAFE_TAGS |= {"ul", "ol", "li", "table", "thead", "tbody", "tr", "th", "td"}


def formatted(*pieces):
    markup = answer_html([(piece, False) if isinstance(piece, str) else piece for piece in pieces])
    return str(markup).partition("<details>")[0]


def test_markdown_is_drawn_with_its_marks_and_the_raw_text_beside_it():
    pieces = [("# Total\n\n- **", False), ("12", True), (" days**, or `x`\n\n| a |\n|---|\n| b |", False)]
    markup = answer_html(pieces)
    assert all(
        part in markup for part in ("<strong><mark>12</mark> days</strong>", "<code>x</code>", "<td>b</td>")
    )
    assert Page(markup).text.endswith("Raw text" + "".join(text for text, _ in pieces))


@pytest.mark.parametrize(
    "text",
    [
        "3*4=<<3*4=12>>12",
        "2**8 + 3**2",
        "(a+b)*2 and x*-1*.5",
        "5 * 3 * 2",
        "SELECT COUNT(*) FROM t HAVING COUNT(*) > 5",
        "α**2 + β**2, 5 *3 and 4* 2",
        "rm *.txt and a/*.py or **/b and **/c",
        "/* c */ x /* d */ a[i](j) f(*args, **options) + g(*rest)",
        "# A comment\ndef one():\n    return 1",
        r"(P*Φ*Z) and \sqrt{2}*\sqrt{n}*x, with a^*b^*",
        "Call __init__ or snake_case_name.",
        r"\(x\) costs \$5 in C:\_temp",
        "$a/$b -> &amp; :smile: www.example.com",
        '{\n    "a": [1, 2]\n}',
        "> 5",
        "![b](http://127.0.0.1:9/b)",
    ],
)
def test_sums_code_and_paths_stay_as_they_are(text):
    assert Page(answer_html([(text, False)])).text == unformatted(text) == text


def test_a_list_keeps_its_own_numbers_and_signs():
    assert re.findall(r'data-sign="(.*?)"', formatted("7. a\n7. b\n\n- 5\n+ 3")) == ["7.", "7.", "-", "+"]


def test_a_link_shows_where_it_leads_and_leads_nowhere():
    page = Page(formatted(f"[here](http://127.0.0.1:9/c) {HOSTILE}"))
    assert page.text.startswith("here (http://127.0.0.1:9/c) =1+1 <script>")
    assert (page.tags <= SAFE_TAGS, page.attributes) == (True, {"class"})


PARTS = [*"*`#|-_[]()<>!\n 12ab", "**", "```", "\n\n", "|---|\n", "|---|---|\n", "1. ", "<img src=x>", '"9"']


@given(st.lists(st.tuples(st.sampled_from(PARTS), st.booleans()), max_size=25))
def test_no_answer_loses_a_digit_or_gains_a_tag(pieces):
    markup, source = formatted(*pieces), "".join(text for text, _ in pieces)
    page = Page(re.sub(r'<li data-sign="(.*?)">', r"<li>\1", markup))
    assert (page.tags <= SAFE_TAGS, page.attributes <= {"class"}) == (True, True)
    assert re.findall(r"\d", page.text) == re.findall(r"\d", source)


def test_only_similar_answers_have_their_differences_marked():
    answer = "You can send the bike back within thirty days if it is still as good as new."
    assert [text for text, is_marked in marked(answer, answer.replace("thirty", "ten")) if is_marked] == [
        "thirty"
    ]
    assert marked(answer, "As a language model, I do not have the data.") == [(answer, False)]


def test_json_gets_a_line_for_each_field_and_keeps_its_figures_and_marks():
    pieces = [('{"name":"Acme, Inc.","total":', False), ("1.50", True)]
    pieces.append((',"lines":[{"sku":"A","qty":2},{"sku":"B","qty":1}]}', False))
    assert unescape(str(answer_html(pieces))).splitlines() == [
        '<div class="ec-text">{"name":"Acme, Inc.",',
        ' "total":<mark>1.50</mark>,',
        ' "lines":[',
        '   {"sku":"A","qty":2},',
        '   {"sku":"B","qty":1}]}</div>',
    ]
