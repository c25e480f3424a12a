"""Each ranking list's triplet matrix."""

from lstm_ls.lists.triplets import triplet_matrices
from lstm_ls.planning.steps import Step
from lstm_ls.stages.job import Job
from lstm_ls.storage.arrays import read_arrays, write_arrays


def run(job: Job, neighbours: Step) -> None:
    distances = read_arrays(neighbours.outputs()[0], "lists")["squared_distances"]
    write_arrays(job.outputs[0], "triplets", {"triplets": triplet_matrices(distances)})
