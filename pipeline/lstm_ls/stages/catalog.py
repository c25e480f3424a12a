"""Read the captions into a table of clips and a table of captions."""

import logging

from lstm_ls.data.read import read_catalog
from lstm_ls.stages.job import Job
from lstm_ls.storage.documents import write_document
from lstm_ls.storage.tables import write_table

logger = logging.getLogger(__name__)


def run(job: Job, **_: object) -> None:
    """The step's settings are those fields of the data set that the readers use."""
    catalog = read_catalog(job.dataset)
    for note in catalog.notes:
        logger.info(note)
    clips, captions, notes = job.outputs
    write_table(clips, "clips", catalog.clips)
    write_table(captions, "captions", catalog.captions)
    write_document(notes, "notes", {"notes": catalog.notes})
