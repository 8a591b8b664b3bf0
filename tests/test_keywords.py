import pytest

from knncli.errors import KnnWarning
from knncli.keywords import in_keywords


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            "Pass --task classification or --task regression.",
            'Pass task="classification" or task="regression".',
        ),
        ("Pass -k 3 or less.", "Pass k=3 or less."),
        ("or pass --na -999.", 'or pass na="-999".'),
        ("pass --type 'my col=text'.", 'pass types={"my col": "text"}.'),
        (
            "Leave out --log-target, or pass --no-log-target.",
            "Leave out `log_target`, or pass log_target=False.",
        ),
        ("Name the target column with -t.", "Name the target column with `target`."),
        ('a--b.csv, column "--na": "-k" is odd', 'a--b.csv, column "--na": "-k" is odd'),
    ],
)
def test_flags_become_keywords_and_users_text_stays(message, expected):
    assert in_keywords(message) == expected


def test_a_warning_names_keywords_too():
    assert str(KnnWarning("If so, pass --keep-totals.")) == "If so, pass keep_totals=True."
