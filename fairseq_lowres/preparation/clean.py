"""`lowres clean`: the pairs that pass the audit, as plain files."""

from pathlib import Path
from typing import Any

from fairseq_lowres.corpus.lines import write_lines
from fairseq_lowres.corpus.parallel import DOMAIN, Corpus
from fairseq_lowres.corpus.records import Sentence, shared_word, text_of
from fairseq_lowres.factors.formats import format_inline
from fairseq_lowres.files import read_json
from fairseq_lowres.folders import OutputFolder
from fairseq_lowres.preparation.audit import AUDIT_FILE
from fairseq_lowres.preparation.loading import read_and_audit
from fairseq_lowres.preparation.settings import DataSettings, describe_request
from fairseq_lowres.text.normalization import normalize

CLEAN_KIND = "clean corpus"


def _normalized(sentence: Sentence) -> Sentence:
    """A word of invisible characters takes its tags with it."""
    return [shared_word(text, word.tags) for word in sentence if (text := normalize(word.text))]


def clean(corpora: dict[str, Corpus], settings: DataSettings, out: Path) -> dict[str, Any]:
    """Returns the audit's summary. Named factors get a file each, and other tags stay inline."""
    folder = OutputFolder(out, CLEAN_KIND, describe_request(corpora, settings))
    if not folder.is_finished():
        audit, _, _ = read_and_audit(corpora, settings)
        sources = [_normalized(pair.source) for pair in audit.kept]
        with folder.building() as stage:
            audit.save(stage)
            as_line = text_of if settings.factors else format_inline
            write_lines(stage / f"clean.{settings.source_lang}", map(as_line, sources))
            targets = (normalize(pair.target) for pair in audit.kept)
            write_lines(stage / f"clean.{settings.target_lang}", targets)
            for at, name in enumerate(settings.factors or ()):
                tags = (" ".join(word.tags[at] for word in source) for source in sources)
                write_lines(stage / f"clean.{name}", tags)
            if any(pair.domain for pair in audit.kept):
                write_lines(stage / f"clean.{DOMAIN}", (pair.domain for pair in audit.kept))
            folder.finish(stage)
    return read_json(out / AUDIT_FILE)
