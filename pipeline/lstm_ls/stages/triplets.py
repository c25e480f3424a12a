"""Each ranking list's triplet matrix."""

from lstm_ls.lists.orders import tfidf_distances
from lstm_ls.lists.triplets import graded_matrices, triplet_matrices
from lstm_ls.planning.steps import Step
from lstm_ls.stages.job import Job
from lstm_ls.storage.arrays import read_arrays, write_arrays
from lstm_ls.storage.tables import read_table


def run(job: Job, order: str, graded: bool, neighbours: Step) -> None:
    lists = read_arrays(neighbours.outputs()[0], "lists")
    distances, arrays = lists["squared_distances"], {}
    if order != "binary":
        sentences = read_table(neighbours.parent("vocabulary").outputs()[1], "sentences")
        distances = arrays["distances"] = tfidf_distances(
            list(sentences["words"]), list(sentences["clip"]), lists["members"], to_clip=order == "consensus"
        )
    arrays["triplets"] = graded_matrices(distances) if graded else triplet_matrices(distances)
    write_arrays(job.outputs[0], "triplets", arrays)
