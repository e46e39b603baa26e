"""What raters are asked: the Dogri paper's scales and the Kashmiri paper's kinds of error."""

ITEM = "Item"
POINTS = range(1, 6)
# What each point means, from 1 up. On every scale, more is better.
SCALES = {
    "Adequacy": (
        "Wrong, or means nothing",
        "Little of the meaning comes through",
        "The gist is there, with parts lost or changed",
        "Only small details are lost",
        "All of the meaning is kept",
    ),
    "Fluency": (
        "Broken, and barely readable if at all",
        "Poor grammar makes it hard to read",
        "Readable, with awkward or wrong phrases",
        "Natural, with small slips",
        "As a native speaker would write it",
    ),
    "Ambiguity": (
        "One cannot tell what is meant",
        "It can well be read in several ways",
        "It takes some guessing",
        "Clear but for a detail",
        "Wholly clear",
    ),
}
ERROR_COLUMNS = ("Error 1", "Error 2", "Error 3")
ERRORS = {
    "Fundamentally inaccurate": "The message is another one, or badly distorted",
    "Meaning and interpretation": "The context, a reference or the intent is misread",
    "Content and structure": "Something is added, left out or put in the wrong place",
    "Fidelity and appropriateness": "The tone, the style or a cultural sense is lost",
    "Linguistic and orthographic": "Grammar, tense, agreement, spelling or punctuation",
}
